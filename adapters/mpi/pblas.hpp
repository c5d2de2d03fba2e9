// The call of ScaLAPACK.
#pragma once

#include "adapters/mpi/distribution.hpp"

#include <complex>

namespace gemmsmith::mpi {

/// Collective. c = alpha * a * b + beta * c, for parts of one type that were made for `grid`.
void pblas_gemm(const Grid& grid, std::complex<double> alpha, const Part& a, const Part& b,
                std::complex<double> beta, Part& c);

} // namespace gemmsmith::mpi
