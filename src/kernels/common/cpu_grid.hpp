#pragma once

#include "core/device_traits.hpp"

namespace gemmsmith::kernels {

/// The work-groups in every launch on a CPU, whatever the shape: PoCL 3 aborts when two queues run
/// one kernel over grids of different sizes. A driver may hand one thread several groups in a row,
/// so one group each would leave some idle.
inline core::Index cpu_group_count(const core::DeviceTraits& device) {
  return core::Index{4} * device.compute_units;
}

} // namespace gemmsmith::kernels
