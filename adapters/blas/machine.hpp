// What can be known of this machine without starting OpenCL.
#pragma once

#include <cstdint>
#include <optional>

namespace gemmsmith::blas {

struct Machine {
  int cores = 1; ///< that this process may use
  bool has_gpu = false;
};

Machine this_machine();

/// This process's number among those that an MPI launcher or Slurm started on this machine.
std::optional<std::uint16_t> local_rank();

} // namespace gemmsmith::blas
