#include "runtime/devices.hpp"

#include "core/device_selection.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "runtime/hardware.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

namespace gemmsmith::runtime {
namespace {

template <cl_uint Name, class Object>
std::string query_text(const Object& object) {
  return std::string(core::trimmed(query<Name>(object)));
}

core::Index clamped_size(cl_ulong bytes) {
  return static_cast<core::Index>(std::min(bytes, cl_ulong{1} << 60U));
}

int nvidia_capability(const cl::Device& handle, std::string_view extensions) {
  if (!core::contains(extensions, "cl_nv_device_attribute_query")) return 0;
  return static_cast<int>(10 * query<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>(handle) +
                          query<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>(handle));
}

std::vector<Device> discover() {
  // A bad setting is an error of its own, not a reason to leave each device out.
  core::disabled_features();
  // With no driver installed this fails, and the list is empty.
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<Device> devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> handles;
    if (const cl_int status = platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
        status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND) {
      core::log_warning(
          fmt::format("leaving out {}, which cannot list its devices: OpenCL status {}",
                      platform.getInfo<CL_PLATFORM_NAME>(), status));
    }
    for (const cl::Device& handle : handles) {
      // Two .icd files may name one driver.
      if (std::ranges::any_of(devices,
                              [&](const Device& seen) { return seen.handle() == handle(); })) {
        continue;
      }
      try {
        if (query<CL_DEVICE_AVAILABLE>(handle) != 0 &&
            query<CL_DEVICE_COMPILER_AVAILABLE>(handle) != 0) {
          devices.push_back(describe(handle));
        }
      } catch (const Error& error) {
        core::log_warning(fmt::format("leaving out a device: {}", error.what()));
      }
    }
  }
  std::ranges::stable_sort(devices, std::greater{},
                           [](const Device& device) { return core::desirability(device.traits); });
  return devices;
}

std::vector<core::DeviceTraits> all_traits() {
  std::vector<core::DeviceTraits> traits;
  for (const Device& device : all_devices()) traits.push_back(device.traits);
  return traits;
}

} // namespace

Device describe(const cl::Device& handle) {
  const cl::Platform platform{query<CL_DEVICE_PLATFORM>(handle)};
  const std::string extensions = query_text<CL_DEVICE_EXTENSIONS>(handle);

  core::DeviceTraits traits;
  traits.name = query_text<CL_DEVICE_NAME>(handle);
  traits.vendor = query_text<CL_DEVICE_VENDOR>(handle);
  traits.version = query_text<CL_DEVICE_VERSION>(handle);
  traits.driver = query_text<CL_DRIVER_VERSION>(handle);
  traits.platform = query_text<CL_PLATFORM_NAME>(platform);
  traits.platform_version = query_text<CL_PLATFORM_VERSION>(platform);
  // A simulator claims every type at once.
  traits.is_cpu = (query<CL_DEVICE_TYPE>(handle) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) ==
                  CL_DEVICE_TYPE_CPU;
  const int capability = nvidia_capability(handle, extensions);
  traits.architecture = core::identify_architecture({.name = traits.name,
                                                     .vendor = traits.vendor,
                                                     .is_cpu = traits.is_cpu,
                                                     .nvidia_capability = capability});
  traits.matrix_version = capability;
  traits.features = core::nvidia_features(capability);

  traits.compute_units = std::max(static_cast<int>(query<CL_DEVICE_MAX_COMPUTE_UNITS>(handle)), 1);
  // Some drivers answer 0 or 1 where they do not know.
  if (const auto clock = query<CL_DEVICE_MAX_CLOCK_FREQUENCY>(handle); clock >= 100) {
    traits.clock_mhz = static_cast<int>(clock);
  }
  traits.f32_vector_width = static_cast<int>(
      std::bit_floor(std::clamp(query<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(handle), 1U, 16U)));
  traits.max_group_size = static_cast<int>(
      std::min({query<CL_DEVICE_MAX_WORK_GROUP_SIZE>(handle),
                query<CL_DEVICE_MAX_WORK_ITEM_SIZES>(handle).front(), std::size_t{1} << 16U}));
  traits.local_bytes = clamped_size(query<CL_DEVICE_LOCAL_MEM_SIZE>(handle));
  traits.global_bytes = clamped_size(query<CL_DEVICE_GLOBAL_MEM_SIZE>(handle));
  traits.max_allocation_bytes = clamped_size(query<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(handle));

  traits.has_f64 = core::contains(extensions, "cl_khr_fp64");
  traits.has_f32_denormals = (query<CL_DEVICE_SINGLE_FP_CONFIG>(handle) & CL_FP_DENORM) != 0;
  // Deprecated since OpenCL 2.0, so a driver may decline to answer.
  cl_bool unified = CL_FALSE;
  handle.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  traits.shares_host_memory = unified != CL_FALSE;
  if (traits.shares_host_memory) traits.features.insert(core::Feature::zero_copy);
  for (const core::Feature feature : core::disabled_features()) traits.features.erase(feature);
  return {.handle = handle, .traits = traits};
}

const std::vector<Device>& all_devices() {
  // Made once, because some drivers' first calls are not thread-safe. Never destroyed, because at
  // exit a driver may already be gone.
  static const auto& devices = *new std::vector<Device>(discover());
  return devices;
}

std::size_t find_device(std::string_view spec) {
  // The variable may be set for good, and must not bar what needs one device.
  return spec.empty() ? find_devices(spec).front()
                      : core::select_device(all_traits(), spec, "device");
}

std::vector<std::size_t> find_devices(std::string_view spec) {
  const std::string wanted =
      spec.empty() ? core::environment("GEMMSMITH_DEVICE").value_or("0") : std::string{spec};
  return core::select_devices(all_traits(), hardware_of(all_devices()), wanted,
                              spec.empty() ? "GEMMSMITH_DEVICE" : "device");
}

std::size_t pick_device(std::string_view spec, std::size_t turn) {
  const std::vector<std::size_t> devices =
      spec.empty() && !core::environment("GEMMSMITH_DEVICE")
          ? core::peers_of_first(all_traits(), hardware_of(all_devices()))
          : find_devices(spec);
  return devices[turn % devices.size()];
}

} // namespace gemmsmith::runtime
