// Parameter sets for CLBlast's Xgemm kernel.
#pragma once

#include "core/device_traits.hpp"

#include <array>
#include <string>
#include <vector>

namespace gemmsmith::bench {

inline constexpr std::array<const char*, 16> clblast_names{
    "GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
    "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};

/// In the order of clblast_names.
using ClblastParameters = std::array<std::size_t, clblast_names.size()>;

/// Sets that are known to be fast on devices of this kind. The list is closed because an invalid
/// set can fault the device and take the context with it.
std::vector<ClblastParameters> clblast_candidates(const core::DeviceTraits& device, Type type);

/// The winner in a JSON file that clblast_tuner_xgemm wrote.
ClblastParameters read_clblast_tuner_file(const std::string& path);

std::string to_string(const ClblastParameters& parameters);

} // namespace gemmsmith::bench
