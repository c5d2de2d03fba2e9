#pragma once

#include "adapters/mpi/report.hpp"

namespace gemmsmith::mpi {

/// Collective. The whole job, from the files to the file.
Report multiply(const Options& options);

} // namespace gemmsmith::mpi
