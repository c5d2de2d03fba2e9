// One call of ?gemm, whichever name and convention it came by.
#pragma once

#include "gemmsmith/gemmsmith.h"

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

namespace gemmsmith::blas {

using Index = std::int64_t;
/// Of C.
struct Block {
  std::int64_t row, col;
  std::int64_t rows, cols;
};

/// The letter with which the routine's name begins.
enum class Type : char { s = 's', d = 'd', c = 'c', z = 'z' };

enum class Order : char { rows, columns, invalid };
enum class Operation : char { none = 'N', transpose = 'T', adjoint = 'C', invalid = '?' };

constexpr bool is_complex(Type type) { return type == Type::c || type == Type::z; }
constexpr bool is_double(Type type) { return type == Type::d || type == Type::z; }

constexpr Index size_of(Type type) {
  return Index{is_double(type) ? 8 : 4} * (is_complex(type) ? 2 : 1);
}

/// C = alpha * op(A) * op(B) + beta * C, with the BLAS's own names and in their order.
struct Gemm {
  Type type;
  Order order;
  Operation op_a, op_b;
  Index m, n, k;
  const void* alpha;
  const void* a;
  Index lda;
  const void* b;
  Index ldb;
  const void* beta;
  void* c;
  Index ldc;
};

/// In elements, from one row or column of op(X) to the next.
struct Strides {
  Index row, col;
};

constexpr bool runs_down_columns(Order order, Operation operation) {
  return (order == Order::columns) == (operation == Operation::none);
}

constexpr Strides strides_of(Order order, Operation operation, Index leading) {
  return runs_down_columns(order, operation) ? Strides{.row = 1, .col = leading}
                                             : Strides{.row = leading, .col = 1};
}

constexpr double flops_of(const Gemm& gemm) {
  return (is_complex(gemm.type) ? 8.0 : 2.0) * static_cast<double>(gemm.m) *
         static_cast<double>(gemm.n) * static_cast<double>(gemm.k);
}

/// The position, from 1, among the arguments of cblas_?gemm. Fortran's lack the first, the order.
/// Zero if all are valid.
int first_bad_argument(const Gemm& gemm);

std::complex<double> value_of(const void* scalar, Type type);

/// The call that computes only that block of C.
Gemm part_of(const Gemm& gemm, const Block& block);

/// Disjoint blocks that cover what of C is in none of `done`.
std::vector<Block> blocks_left(const Gemm& gemm, std::span<const Block> done);

} // namespace gemmsmith::blas
