// Means that go past what a driver promises. Each must first pass a probe.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string_view>

namespace gemmsmith::core {

enum class Feature : std::uint8_t {
  mma,         ///< NVIDIA's matrix instructions, as inline PTX
  wgmma,       ///< Hopper's, in PTX that is edited after the driver has made it
  large_local, ///< more local memory than the driver reports
  zero_copy,   ///< buffers over the host's memory that the driver makes no copy of
};

using Features = std::set<Feature>;

inline constexpr std::array all_features{Feature::mma, Feature::wgmma, Feature::large_local,
                                         Feature::zero_copy};

std::string_view name_of(Feature feature);

/// Of NVIDIA's own driver on a chip of this compute capability, such as 90.
Features nvidia_features(int capability);

/// Those that GEMMSMITH_DISABLE lists. Refuses a name that no feature has.
Features disabled_features();

} // namespace gemmsmith::core
