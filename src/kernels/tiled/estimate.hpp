#pragma once

#include "kernels/tiled/config.hpp"

namespace gemmsmith::kernels::tiled {

Estimate estimate(const Settings& settings, const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels::tiled
