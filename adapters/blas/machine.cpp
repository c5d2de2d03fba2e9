#include "adapters/blas/machine.hpp"

#include "adapters/common/settings.hpp"

#include <algorithm>
#include <array>
#include <glob.h>
#include <sched.h>
#include <thread>

namespace gemmsmith::blas {
namespace {

int usable_cores() {
  cpu_set_t cores{};
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

bool exists(const char* pattern) {
  glob_t found{};
  const bool has_match = glob(pattern, GLOB_NOSORT, nullptr, &found) == 0;
  globfree(&found);
  return has_match;
}

} // namespace

Machine this_machine() {
  // Mesa's and Intel's, NVIDIA's, ROCm's, WSL's, and Arm's and Qualcomm's.
  constexpr std::array gpu_nodes{"/dev/dri/renderD*", "/dev/nvidiactl", "/dev/kfd",
                                 "/dev/dxg",          "/dev/mali0",     "/dev/kgsl-3d0"};
  return {.cores = usable_cores(), .has_gpu = std::ranges::any_of(gpu_nodes, exists)};
}

std::optional<std::uint16_t> local_rank() {
  // Slurm's is last, since mpirun within a job gives every rank the same.
  for (const char* const name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                 "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const auto rank = adapters::number_in<std::uint16_t>(adapters::setting(name))) return rank;
  }
  return std::nullopt;
}

} // namespace gemmsmith::blas
