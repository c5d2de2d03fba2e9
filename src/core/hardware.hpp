// Which entries in a list of devices are one piece of hardware, seen through several drivers.
#pragma once

#include "core/device_traits.hpp"

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace gemmsmith::core {

struct PciAddress {
  std::optional<std::uint32_t> domain{}; ///< which AMD's query lacks, and NVIDIA's before CUDA 10.2
  std::uint32_t bus = 0, device = 0, function = 0;
};

/// What a driver tells of where a device is. Zeros, as drivers give them, say nothing.
struct Whereabouts {
  std::size_t platform = 0; ///< a number, since two platforms may have one name
  PciAddress pci{};
  std::array<std::uint8_t, 16> uuid{};
};

/// For one entry, the first that is the same hardware, which is often the entry itself.
struct Hardware {
  std::size_t proven = 0; ///< a card with the same PCI address or UUID
  std::size_t likely = 0; ///< or else a card of the same model, or the host's processor again
};

/// Devices of one platform are always distinct cards, so cards of one model pair off one to one.
std::vector<Hardware> match_hardware(std::span<const DeviceTraits> devices,
                                     std::span<const Whereabouts> whereabouts);

} // namespace gemmsmith::core
