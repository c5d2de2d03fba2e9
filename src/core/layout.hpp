#pragma once

#include "core/arithmetic.hpp"

#include <cstdlib>
#include <optional>

namespace gemmsmith::core {

/// Where the elements of a matrix lie: (i, j) at offset + i * row_stride + j * col_stride.
struct Layout {
  Index offset = 0;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;

  bool operator==(const Layout&) const = default;
};

/// The lowest and highest positions that a layout touches.
struct Reach {
  Index first, last;
};

constexpr Layout dense_rows(Index rows, Index cols, Index offset = 0) {
  return {.offset = offset, .rows = rows, .cols = cols, .row_stride = cols, .col_stride = 1};
}

constexpr Layout dense_operand(Index rows, Index cols, bool by_columns) {
  return by_columns ? Layout{.rows = rows, .cols = cols, .row_stride = 1, .col_stride = rows}
                    : dense_rows(rows, cols);
}

constexpr bool is_empty(const Layout& layout) { return layout.rows == 0 || layout.cols == 0; }

constexpr Layout transposed(const Layout& layout) {
  return {.offset = layout.offset,
          .rows = layout.cols,
          .cols = layout.rows,
          .row_stride = layout.col_stride,
          .col_stride = layout.row_stride};
}

constexpr Index position(const Layout& layout, Index row, Index col) {
  return layout.offset + row * layout.row_stride + col * layout.col_stride;
}

constexpr Layout sub_matrix(Layout layout, Index row, Index col, Index rows, Index cols) {
  layout.offset = position(layout, row, col);
  layout.rows = rows;
  layout.cols = cols;
  return layout;
}

/// The same elements, with the strides that are never stepped along set to zero.
constexpr Layout canonical(Layout layout) {
  if (layout.rows <= 1) layout.row_stride = 0;
  if (layout.cols <= 1) layout.col_stride = 0;
  return layout;
}

/// Whether neighbours in a column are closer in memory than neighbours in a row.
inline bool is_column_major(const Layout& layout) {
  return layout.rows > 1 && layout.cols > 1 &&
         std::abs(layout.row_stride) < std::abs(layout.col_stride);
}

/// Of a layout that is not empty; nothing if the arithmetic overflows.
inline std::optional<Reach> reach_of(const Layout& layout) {
  Reach reach{.first = layout.offset, .last = layout.offset};
  const auto extend = [&reach](Index count, Index stride) {
    Index& end = stride < 0 ? reach.first : reach.last;
    const auto moved = checked_multiply_add(count - 1, stride, end);
    if (moved) end = *moved;
    return moved.has_value();
  };
  if (!extend(layout.rows, layout.row_stride) || !extend(layout.cols, layout.col_stride)) return {};
  return reach;
}

} // namespace gemmsmith::core
