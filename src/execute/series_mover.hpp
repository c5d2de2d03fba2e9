#pragma once

#include "execute/host_copy.hpp"
#include "execute/series.hpp"

namespace gemmsmith::execute {

/// Moves the host operands of a series to a staging buffer, and its results back, for many products
/// at a time. A matrix that all of them share travels once.
class SeriesMover {
 public:
  SeriesMover(const runtime::Queue& queue, const Series& series, Index budget_bytes);

  /// How many products fit at once. It may be none.
  [[nodiscard]] Index capacity() const { return capacity_; }
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// `count` products from `first` on, with their host operands uploaded and replaced.
  Series upload(cl_mem staging, Index first, Index count);

  /// The results of the latest upload, if they belong on the host.
  void download(cl_mem staging) const;

 private:
  /// An operand's part of the buffer.
  struct Place {
    bool is_staged = false, is_shared = true, by_columns = false;
    Index start = 0; ///< in bytes
  };

  void find_shared_matrices();
  void share_out(const Call& envelope, Index budget_bytes);

  const runtime::Queue* queue_;
  const Series* series_;
  PerRole<Place> places_;
  bool c_is_in_place_;
  Index capacity_ = 0, bytes_ = 0;
  HostMatrices results_;
};

} // namespace gemmsmith::execute
