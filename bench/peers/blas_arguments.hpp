#pragma once

#include "core/error.hpp"
#include "tune/case.hpp"

#include <limits>

namespace gemmsmith::bench {

/// A workload as the arguments of a row-major CBLAS call, whose constants CLBlast shares.
template <class Size>
struct BlasArguments {
  static constexpr int row_major = 101, no_transpose = 111, transpose = 112;

  explicit BlasArguments(const tune::Case& spec)
      : trans_a(spec.trans_a ? transpose : no_transpose),
        trans_b(spec.trans_b ? transpose : no_transpose), m(narrow(spec.shape.m)),
        n(narrow(spec.shape.n)), k(narrow(spec.shape.k)), lda(spec.trans_a ? m : k),
        ldb(spec.trans_b ? k : n), batch(narrow(spec.batch)),
        a_stride(static_cast<std::size_t>(spec.shape.m * spec.shape.k)),
        b_stride(static_cast<std::size_t>(spec.shape.k * spec.shape.n)),
        c_stride(static_cast<std::size_t>(spec.shape.m * spec.shape.n)) {}

  static Size narrow(core::Index extent) {
    if (extent > std::numeric_limits<int>::max()) {
      core::fail(Status::unsupported, "it takes sizes below 2^31");
    }
    return static_cast<Size>(extent);
  }

  int trans_a, trans_b;
  Size m, n, k, lda, ldb, batch;
  std::size_t a_stride, b_stride, c_stride; ///< from one matrix of the batch to the next
};

/// The letter that begins the names of BLAS's routines for `type`, which has 32 bits or more.
constexpr char blas_letter(Type type) {
  if (core::is_complex(type)) return type == Type::c64 ? 'c' : 'z';
  return type == Type::f32 ? 's' : 'd';
}

} // namespace gemmsmith::bench
