#include "adapters/blas/last_resort.hpp"

#include <cctype>
#include <cstdio>
#include <string>

// Null unless the program has its own.
extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::weak]] void xerbla_(const char* routine, const void* position, std::size_t routine_length);
[[gnu::weak]] void cblas_xerbla(std::int64_t position, const char* routine, const char* form, ...);
}

namespace gemmsmith::blas {
namespace {

void report(Type type, Convention convention, Index position) {
  const char letter = static_cast<char>(type);
  std::string routine = std::string{"cblas_"} + letter + "gemm";
  if (convention == Convention::fortran) {
    routine = static_cast<char>(std::toupper(letter)) + std::string{"GEMM "};
    --position;
  }
  if (convention == Convention::fortran && xerbla_ != nullptr) {
    xerbla_(routine.c_str(), &position, routine.size());
  } else if (convention == Convention::cblas && cblas_xerbla != nullptr) {
    cblas_xerbla(position, routine.c_str(), "");
  } else {
    std::fprintf(stderr, "gemmsmith: argument %d of %s is invalid\n", static_cast<int>(position),
                 routine.substr(0, routine.find(' ')).c_str());
  }
}

template <class Number>
void multiply(const Gemm& gemm) {
  const auto element = [&gemm](const void* matrix, Operation operation, Index leading, Index row,
                               Index col) {
    const Strides strides = strides_of(gemm.order, operation, leading);
    const Number value = static_cast<const Number*>(matrix)[row * strides.row + col * strides.col];
    if constexpr (!std::is_floating_point_v<Number>) {
      if (operation == Operation::adjoint) return std::conj(value);
    }
    return value;
  };
  const Number alpha = *static_cast<const Number*>(gemm.alpha), zero{};
  const Number beta = *static_cast<const Number*>(gemm.beta);
  const Strides of_c = strides_of(gemm.order, Operation::none, gemm.ldc);
  const Index depth = alpha == zero ? 0 : gemm.k;
  for (Index col = 0; col < gemm.n; ++col) {
    for (Index row = 0; row < gemm.m; ++row) {
      Number sum{};
      for (Index step = 0; step < depth; ++step) {
        sum += element(gemm.a, gemm.op_a, gemm.lda, row, step) *
               element(gemm.b, gemm.op_b, gemm.ldb, step, col);
      }
      Number& c = static_cast<Number*>(gemm.c)[row * of_c.row + col * of_c.col];
      if (beta != Number{1}) c = beta == zero ? zero : beta * c;
      if (depth > 0) c += alpha * sum;
    }
  }
}

} // namespace

void gemm_without_blas(const Gemm& gemm, Convention convention) {
  if (const int position = first_bad_argument(gemm); position != 0) {
    report(gemm.type, convention, position);
    return;
  }
  switch (gemm.type) {
    case Type::s: multiply<float>(gemm); break;
    case Type::d: multiply<double>(gemm); break;
    case Type::c: multiply<std::complex<float>>(gemm); break;
    case Type::z: multiply<std::complex<double>>(gemm); break;
  }
}

} // namespace gemmsmith::blas
