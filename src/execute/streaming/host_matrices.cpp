#include "execute/streaming/host_matrices.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <emmintrin.h>

namespace gemmsmith::execute {
namespace {

using core::Index;

const int nt = std::getenv("K_NT") ? std::atoi(std::getenv("K_NT")) : 0; // KNOB
void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % 64);
  std::memcpy(to, from, head);
  std::size_t at = head;
  for (; at + 64 <= bytes; at += 64) {
    for (std::size_t i = 0; i < 64; i += 16) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at + i)));
    }
  }
  std::memcpy(to + at, from + at, bytes - at);
}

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

void copy(const Run& run, Index element_bytes, bool streams) {
  if (run.to_stride == 1 && run.from_stride == 1) {
    if (streams)
      return stream_copy(run.to, run.from, static_cast<std::size_t>(run.count * element_bytes));
    std::memcpy(run.to, run.from, static_cast<std::size_t>(run.count * element_bytes));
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
}

void HostMatrices::gather(Index start, std::span<std::byte> part) const {
  for_each_run(start, std::ssize(part),
               [&](const std::byte* host, Index stride, Index count, Index before) {
                 copy({.to = part.data() + before,
                       .to_stride = 1,
                       .from = host,
                       .from_stride = stride,
                       .count = count},
                      element_bytes_, (nt & 1) != 0);
               });
  _mm_sfence();
}

void HostMatrices::scatter(Index start, std::span<const std::byte> part) const {
  for_each_run(start, std::ssize(part),
               [&](std::byte* host, Index stride, Index count, Index before) {
                 copy({.to = host,
                       .to_stride = stride,
                       .from = part.data() + before,
                       .from_stride = 1,
                       .count = count},
                      element_bytes_, (nt & 2) != 0);
               });
  _mm_sfence();
}

} // namespace gemmsmith::execute
