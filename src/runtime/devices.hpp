// Finding the machine's OpenCL devices and describing them.
#pragma once

#include "core/device_traits.hpp"
#include "runtime/opencl.hpp"

#include <string_view>
#include <vector>

namespace gemmsmith::runtime {

struct Device {
  cl::Device handle;
  core::DeviceTraits traits;
};

Device describe(const cl::Device& handle);

/// Every usable device, best first: GPUs before CPUs, then by peak speed.
const std::vector<Device>& all_devices();

/// The index in all_devices() that `spec` names; see core::select_device. An empty spec stands for
/// GEMMSMITH_DEVICE, and without that for the best device.
std::size_t find_device(std::string_view spec);

inline const Device& device_named(std::string_view spec) {
  return all_devices().at(find_device(spec));
}

/// The indices for a spec that may also be a list, or "all"; see core::select_devices. Never empty.
std::vector<std::size_t> find_devices(std::string_view spec);

/// One of those, from 0 and round again. With none named, one of the best device's peers.
std::size_t pick_device(std::string_view spec, std::size_t turn);

} // namespace gemmsmith::runtime
