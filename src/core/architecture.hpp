// What OpenCL does not report about a kind of device: one row of a table for each.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gemmsmith::core {

enum class ArchitectureId : std::uint8_t {
  cpu,
  llvmpipe, ///< Mesa's software GPU: a CPU that runs work-items in vector lanes
  generic_gpu,
  polaris,
  amd_gcn,
  amd_rdna,
  nvidia,
  nvidia_volta, ///< and the other data-centre chips with 64 lanes: P100, A100
  nvidia_hopper,
  intel_gpu,
};

/// A core is the hardware that one work-group runs on: a compute unit, multiprocessor or subslice.
/// The figures steer the choice of a plan and bound its launches, so rough ones serve.
struct Architecture {
  ArchitectureId id;
  std::string_view name;
  int units_per_core;       ///< OpenCL compute units
  int wave_width;           ///< work-items that issue together
  int schedulers;           ///< waves that a core needs to use all its lanes
  int f32_lanes, f64_lanes; ///< multiply-adds per core and cycle; 0: two vectors' worth
  int matrix_lanes;         ///< the same for f16 on matrix units, as single waves reach them
  int register_kib;         ///< per core
  int local_kib;            ///< per core
  int memory_bytes;         ///< per core and cycle
  int cache_bytes;          ///< the same for rows that are gathered again and again
  int launch_microseconds;  ///< between queued launches
  int loop_limit;           ///< iterations after which a work-item's loops silently end; 0: none
};

std::span<const Architecture> all_architectures();

const Architecture& architecture(ArchitectureId id);

/// What a driver says of a device.
struct DeviceIdentity {
  std::string_view name, vendor;
  bool is_cpu = false;
  int nvidia_capability = 0; ///< 90 for compute capability 9.0
};

ArchitectureId identify_architecture(const DeviceIdentity& identity);

} // namespace gemmsmith::core
