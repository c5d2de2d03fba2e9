#include "core/device_selection.hpp"

#include "support/helpers.hpp"
#include "support/traits.hpp"

namespace gemmsmith::test {
namespace {

std::size_t select(std::string_view spec) {
  return core::select_device(std::vector{h100(), rx580(), cpu_with_vectors_of(8), rx580()}, spec,
                             "--device");
}

TEST(DeviceSelection, TakesAnIndexAKindOrPartOfAName) {
  EXPECT_EQ(select("2"), 2U);
  EXPECT_EQ(select("GPU"), 0U);
  EXPECT_EQ(select("cpu"), 2U);
  EXPECT_EQ(select("gpu:2"), 3U);
  EXPECT_EQ(select("rx 580"), 1U);
  EXPECT_EQ(select("radeon:1"), 3U);
}

TEST(DeviceSelection, MissListsTheDevices) {
  for (const char* spec : {"4", "cpu:1", "gpu:x", "arc"}) {
    EXPECT_THAT(error_of([&] { select(spec); }),
                AllOf(HasSubstr(spec), HasSubstr("1  Radeon RX 580")));
  }
  EXPECT_THAT(error_of([] { select("0,1"); }), HasSubstr("one device"));
  EXPECT_THAT(error_of([] { core::select_device({}, "0", "x"); }, Status::no_device),
              HasSubstr("pocl-opencl-icd"));
}

TEST(DeviceSelection, PrefersAGpuThenARealCpu) {
  EXPECT_GT(core::desirability(h100()), core::desirability(rx580()));
  EXPECT_GT(core::desirability(uhd630()), core::desirability(cpu_with_vectors_of(16)));
  EXPECT_GT(core::desirability(cpu_with_vectors_of(1)), core::desirability(llvmpipe()));
}

TEST(Architecture, IsToldFromEachDriversWayOfNamingTheChip) {
  using enum core::ArchitectureId;
  const auto of = [](const char* name, const char* vendor, int capability = 0) {
    return core::identify_architecture(
        {.name = name, .vendor = vendor, .nvidia_capability = capability});
  };
  EXPECT_EQ(of("AMD Radeon RX 580 Series (radeonsi, polaris10, LLVM 15.0.6, DRM 3.49)", "AMD"),
            polaris);
  EXPECT_EQ(of("gfx803", "Advanced Micro Devices, Inc."), polaris);
  EXPECT_EQ(of("Ellesmere", "Advanced Micro Devices, Inc."), polaris);
  EXPECT_EQ(of("gfx906:sramecc+:xnack-", "Advanced Micro Devices, Inc."), amd_gcn);
  EXPECT_EQ(of("AMD Radeon RX 6800 (navi21, LLVM 15.0.6)", "AMD"), amd_rdna);
  EXPECT_EQ(of("NVIDIA H100 80GB HBM3", "NVIDIA Corporation", 90), nvidia_hopper);
  EXPECT_EQ(of("GeForce GTX 1080", "NVIDIA Corporation", 61), nvidia);
  EXPECT_EQ(of("Intel(R) UHD Graphics 630", "Intel(R) Corporation"), intel_gpu);
  EXPECT_EQ(of("Mali-G52", "ARM"), generic_gpu);
  EXPECT_EQ(core::identify_architecture(
                {.name = "AMD Ryzen 7 with Radeon Graphics", .vendor = "", .is_cpu = true}),
            cpu);
}

} // namespace
} // namespace gemmsmith::test
