#include "adapters/blas/gemm.hpp"

#include <algorithm>
#include <cstddef>

namespace gemmsmith::blas {
namespace {

/// Adds the bands of `block` that lie above, below, to the left and to the right of `hole`.
void add_around(const Block& block, const Block& hole, std::vector<Block>& blocks) {
  const Index bottom = block.row + block.rows, right = block.col + block.cols;
  const Index from_row = std::max(block.row, hole.row), from_col = std::max(block.col, hole.col);
  const Index to_row = std::min(bottom, hole.row + hole.rows);
  const Index to_col = std::min(right, hole.col + hole.cols);
  if (from_row >= to_row || from_col >= to_col) {
    blocks.push_back(block);
    return;
  }
  const auto add = [&blocks](Index row, Index end_row, Index col, Index end_col) {
    if (row < end_row && col < end_col)
      blocks.push_back({.row = row, .col = col, .rows = end_row - row, .cols = end_col - col});
  };
  add(block.row, from_row, block.col, right);
  add(to_row, bottom, block.col, right);
  add(from_row, to_row, block.col, from_col);
  add(from_row, to_row, to_col, right);
}

} // namespace

int first_bad_argument(const Gemm& gemm) {
  const auto is_short = [&gemm](Index leading, Operation operation, Index rows, Index cols) {
    return leading < std::max<Index>(1, runs_down_columns(gemm.order, operation) ? rows : cols);
  };
  if (gemm.order == Order::invalid) return 1;
  if (gemm.op_a == Operation::invalid) return 2;
  if (gemm.op_b == Operation::invalid) return 3;
  if (gemm.m < 0) return 4;
  if (gemm.n < 0) return 5;
  if (gemm.k < 0) return 6;
  if (is_short(gemm.lda, gemm.op_a, gemm.m, gemm.k)) return 9;
  if (is_short(gemm.ldb, gemm.op_b, gemm.k, gemm.n)) return 11;
  if (is_short(gemm.ldc, Operation::none, gemm.m, gemm.n)) return 14;
  return 0;
}

std::complex<double> value_of(const void* scalar, Type type) {
  const auto part = [&](int index) -> double {
    return is_double(type) ? static_cast<const double*>(scalar)[index]
                           : static_cast<const float*>(scalar)[index];
  };
  return {part(0), is_complex(type) ? part(1) : 0};
}

Gemm part_of(const Gemm& gemm, const Block& block) {
  const auto bytes_to = [&gemm](Operation operation, Index leading, Index row, Index col) {
    const Strides strides = strides_of(gemm.order, operation, leading);
    return (row * strides.row + col * strides.col) * size_of(gemm.type);
  };
  Gemm part = gemm;
  part.m = block.rows;
  part.n = block.cols;
  part.a = static_cast<const std::byte*>(gemm.a) + bytes_to(gemm.op_a, gemm.lda, block.row, 0);
  part.b = static_cast<const std::byte*>(gemm.b) + bytes_to(gemm.op_b, gemm.ldb, 0, block.col);
  part.c =
      static_cast<std::byte*>(gemm.c) + bytes_to(Operation::none, gemm.ldc, block.row, block.col);
  return part;
}

std::vector<Block> blocks_left(const Gemm& gemm, std::span<const Block> done) {
  std::vector<Block> left{{.row = 0, .col = 0, .rows = gemm.m, .cols = gemm.n}};
  for (const Block& hole : done) {
    std::vector<Block> around;
    for (const Block& block : left) add_around(block, hole, around);
    left = std::move(around);
  }
  return left;
}

} // namespace gemmsmith::blas
