#include "support/traits.hpp"

#include "core/targets.hpp"

namespace gemmsmith::test {
namespace {

using core::ArchitectureId;
using core::DeviceTraits;

DeviceTraits device(const char* name, ArchitectureId architecture, int units, int clock_mhz,
                    int group_size, core::Index local_kib) {
  DeviceTraits traits;
  traits.name = name;
  traits.architecture = architecture;
  traits.is_cpu = architecture == ArchitectureId::cpu || architecture == ArchitectureId::llvmpipe;
  traits.compute_units = units;
  traits.clock_mhz = clock_mhz;
  traits.max_group_size = group_size;
  traits.local_bytes = local_kib << 10;
  traits.global_bytes = core::Index{8} << 30;
  traits.max_allocation_bytes = core::Index{2} << 30;
  traits.has_f64 = true;
  return traits;
}

DeviceTraits nvidia(const char* name, ArchitectureId architecture, int units, int clock_mhz,
                    int capability) {
  DeviceTraits traits = device(name, architecture, units, clock_mhz, 1024, 48);
  traits.platform = "NVIDIA CUDA";
  traits.features = core::nvidia_features(capability);
  traits.matrix_version = capability;
  return traits;
}

} // namespace

DeviceTraits rx580() { return core::target_device("gfx803"); }
DeviceTraits rx6800() { return core::target_device("gfx1030"); }
DeviceTraits h100() { return nvidia("H100", ArchitectureId::nvidia_hopper, 132, 1980, 90); }
DeviceTraits a100() { return nvidia("A100", ArchitectureId::nvidia_volta, 108, 1410, 80); }
DeviceTraits rtx3090() { return nvidia("RTX 3090", ArchitectureId::nvidia, 82, 1695, 86); }
DeviceTraits uhd630() { return device("UHD 630", ArchitectureId::intel_gpu, 24, 1150, 256, 64); }
DeviceTraits tiny_gpu() { return device("tiny", ArchitectureId::nvidia, 1, 500, 32, 4); }
DeviceTraits llvmpipe() { return device("llvmpipe", ArchitectureId::llvmpipe, 8, 300, 1024, 32); }

DeviceTraits cpu_with_vectors_of(int f32_width) {
  DeviceTraits traits = device("some CPU", ArchitectureId::cpu, 16, 3000, 4096, 512);
  traits.f32_vector_width = f32_width;
  return traits;
}

std::vector<DeviceTraits> all_described_devices() {
  return {rx580(),
          rx6800(),
          h100(),
          a100(),
          uhd630(),
          tiny_gpu(),
          llvmpipe(),
          cpu_with_vectors_of(4),
          cpu_with_vectors_of(16)};
}

} // namespace gemmsmith::test
