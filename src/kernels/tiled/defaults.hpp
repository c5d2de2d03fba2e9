#pragma once

#include "kernels/tiled/config.hpp"

namespace gemmsmith::kernels::tiled {

/// A ladder of tile sizes for the device's architecture, largest first, and after each size
/// the same with k cut, where that should pay.
std::vector<Settings> default_settings(const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels::tiled
