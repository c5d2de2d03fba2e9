#pragma once

#include "kernels/tiled/config.hpp"

namespace gemmsmith::kernels::tiled {

/// The work-groups that a core holds at once.
Index resident_groups(const Settings& settings, Type type, const DeviceTraits& device);

Estimate estimate(const Settings& settings, const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels::tiled
