// The different launches that the executor makes of a plan.
#pragma once

#include "plan/plan.hpp"

#include <cstddef>

namespace gemmsmith::inspect {

/// One launch of a family, which runs each entry of its programs in turn.
struct Pass {
  kernels::Kernel kernel;
  core::Problem problem; ///< that its programs are built for
  core::Block panel;     ///< the first that it runs on
  bool is_repair = false;
  kernels::Geometry geometry{};
  std::vector<std::byte> arguments{}; ///< as a kernel finds them in memory, with null for buffers
};

/// For a dense output. Where a step cuts k, its first, middle and last panels each have a pass.
std::vector<Pass> passes_of(const plan::Plan& plan, const core::Problem& problem,
                            const core::DeviceTraits& device);

/// One entry of a program, over its grid.
struct Launch {
  std::string entry;
  int group_size = 1;
  core::Index groups = 0;
};

struct ProgramLaunches {
  kernels::Program program;
  std::vector<Launch> launches{};
};

std::vector<ProgramLaunches> programs_of(const Pass& pass, const core::DeviceTraits& device);

/// `pass` with its `padding` set to 0; nothing if it has none, or cannot run so.
std::optional<Pass> without_padding(Pass pass, const core::DeviceTraits& device);

} // namespace gemmsmith::inspect
