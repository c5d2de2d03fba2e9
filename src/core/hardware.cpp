#include "core/hardware.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace gemmsmith::core {
namespace {

/// What speaks for two entries being one card, weakest first.
enum class Evidence : std::uint8_t { contrary, none, same_model, proof };

bool is_processor(const DeviceTraits& device) {
  return device.is_cpu || device.architecture == ArchitectureId::llvmpipe;
}

bool is_radeon(const DeviceTraits& device) {
  using enum ArchitectureId;
  return device.architecture == polaris || device.architecture == amd_gcn ||
         device.architecture == amd_rdna;
}

/// On RDNA, AMD's own drivers count pairs of the compute units that Mesa counts.
int radeon_units(const DeviceTraits& device) {
  const bool in_pairs =
      device.architecture == ArchitectureId::amd_rdna && device.name.starts_with("gfx");
  return in_pairs ? 2 * device.compute_units : device.compute_units;
}

/// Without what drivers add, as in "Mesa Intel(R) UHD Graphics 630 (CFL GT2)" or "... [0x3e92]".
std::string_view model_name(std::string_view name) {
  constexpr std::string_view prefix = "Mesa ";
  if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  return name.substr(0, std::min(name.find(" ("), name.find(" [")));
}

bool are_one_model(const DeviceTraits& a, const DeviceTraits& b) {
  // An RX 580 is "Radeon RX 580 Series (polaris10, ...)", "Ellesmere" or, like an RX 560, "gfx803".
  if (is_radeon(a)) return a.architecture == b.architecture && radeon_units(a) == radeon_units(b);
  return model_name(a.name) == model_name(b.name);
}

/// 0000:00:00.0 is the host's bridge.
bool is_known(const PciAddress& address) {
  return (address.domain.value_or(0) | address.bus | address.device | address.function) != 0;
}

bool agree(const PciAddress& a, const PciAddress& b) {
  return (!a.domain || !b.domain || a.domain == b.domain) && a.bus == b.bus &&
         a.device == b.device && a.function == b.function;
}

/// Entries in groups, each of which is taken for one card and known by its first entry.
class Cards {
 public:
  Cards(std::span<const DeviceTraits> devices, std::span<const Whereabouts> whereabouts)
      : devices_(devices), whereabouts_(whereabouts), group_(devices.size()) {
    for (std::size_t entry = 0; entry < group_.size(); ++entry) group_[entry] = entry;
  }

  /// Joins each group to the first before it for which there is that much evidence.
  void join(Evidence needed) {
    for (std::size_t later = 0; later < group_.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later && group_[later] == later; ++earlier) {
        if (between_groups(earlier, later) >= needed) std::ranges::replace(group_, later, earlier);
      }
    }
  }

  [[nodiscard]] std::size_t group_of(std::size_t entry) const { return group_[entry]; }

 private:
  [[nodiscard]] Evidence between_entries(std::size_t i, std::size_t j) const {
    const Whereabouts& a = whereabouts_[i];
    const Whereabouts& b = whereabouts_[j];
    if (a.platform == b.platform || is_processor(devices_[i]) || is_processor(devices_[j])) {
      return Evidence::contrary;
    }
    if (is_known(a.pci) && is_known(b.pci)) {
      return agree(a.pci, b.pci) ? Evidence::proof : Evidence::contrary;
    }
    // Drivers make up UUIDs in their own ways, so different ones prove nothing.
    if (a.uuid == b.uuid && a.uuid != Whereabouts{}.uuid) return Evidence::proof;
    return are_one_model(devices_[i], devices_[j]) ? Evidence::same_model : Evidence::none;
  }

  [[nodiscard]] Evidence between_groups(std::size_t first, std::size_t second) const {
    Evidence strongest = Evidence::none;
    for (std::size_t i = 0; i < group_.size(); ++i) {
      for (std::size_t j = 0; group_[i] == first && j < group_.size(); ++j) {
        if (group_[j] != second) continue;
        const Evidence evidence = between_entries(i, j);
        if (evidence == Evidence::contrary) return evidence;
        strongest = std::max(strongest, evidence);
      }
    }
    return strongest;
  }

  std::span<const DeviceTraits> devices_;
  std::span<const Whereabouts> whereabouts_;
  std::vector<std::size_t> group_;
};

} // namespace

std::vector<Hardware> match_hardware(std::span<const DeviceTraits> devices,
                                     std::span<const Whereabouts> whereabouts) {
  // Proofs come first, so that no guess takes the partner of an entry that has one.
  Cards proven{devices, whereabouts};
  proven.join(Evidence::proof);
  Cards likely = proven;
  likely.join(Evidence::same_model);

  const auto processor =
      static_cast<std::size_t>(std::ranges::find_if(devices, is_processor) - devices.begin());
  std::vector<Hardware> hardware(devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const bool is_processor_again =
        is_processor(devices[i]) && whereabouts[i].platform != whereabouts[processor].platform;
    hardware[i] = {.proven = proven.group_of(i),
                   .likely = is_processor_again ? processor : likely.group_of(i)};
  }
  return hardware;
}

} // namespace gemmsmith::core
