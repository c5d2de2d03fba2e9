#pragma once

#include "execute/series.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::execute {

/// The device cannot work on those operands in place after all. Nothing was written.
class NotInPlace : public Error {
 public:
  using Error::Error;
};

/// The host's bytes from an operand's first element to its last, over all products.
struct HostRange {
  std::byte *first = nullptr, *end = nullptr;
  /// Whether a kernel can load every element. The host's complex numbers may straddle two places.
  bool is_aligned = true;
};

/// Empty for an operand that is not on the host.
PerRole<HostRange> ranges_of(const Series& series);

/// Whether one buffer of `device` can hold it, wherever its pages begin.
bool fits_a_window(const HostRange& range, const core::DeviceTraits& device);

/// Buffers through which a device reaches all the host operands of a series, without a copy.
class Windows {
 public:
  /// Throws NotInPlace.
  Windows(const runtime::Queue& queue, const Series& series);

  /// The same products, in buffers. It refers to the original, and to these.
  [[nodiscard]] const Series& series() const { return series_; }

  /// After the products are complete, for the host to see an output that it holds.
  void publish() const;

 private:
  struct Window {
    cl::Buffer buffer;
    std::byte* first = nullptr;
  };

  void open(const PerRole<HostRange>& ranges);
  void redirect(Call& call) const;

  const runtime::Queue* queue_;
  PerRole<Window> windows_;
  Series series_;
};

} // namespace gemmsmith::execute
