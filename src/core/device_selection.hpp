// Which devices a user means.
#pragma once

#include "core/device_traits.hpp"
#include "core/hardware.hpp"

#include <span>
#include <string_view>
#include <tuple>
#include <vector>

namespace gemmsmith::core {

inline constexpr std::string_view how_to_get_a_device =
    "Install an OpenCL driver. On Debian or Ubuntu:\n"
    "  AMD Radeon  mesa-opencl-icd, and from Mesa 23.1 on set RUSTICL_ENABLE=radeonsi\n"
    "  NVIDIA      nvidia-opencl-icd (Debian), or the nvidia-driver package (Ubuntu)\n"
    "  Intel GPU   intel-opencl-icd\n"
    "  any CPU     pocl-opencl-icd";

/// Greater is better: a GPU before a CPU, anything before a software GPU, and then the faster.
std::tuple<bool, bool, double> desirability(const DeviceTraits& device);

/// The index of the device that `spec` names: an index, "gpu", "cpu", or part of a device's or
/// platform's name, with ":N" for the N-th match, from 0. Errors name `setting`.
std::size_t select_device(std::span<const DeviceTraits> devices, std::string_view spec,
                          std::string_view setting);

/// The same for a list of those with commas, in its order, or for "all", which takes the first
/// entry of each piece of hardware. A list loses only repeats, and entries proven to be a card that
/// it has.
std::vector<std::size_t> select_devices(std::span<const DeviceTraits> devices,
                                        std::span<const Hardware> hardware, std::string_view spec,
                                        std::string_view setting);

/// Those that can stand in for the first, itself included: an integrated GPU is no peer of a card.
std::vector<std::size_t> peers_of_first(std::span<const DeviceTraits> devices,
                                        std::span<const Hardware> hardware);

} // namespace gemmsmith::core
