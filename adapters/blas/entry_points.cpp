// The exported names, and their two calling conventions.
//
// Some BLASes give plain names 64-bit integers. So whatever a name promises, a whole call's
// integers reach the host's BLAS untouched, and a part's are 64 bits wide: the low half comes first
// in memory, and by value both sizes take one register or stack slot.
#include "adapters/blas/dispatch.hpp"
#include "adapters/blas/host_blas.hpp"
#include "adapters/blas/last_resort.hpp"

#include <bit>

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8);

namespace gemmsmith::blas {
namespace {

Operation from_letter(char letter) {
  switch (letter) {
    case 'N':
    case 'n': return Operation::none;
    case 'T':
    case 't': return Operation::transpose;
    case 'C':
    case 'c': return Operation::adjoint;
    default: return Operation::invalid;
  }
}

// The values of CBLAS_TRANSPOSE and CBLAS_LAYOUT.

Operation operation_of(int value) {
  switch (value) {
    case 111: return Operation::none;
    case 112: return Operation::transpose;
    case 113: return Operation::adjoint;
    default: return Operation::invalid;
  }
}

Order order_of(int value) {
  switch (value) {
    case 101: return Order::rows;
    case 102: return Order::columns;
    default: return Order::invalid;
  }
}

using In = const void*;

template <class Integer>
void fortran_gemm(Type type, void* function, const char* trans_a, const char* trans_b, In m, In n,
                  In k, In alpha, In a, In lda, In b, In ldb, In beta, void* c, In ldc) {
  const auto read = [](In integer) { return Index{*static_cast<const Integer*>(integer)}; };
  const Gemm gemm{.type = type,
                  .order = Order::columns,
                  .op_a = from_letter(*trans_a),
                  .op_b = from_letter(*trans_b),
                  .m = read(m),
                  .n = read(n),
                  .k = read(k),
                  .alpha = alpha,
                  .a = a,
                  .lda = read(lda),
                  .b = b,
                  .ldb = read(ldb),
                  .beta = beta,
                  .c = c,
                  .ldc = read(ldc)};
  // Fortran passes the lengths of the two strings last.
  using Function =
      void(In, In, In, In, In, In, In, In, In, In, In, void*, In, std::size_t, std::size_t);
  dispatch(gemm, [&](const Gemm& part) {
    if (function == nullptr) {
      gemm_without_blas(part, Convention::fortran);
      return;
    }
    reinterpret_cast<Function*>(function)(trans_a, trans_b, part.m == gemm.m ? m : &part.m,
                                          part.n == gemm.n ? n : &part.n, k, alpha, part.a, lda,
                                          part.b, ldb, beta, part.c, ldc, 1, 1);
  });
}

/// Real scalars come by value, and complex ones by address.
template <class Integer, class Scalar>
void cblas_gemm(Type type, void* function, int order, int trans_a, int trans_b, Index m, Index n,
                Index k, Scalar alpha, In a, Index lda, In b, Index ldb, Scalar beta, void* c,
                Index ldc) {
  const auto address = [](const Scalar& scalar) -> In {
    if constexpr (std::is_pointer_v<Scalar>) {
      return scalar;
    } else {
      return &scalar;
    }
  };
  const Gemm gemm{.type = type,
                  .order = order_of(order),
                  .op_a = operation_of(trans_a),
                  .op_b = operation_of(trans_b),
                  .m = static_cast<Integer>(m),
                  .n = static_cast<Integer>(n),
                  .k = static_cast<Integer>(k),
                  .alpha = address(alpha),
                  .a = a,
                  .lda = static_cast<Integer>(lda),
                  .b = b,
                  .ldb = static_cast<Integer>(ldb),
                  .beta = address(beta),
                  .c = c,
                  .ldc = static_cast<Integer>(ldc)};
  using Function =
      void(int, int, int, Index, Index, Index, Scalar, In, Index, In, Index, Scalar, void*, Index);
  dispatch(gemm, [&](const Gemm& part) {
    if (function == nullptr) {
      gemm_without_blas(part, Convention::cblas);
      return;
    }
    reinterpret_cast<Function*>(function)(order, trans_a, trans_b, part.m == gemm.m ? m : part.m,
                                          part.n == gemm.n ? n : part.n, k, alpha, part.a, lda,
                                          part.b, ldb, beta, part.c, ldc);
  });
}

} // namespace

// Only a macro can give a function its name.
#define FORTRAN_GEMM(NAME, TYPE, INTEGER)                                                          \
  extern "C" GEMMSMITH_API void NAME(const char* trans_a, const char* trans_b, In m, In n, In k,   \
                                     In alpha, In a, In lda, In b, In ldb, In beta, void* c,       \
                                     In ldc) {                                                     \
    static constinit HostRoutine host{#NAME};                                                      \
    fortran_gemm<INTEGER>(Type::TYPE, host.find(__builtin_return_address(0)), trans_a, trans_b, m, \
                          n, k, alpha, a, lda, b, ldb, beta, c, ldc);                              \
  }

#define CBLAS_GEMM(NAME, TYPE, INTEGER, SCALAR)                                                    \
  extern "C" GEMMSMITH_API void NAME(int order, int trans_a, int trans_b, Index m, Index n,        \
                                     Index k, SCALAR alpha, In a, Index lda, In b, Index ldb,      \
                                     SCALAR beta, void* c, Index ldc) {                            \
    static constinit HostRoutine host{#NAME};                                                      \
    cblas_gemm<INTEGER>(Type::TYPE, host.find(__builtin_return_address(0)), order, trans_a,        \
                        trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                    \
  }

// docs/blas.md says who calls which.
#define EVERY_NAME(TYPE, SCALAR)                                                                   \
  FORTRAN_GEMM(TYPE##gemm_, TYPE, std::int32_t)                                                    \
  FORTRAN_GEMM(scipy_##TYPE##gemm_, TYPE, std::int32_t)                                            \
  FORTRAN_GEMM(TYPE##gemm_64_, TYPE, std::int64_t)                                                 \
  FORTRAN_GEMM(scipy_##TYPE##gemm_64_, TYPE, std::int64_t)                                         \
  CBLAS_GEMM(cblas_##TYPE##gemm, TYPE, std::int32_t, SCALAR)                                       \
  CBLAS_GEMM(scipy_cblas_##TYPE##gemm, TYPE, std::int32_t, SCALAR)                                 \
  CBLAS_GEMM(cblas_##TYPE##gemm64_, TYPE, std::int64_t, SCALAR)                                    \
  CBLAS_GEMM(scipy_cblas_##TYPE##gemm64_, TYPE, std::int64_t, SCALAR)                              \
  CBLAS_GEMM(cblas_##TYPE##gemm_64, TYPE, std::int64_t, SCALAR)

EVERY_NAME(s, float)
EVERY_NAME(d, double)
EVERY_NAME(c, In)
EVERY_NAME(z, In)

} // namespace gemmsmith::blas
