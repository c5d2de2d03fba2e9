#pragma once

#include "core/architecture.hpp"
#include "core/arithmetic.hpp"
#include "core/features.hpp"
#include "core/types.hpp"

#include <algorithm>
#include <string>

namespace gemmsmith::core {

/// A plain description of a device. Plans are made from it alone, so the device need not exist.
struct DeviceTraits {
  std::string name, vendor, version, driver;
  std::string platform, platform_version;
  ArchitectureId architecture = ArchitectureId::generic_gpu;
  bool is_cpu = false;

  int compute_units = 1;
  int clock_mhz = 1000;
  int f32_vector_width = 1;
  int max_group_size = 1;
  Index local_bytes = 0; ///< per work-group
  Index global_bytes = 0;
  Index max_allocation_bytes = 0;

  bool has_f64 = false;
  bool has_f32_denormals = false;
  bool shares_host_memory = false;

  Features features;      ///< that it should have, and that nobody has turned off
  int matrix_version = 0; ///< orders a vendor's matrix units: NVIDIA's compute capability, as 90
};

inline bool supports(const DeviceTraits& device, Type type) {
  return component_of(type) != Type::f64 || device.has_f64;
}

/// Whether the driver is NVIDIA's own, whose compiler takes inline PTX.
inline bool accepts_ptx(const DeviceTraits& device) {
  return device.platform.starts_with("NVIDIA");
}

/// Whether vload_half and vstore_half are fit to use. A CPU's are calls that do not vectorise, and
/// Clover on llvmpipe crashes on them.
inline bool has_half_builtins(const DeviceTraits& device) {
  return device.architecture != ArchitectureId::cpu &&
         (device.architecture != ArchitectureId::llvmpipe || device.platform != "Clover");
}

/// The elements of `type` in one of the device's vector registers.
inline int vector_width(const DeviceTraits& device, Type type) {
  return std::max(device.f32_vector_width * size_of(Type::f32) / size_of(type), 1);
}

inline int core_count(const DeviceTraits& device) {
  return std::max(device.compute_units / architecture(device.architecture).units_per_core, 1);
}

/// For sums of `type`, without matrix units.
inline double peak_flops(const DeviceTraits& device, Type type) {
  const Architecture& row = architecture(device.architecture);
  const int listed = type == Type::f32 ? row.f32_lanes : row.f64_lanes;
  const int lanes = listed > 0 ? listed : 2 * vector_width(device, type);
  return 2e6 * lanes * core_count(device) * device.clock_mhz;
}

/// In bytes a second.
inline double memory_bandwidth(const DeviceTraits& device) {
  return 1e6 * architecture(device.architecture).memory_bytes * core_count(device) *
         device.clock_mhz;
}

inline double cache_bandwidth(const DeviceTraits& device) {
  return 1e6 * architecture(device.architecture).cache_bytes * core_count(device) *
         device.clock_mhz;
}

inline double launch_seconds(const DeviceTraits& device) {
  return 1e-6 * architecture(device.architecture).launch_microseconds;
}

/// What each further launch of a call adds, since the device overlaps part of their cost.
inline double chained_launch_seconds(const DeviceTraits& device) {
  return launch_seconds(device) / 2;
}

/// For a work-group that may go past what the driver reports. The system keeps 1 KiB of a core's.
inline Index most_local_bytes(const DeviceTraits& device) {
  if (!device.features.contains(Feature::large_local)) return device.local_bytes;
  return std::max(device.local_bytes, Index{architecture(device.architecture).local_kib - 1} << 10);
}

} // namespace gemmsmith::core
