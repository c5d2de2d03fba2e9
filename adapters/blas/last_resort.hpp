// What stands in for the host's BLAS in a program that has none.
#pragma once

#include "adapters/blas/gemm.hpp"

namespace gemmsmith::blas {

enum class Convention : char { fortran, cblas };

/// Multiplies by a plain loop, or reports a bad argument as the reference BLAS does.
void gemm_without_blas(const Gemm& gemm, Convention convention);

} // namespace gemmsmith::blas
