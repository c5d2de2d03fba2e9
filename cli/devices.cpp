#include "runtime/devices.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "runtime/hardware.hpp"

#include <fmt/ranges.h>

namespace gemmsmith::cli {
namespace {

void print_as_json(std::span<const runtime::Device> devices, std::span<const std::size_t> chosen) {
  const std::vector<core::Hardware> hardware = runtime::hardware_of(devices);
  Json list = Json::array();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const std::size_t first = hardware[index].likely;
    list.push_back({{"index", index},
                    {"is_default", std::ranges::count(chosen, index) > 0},
                    {"same_hardware_as", first == index ? Json() : Json(first)}});
    list.back().update(to_json(devices[index].traits));
  }
  print_json(list);
}

void print_as_text(std::span<const runtime::Device> devices, std::span<const std::size_t> chosen) {
  const std::vector<core::Hardware> hardware = runtime::hardware_of(devices);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const core::DeviceTraits& device = devices[index].traits;
    const char* const mark = std::ranges::count(chosen, index) > 0 ? "*" : "";
    fmt::print("{:<4}{}", fmt::format("{}{}", index, mark), describe(device));
    if (const std::size_t first = hardware[index].likely; first != index) {
      const bool is_guess = !device.is_cpu && hardware[index].proven != first;
      fmt::print("    hardware {}the same as device {}, so --device all leaves this one out\n",
                 is_guess ? "by its model " : "", first);
    }
  }
  if (chosen.empty()) return;
  fmt::print("* {} {} {} used unless --device says otherwise.\n",
             chosen.size() > 1 ? "Devices" : "Device", fmt::join(chosen, ", "),
             chosen.size() > 1 ? "are" : "is");
}

} // namespace

int list_devices(const CommonOptions& common) {
  const std::vector<runtime::Device>& devices = runtime::all_devices();
  const auto print = common.json ? print_as_json : print_as_text;
  std::vector<std::size_t> chosen;
  try {
    chosen = runtime::find_devices(common.device);
  } catch (const Error&) {
    // The list is what a user whose choice matches nothing needs to see.
    print(devices, {});
    throw;
  }
  print(devices, chosen);
  if (devices.front().traits.is_cpu) {
    tell("no GPU was found; a Radeon under Mesa needs mesa-opencl-icd, and from Mesa 23.1 on "
         "RUSTICL_ENABLE=radeonsi");
  }
  return exit_done;
}

} // namespace gemmsmith::cli
