#include "execute/prepared_operand.hpp"

#include <algorithm>

namespace gemmsmith::execute {

using core::Index;
using core::Layout;

Layout aligned_copy_of(const Layout& source, Type type) {
  const bool by_columns = core::is_column_major(source);
  Layout copy = by_columns ? core::dense_rows(source.cols, source.rows)
                           : core::dense_rows(source.rows, source.cols);
  copy.row_stride =
      core::round_up(std::max<Index>(copy.cols, 1), core::widest_load_bytes / core::size_of(type));
  return by_columns ? core::transposed(copy) : copy;
}

std::optional<PreparedOperand::Factors> factor_layouts(const PreparedOperand& operand,
                                                       const Layout& view) {
  if (!operand.factors) return std::nullopt;
  const Index pitch = operand.layout.row_stride, row = view.offset / pitch,
              col = view.offset % pitch;
  for (const bool is_transposed : {false, true}) {
    const Layout upright = core::canonical(is_transposed ? core::transposed(view) : view);
    const Index last_col = col + (upright.cols - 1) * upright.col_stride;
    if (upright.row_stride % pitch != 0 || last_col < 0 || last_col >= pitch) continue;
    auto [left, right] = *operand.factors;
    left = core::sub_matrix(left, row, 0, upright.rows, left.cols);
    left.row_stride *= upright.row_stride / pitch;
    right = core::sub_matrix(right, 0, col, right.rows, upright.cols);
    right.col_stride *= upright.col_stride;
    if (!is_transposed) return {{.left = left, .right = right}};
    return {{.left = core::transposed(right), .right = core::transposed(left)}};
  }
  return std::nullopt;
}

std::optional<core::Prepacked> packed_part(const PreparedOperand& operand, const Layout& lines) {
  if (!operand.packed) return std::nullopt;
  const Layout& whole = operand.packed->lines;
  const bool k_contiguous = whole.col_stride == 1;
  const Index pitch = k_contiguous ? whole.row_stride : whole.col_stride;
  const Index first_line = k_contiguous ? lines.offset / pitch : lines.offset % pitch;
  const Index first_k = k_contiguous ? lines.offset % pitch : lines.offset / pitch;

  const Layout block = core::sub_matrix(whole, first_line, first_k, lines.rows, lines.cols);
  if (core::canonical(block) != core::canonical(lines) || first_line + lines.rows > whole.rows ||
      first_k + lines.cols > whole.cols) {
    return std::nullopt;
  }
  return core::narrowed(
      core::Prepacked{.precision = operand.packed->precision, .lines = whole.rows, .k = whole.cols},
      first_line, first_k, lines.cols);
}

} // namespace gemmsmith::execute
