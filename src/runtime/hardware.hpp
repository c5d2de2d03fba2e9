// Asking drivers where their devices are.
#pragma once

#include "core/hardware.hpp"
#include "runtime/devices.hpp"

namespace gemmsmith::runtime {

/// Which of `devices` are the same hardware; see core::match_hardware.
std::vector<core::Hardware> hardware_of(std::span<const Device> devices);

} // namespace gemmsmith::runtime
