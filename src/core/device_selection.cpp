#include "core/device_selection.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <vector>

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

} // namespace

std::tuple<bool, bool, double> desirability(const DeviceTraits& device) {
  return {!device.is_cpu, device.architecture != ArchitectureId::llvmpipe,
          peak_flops(device, Type::f32)};
}

std::size_t select_device(std::span<const DeviceTraits> devices, std::string_view spec,
                          std::string_view setting) {
  if (devices.empty()) fail(Status::no_device, "no OpenCL device found. {}", how_to_get_a_device);
  const std::string wanted = lower_case(trimmed(spec));
  if (wanted != "all") {
    if (const auto index = find_match(devices, wanted)) return *index;
  }
  if (wanted == "all" || contains(wanted, ",")) {
    refuse("{} is '{}', but must name one device", setting, excerpt(spec));
  }
  std::string choices;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    choices += fmt::format("\n  {}  {} ({}, {})", i, devices[i].name,
                           devices[i].is_cpu ? "cpu" : "gpu", devices[i].platform);
  }
  refuse("{} is '{}', which matches none of these:{}", setting, excerpt(spec), choices);
}

} // namespace gemmsmith::core
