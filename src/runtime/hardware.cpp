#include "runtime/hardware.hpp"

#include "core/text.hpp"

#include <array>

namespace gemmsmith::runtime {
namespace {

// NVIDIA answers these under cl_nv_device_attribute_query, but neither documents nor declares them.
// Their numbers and meaning are as hwloc has them.
constexpr cl_device_info nvidia_pci_bus = 0x4008, nvidia_pci_slot = 0x4009,
                         nvidia_pci_domain = 0x400A;

/// The answer to CL_DEVICE_TOPOLOGY_AMD, which only some releases of Khronos's headers declare.
struct AmdTopology {
  cl_uint type;
  std::array<cl_uchar, 17> unused;
  cl_uchar bus, device, function;
};
constexpr cl_uint amd_pcie_type = 1;

/// Nothing if the device lacks the extension, or declines to answer.
template <class Value>
std::optional<Value> ask(const cl::Device& device, std::string_view extension,
                         cl_device_info name) {
  if (!core::contains(query<CL_DEVICE_EXTENSIONS>(device), extension)) return std::nullopt;
  Value value{};
  if (clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) != CL_SUCCESS) {
    return std::nullopt;
  }
  return value;
}

core::PciAddress pci_address(const cl::Device& device) {
  if (const auto info = ask<cl_device_pci_bus_info_khr>(device, "cl_khr_pci_bus_info",
                                                        CL_DEVICE_PCI_BUS_INFO_KHR)) {
    return {.domain = info->pci_domain,
            .bus = info->pci_bus,
            .device = info->pci_device,
            .function = info->pci_function};
  }
  if (const auto topology =
          ask<AmdTopology>(device, "cl_amd_device_attribute_query", CL_DEVICE_TOPOLOGY_AMD);
      topology && topology->type == amd_pcie_type) {
    return {.bus = topology->bus, .device = topology->device, .function = topology->function};
  }
  const auto ask_nvidia = [&device](cl_device_info name) {
    return ask<cl_uint>(device, "cl_nv_device_attribute_query", name);
  };
  const auto bus = ask_nvidia(nvidia_pci_bus);
  const auto slot = ask_nvidia(nvidia_pci_slot);
  if (!bus || !slot) return {};
  return {.domain = ask_nvidia(nvidia_pci_domain),
          .bus = *bus & 0xFFU,
          .device = *slot >> 3U,
          .function = *slot & 7U};
}

} // namespace

std::vector<core::Hardware> hardware_of(std::span<const Device> devices) {
  using Uuid = std::array<cl_uchar, CL_UUID_SIZE_KHR>;
  const auto platform_of = [](const Device& device) {
    return cl::Platform{query<CL_DEVICE_PLATFORM>(device.handle)}();
  };
  std::vector<core::DeviceTraits> traits;
  std::vector<core::Whereabouts> whereabouts;
  for (const Device& device : devices) {
    const auto first_of_platform = std::ranges::find(devices, platform_of(device), platform_of);
    traits.push_back(device.traits);
    whereabouts.push_back(
        {.platform = static_cast<std::size_t>(first_of_platform - devices.begin()),
         .pci = pci_address(device.handle),
         .uuid =
             ask<Uuid>(device.handle, "cl_khr_device_uuid", CL_DEVICE_UUID_KHR).value_or(Uuid{})});
  }
  return core::match_hardware(traits, whereabouts);
}

} // namespace gemmsmith::runtime
