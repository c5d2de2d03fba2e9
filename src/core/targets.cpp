#include "core/targets.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <array>

namespace gemmsmith::core {
namespace {

struct Card {
  std::string_view target, name;
  int compute_units, clock_mhz, local_kib, global_gib;
};

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off
constexpr std::array<Card, 3> cards{{
  //                              units  clock local global
  {"gfx803",  "Radeon RX 580",       36,  1340,   32,     8},
  {"gfx900",  "Radeon RX Vega 64",   64,  1546,   64,     8},
  {"gfx1030", "Radeon RX 6800",      60,  2105,   64,    16},
}};
// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

DeviceTraits traits_of(const Card& card) {
  DeviceTraits traits;
  traits.name = fmt::format("{} ({})", card.name, card.target);
  traits.vendor = "AMD";
  traits.architecture = identify_architecture({.name = traits.name, .vendor = traits.vendor});
  traits.compute_units = card.compute_units;
  traits.clock_mhz = card.clock_mhz;
  traits.max_group_size = 256;
  traits.local_bytes = Index{card.local_kib} << 10;
  traits.global_bytes = Index{card.global_gib} << 30;
  traits.max_allocation_bytes = traits.global_bytes / 4; // the least that OpenCL promises
  traits.has_f64 = true;
  traits.has_f32_denormals = traits.architecture != ArchitectureId::polaris;
  return traits;
}

} // namespace

DeviceTraits target_device(std::string_view target) {
  std::string names;
  for (const Card& card : cards) {
    if (card.target == target) return traits_of(card);
    names += fmt::format(" {}", card.target);
  }
  refuse("'{}' is none of the targets:{}", excerpt(target), names);
}

} // namespace gemmsmith::core
