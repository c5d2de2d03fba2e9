#pragma once

#include "core/layout.hpp"
#include "core/types.hpp"

#include <span>
#include <vector>

namespace gemmsmith::execute {

/// What is worth copying: only one row or column, where a stride of zero repeats it.
constexpr core::Layout without_repeats(core::Layout layout) {
  if (layout.row_stride == 0) layout.rows = 1;
  if (layout.col_stride == 0) layout.cols = 1;
  return layout;
}

/// Host matrices of any strides, whose rows lie one after another in a dense copy. Only their own
/// elements are touched, never the gaps between them.
///
/// OpenCL's rectangular copies would not serve: they allow no stride within a row, and none that is
/// negative.
class HostMatrices {
 public:
  explicit HostMatrices(Type type) : element_bytes_(core::size_of(type)) {}

  /// With `by_columns` it is the columns that follow one another.
  void add(std::byte* host, core::Layout layout, bool by_columns = false);

  /// Of the dense copy.
  [[nodiscard]] core::Index bytes() const {
    return matrices_.empty() ? 0 : matrices_.back().end * element_bytes_;
  }

  /// Both move the whole elements that `part` has of the dense copy, from byte `start` on.
  void gather(core::Index start, std::span<std::byte> part) const;
  void scatter(core::Index start, std::span<const std::byte> part) const;

 private:
  /// A dense one is a single row, together with any that follow it without a gap.
  struct Matrix {
    std::byte* first;
    core::Index rows, cols, row_stride, col_stride;
    core::Index end; ///< in the dense copy, in elements
  };

  template <class Move>
  void for_each_run(core::Index start, core::Index bytes, const Move& move) const;

  core::Index element_bytes_;
  std::vector<Matrix> matrices_;
};

} // namespace gemmsmith::execute
