#include "execute/streaming/host_matrices.hpp"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gemmsmith::execute {
namespace {

using core::Index;

// An ordinary store first reads the line that it replaces, which is a third of a copy's traffic.
// memcpy avoids that only for far more than a row.
#ifdef __SSE2__
void copy_past_the_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  const std::size_t first = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  const std::size_t end = first + (bytes - first) / line * line;
  std::memcpy(to, from, first);
  for (std::size_t at = first; at < end; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  std::memcpy(to + end, from + end, bytes - end);
}

/// Such stores are not ordered with later ones until this.
void end_copies() { _mm_sfence(); }
#else
void copy_past_the_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void end_copies() {}
#endif

/// Strides count elements.
struct Run {
  std::byte* to;
  Index to_stride;
  const std::byte* from;
  Index from_stride;
  Index count;
};

template <Index Size>
void copy_each(const Run& run) {
  for (Index i = 0; i < run.count; ++i) {
    std::memcpy(run.to + i * run.to_stride * Size, run.from + i * run.from_stride * Size, Size);
  }
}

void copy(const Run& run, Index element_bytes) {
  if (run.to_stride == 1 && run.from_stride == 1) {
    copy_past_the_cache(run.to, run.from, static_cast<std::size_t>(run.count * element_bytes));
    return;
  }
  switch (element_bytes) {
    case 2: copy_each<2>(run); break;
    case 4: copy_each<4>(run); break;
    case 8: copy_each<8>(run); break;
    default: copy_each<16>(run);
  }
}

} // namespace

void HostMatrices::add(std::byte* host, core::Layout layout, bool by_columns) {
  layout = core::canonical(by_columns ? core::transposed(layout) : layout);
  const auto [offset, rows, cols, row_stride, col_stride] = layout;
  Matrix matrix{.first = host + offset * element_bytes_,
                .rows = rows,
                .cols = cols,
                .row_stride = row_stride,
                .col_stride = col_stride,
                .end = bytes() / element_bytes_ + rows * cols};
  if (layout == core::canonical(core::dense_rows(rows, cols, offset))) {
    matrix.rows = matrix.col_stride = 1;
    matrix.cols = rows * cols;
    if (Matrix* const last = matrices_.empty() ? nullptr : &matrices_.back();
        last != nullptr && last->rows == 1 && last->col_stride == 1 &&
        last->first + last->cols * element_bytes_ == matrix.first) {
      last->cols += matrix.cols;
      last->end = matrix.end;
      return;
    }
  }
  matrices_.push_back(matrix);
}

/// Tells `move` where each part of a row begins on the host, its stride and its length, and how
/// many bytes came before it.
template <class Move>
void HostMatrices::for_each_run(Index start, Index bytes, const Move& move) const {
  const Index first = start / element_bytes_, end = first + bytes / element_bytes_;
  auto matrix = std::ranges::upper_bound(matrices_, first, {}, &Matrix::end);
  for (Index at = first; at < end; ++matrix) {
    const Index within = at - (matrix->end - matrix->rows * matrix->cols);
    Index col = within % matrix->cols;
    for (Index row = within / matrix->cols; row < matrix->rows && at < end; ++row, col = 0) {
      const Index count = std::min(matrix->cols - col, end - at);
      move(matrix->first + (row * matrix->row_stride + col * matrix->col_stride) * element_bytes_,
           matrix->col_stride, count, (at - first) * element_bytes_);
      at += count;
    }
  }
  end_copies();
}

void HostMatrices::gather(Index start, std::span<std::byte> part) const {
  for_each_run(start, std::ssize(part),
               [&](const std::byte* host, Index stride, Index count, Index before) {
                 copy({.to = part.data() + before,
                       .to_stride = 1,
                       .from = host,
                       .from_stride = stride,
                       .count = count},
                      element_bytes_);
               });
}

void HostMatrices::scatter(Index start, std::span<const std::byte> part) const {
  for_each_run(start, std::ssize(part),
               [&](std::byte* host, Index stride, Index count, Index before) {
                 copy({.to = host,
                       .to_stride = stride,
                       .from = part.data() + before,
                       .from_stride = 1,
                       .count = count},
                      element_bytes_);
               });
}

} // namespace gemmsmith::execute
