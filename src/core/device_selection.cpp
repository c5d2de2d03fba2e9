#include "core/device_selection.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

#include <algorithm>

namespace gemmsmith::core {
namespace {

std::vector<std::size_t> matches(std::span<const DeviceTraits> devices, std::string_view wanted) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const DeviceTraits& device = devices[i];
    const bool by_kind = wanted == "gpu" || wanted == "cpu";
    const std::string names =
        lower_case(device.name + '\n' + device.platform + '\n' + device.platform_version);
    if (by_kind ? device.is_cpu == (wanted == "cpu") : contains(names, wanted)) found.push_back(i);
  }
  return found;
}

std::optional<std::size_t> find_match(std::span<const DeviceTraits> devices,
                                      std::string_view wanted) {
  // A number past the last index is not tried as a name: "1" would match almost any version.
  if (const auto index = parse_count(wanted)) {
    if (*index < std::ssize(devices)) return static_cast<std::size_t>(*index);
    return std::nullopt;
  }
  if (const auto found = matches(devices, wanted); !found.empty()) return found.front();

  const std::size_t colon = wanted.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto nth = parse_count(wanted.substr(colon + 1));
  const auto found = matches(devices, wanted.substr(0, colon));
  if (!nth || *nth >= std::ssize(found)) return std::nullopt;
  return found[static_cast<std::size_t>(*nth)];
}

/// The items of a list. A comma does not end one where it is part of a device's name.
std::vector<std::string_view> items_of(std::span<const DeviceTraits> devices,
                                       std::string_view spec) {
  std::vector<std::string_view> items;
  for (const std::string_view piece : split(spec, ',')) {
    // "0, 5" is not the end of "DRM 3.40, 5.10".
    if (!items.empty() && !trimmed(piece).empty() &&
        !(parse_count(items.back()) && parse_count(trimmed(piece)))) {
      const std::string_view joined = trimmed({items.back().begin(), piece.end()});
      if (!items.back().empty() && find_match(devices, lower_case(joined))) {
        items.back() = joined;
        continue;
      }
    }
    items.push_back(trimmed(piece));
  }
  return items;
}

bool means_all(std::string_view spec) { return lower_case(trimmed(spec)) == "all"; }

/// `subject` begins the message of a miss, as in "device is".
std::size_t select_item(std::span<const DeviceTraits> devices, std::string_view item,
                        std::string_view subject) {
  if (const auto index = find_match(devices, lower_case(trimmed(item)))) return *index;
  std::string choices;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    choices += fmt::format("\n  {}  {} ({}, {})", i, devices[i].name,
                           devices[i].is_cpu ? "cpu" : "gpu", devices[i].platform);
  }
  refuse("{} '{}', which matches none of these:{}", subject, excerpt(item), choices);
}

void require_any(std::span<const DeviceTraits> devices) {
  if (devices.empty()) fail(Status::no_device, "no OpenCL device found. {}", how_to_get_a_device);
}

} // namespace

std::tuple<bool, bool, double> desirability(const DeviceTraits& device) {
  return {!device.is_cpu, device.architecture != ArchitectureId::llvmpipe,
          peak_flops(device, Type::f32)};
}

std::size_t select_device(std::span<const DeviceTraits> devices, std::string_view spec,
                          std::string_view setting) {
  require_any(devices);
  if (means_all(spec) || items_of(devices, spec).size() > 1) {
    refuse("{} is '{}', but must name one device", setting, excerpt(spec));
  }
  return select_item(devices, spec, fmt::format("{} is", setting));
}

std::vector<std::size_t> select_devices(std::span<const DeviceTraits> devices,
                                        std::span<const Hardware> hardware, std::string_view spec,
                                        std::string_view setting) {
  require_any(devices);
  std::vector<std::size_t> chosen;
  if (means_all(spec)) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      if (hardware[index].likely == index) chosen.push_back(index);
    }
    return chosen;
  }

  const std::vector<std::string_view> items = items_of(devices, spec);
  if (items.size() <= 1) return {select_device(devices, spec, setting)};
  for (const std::string_view item : items) {
    if (item.empty()) refuse("{} is '{}', which has an empty item", setting, excerpt(spec));
    if (means_all(item)) refuse("{} is '{}', but 'all' must stand alone", setting, excerpt(spec));
    const std::size_t index = select_item(devices, item, fmt::format("{} lists", setting));
    const auto same = std::ranges::find(chosen, hardware[index].proven,
                                        [&](std::size_t other) { return hardware[other].proven; });
    if (same == chosen.end()) {
      chosen.push_back(index);
    } else if (*same != index) {
      log_warning(
          fmt::format("leaving out device {}, which is the same card as device {}", index, *same));
    }
  }
  return chosen;
}

std::vector<std::size_t> peers_of_first(std::span<const DeviceTraits> devices,
                                        std::span<const Hardware> hardware) {
  const auto kind = [](const DeviceTraits& device) {
    return std::tuple{device.is_cpu, device.shares_host_memory,
                      device.architecture == ArchitectureId::llvmpipe};
  };
  std::vector<std::size_t> peers = select_devices(devices, hardware, "all", "");
  std::erase_if(peers, [&](std::size_t index) { return kind(devices[index]) != kind(devices[0]); });
  return peers;
}

} // namespace gemmsmith::core
