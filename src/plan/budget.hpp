#pragma once

#include "core/device_traits.hpp"

namespace gemmsmith::plan {

/// How a context shares out the device memory that it may allocate, in bytes.
struct Budget {
  core::Index scratch = 0;   ///< for one plan
  core::Index staging = 0;   ///< for panels of host operands
  core::Index checking = 0;  ///< for probes and tentative results, under a tolerance
  core::Index workspace = 0; ///< for the matrices between the steps of an algorithm
};

/// A `memory_limit` of zero stands for GEMMSMITH_MEMORY_LIMIT, and without that for all there is.
Budget budget_for(const core::DeviceTraits& device, core::Index memory_limit = 0);

} // namespace gemmsmith::plan
