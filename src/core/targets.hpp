// Cards that need not be there, as their drivers describe them.
#pragma once

#include "core/device_traits.hpp"

#include <string_view>

namespace gemmsmith::core {

/// The best-known card with the chip that LLVM calls `target`, as in gfx803. Refuses other names.
DeviceTraits target_device(std::string_view target);

} // namespace gemmsmith::core
