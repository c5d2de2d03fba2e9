#include "core/device_selection.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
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

using core::DeviceTraits;
using Indices = std::vector<std::size_t>;

enum Platform : std::uint8_t { rusticl, clover, rocm, pocl, vendor };

/// Entries as drivers list them, best first.
class Machine {
 public:
  Machine& gpu(const char* name, int units, const core::Whereabouts& where) {
    DeviceTraits device;
    device.name = name;
    device.compute_units = units;
    device.architecture = core::identify_architecture({.name = name, .vendor = ""});
    return add(device, where);
  }

  Machine& add(const DeviceTraits& device, const core::Whereabouts& where) {
    devices_.push_back(device);
    whereabouts_.push_back(where);
    return *this;
  }

  [[nodiscard]] Indices select(std::string_view spec) const {
    return core::select_devices(devices_, core::match_hardware(devices_, whereabouts_), spec,
                                "--device");
  }

  [[nodiscard]] Indices peers() const {
    return core::peers_of_first(devices_, core::match_hardware(devices_, whereabouts_));
  }

 private:
  std::vector<DeviceTraits> devices_;
  std::vector<core::Whereabouts> whereabouts_;
};

constexpr const char* mesa_580 = "AMD Radeon RX 580 Series (polaris10, LLVM 15.0.6, DRM 3.40, 1.2)";

Machine three_devices() {
  return Machine{}
      .add(h100(), {.platform = vendor})
      .gpu(mesa_580, 36, {.platform = rusticl})
      .add(cpu_with_vectors_of(8), {.platform = pocl});
}

TEST(DeviceList, KeepsItsOrderAndCountsRepeatsOnce) {
  EXPECT_EQ(three_devices().select("cpu"), Indices{2});
  EXPECT_EQ(three_devices().select("cpu, 0 ,RX 580,h100,2"), (Indices{2, 0, 1}));
  EXPECT_EQ(three_devices().select(" All "), (Indices{0, 1, 2}));
}

TEST(DeviceList, IsNotCutAtACommaInAName) {
  EXPECT_EQ(three_devices().select(mesa_580), Indices{1});
  EXPECT_EQ(three_devices().select(fmt::format("cpu,{},0", mesa_580)), (Indices{2, 1, 0}));
  EXPECT_EQ(three_devices().select("0, 1"), (Indices{0, 1}));
}

TEST(DeviceList, ErrorNamesTheBadItem) {
  const auto error = [](const char* spec) {
    return error_of([&] { std::ignore = three_devices().select(spec); });
  };
  for (const char* spec : {"0,", ",0", "0, ,1", ",", "polaris10,"}) {
    EXPECT_THAT(error(spec), HasSubstr("an empty item")) << spec;
  }
  EXPECT_THAT(error("0,Arc,1"), AllOf(HasSubstr("--device lists 'Arc'"), HasSubstr("0  H100")));
  EXPECT_THAT(error("1,all"), HasSubstr("'all' must stand alone"));
}

TEST(SameHardware, PciAddressOutweighsNameAndUuid) {
  const Machine machine =
      Machine{}
          .gpu("gfx803", 36, {.platform = rocm, .pci = {.bus = 3}, .uuid = {1}})
          .gpu(mesa_580, 36, {.platform = rusticl, .pci = {.domain = 0, .bus = 4}, .uuid = {1}})
          .gpu(mesa_580, 36, {.platform = rusticl, .pci = {.domain = 1, .bus = 3}, .uuid = {2}})
          .gpu(mesa_580, 36, {.platform = vendor, .pci = {.domain = 2, .bus = 4}});
  EXPECT_EQ(machine.select("all"), (Indices{0, 1, 3}));
}

TEST(SameHardware, UuidServesWithoutAnAddressUnlessItIsZero) {
  const Machine machine = Machine{}
                              .gpu("NVIDIA GeForce GTX 1080", 20, {.platform = vendor, .uuid = {7}})
                              .gpu("NV134", 20, {.platform = rusticl, .uuid = {7}})
                              .gpu("NV117", 5, {.platform = rusticl, .pci = {.domain = 0}})
                              .gpu("Mali-G52", 2, {.platform = clover, .pci = {.domain = 0}});
  EXPECT_EQ(machine.select("all"), (Indices{0, 2, 3}));
}

TEST(SameHardware, CardsOfOneModelPairOffAcrossDrivers) {
  Machine machine;
  machine.gpu(mesa_580, 36, {.platform = clover}).gpu(mesa_580, 36, {.platform = clover});
  EXPECT_EQ(machine.select("all"), (Indices{0, 1}));
  machine.gpu("Ellesmere", 36, {.platform = vendor}).gpu("Ellesmere", 36, {.platform = vendor});
  for (const std::uint32_t bus : {1U, 2U, 3U}) {
    machine.gpu("gfx803", 36, {.platform = rocm, .pci = {.bus = bus}});
  }
  EXPECT_EQ(machine.select("all"), (Indices{0, 1, 6}));
}

TEST(SameHardware, ModelsAreToldApartWhateverDriversCallThem) {
  const auto count = [](const char* mesa, int mesa_units, const char* other, int other_units) {
    return Machine{}
        .gpu(mesa, mesa_units, {.platform = rusticl})
        .gpu(other, other_units, {.platform = vendor})
        .select("all")
        .size();
  };
  EXPECT_EQ(count(mesa_580, 36, "gfx803", 16), 2U); // an RX 560
  EXPECT_EQ(count(mesa_580, 36, "gfx1031", 18), 2U);
  EXPECT_EQ(count("AMD Radeon RX 6800 (radeonsi, navi21)", 60, "gfx1030", 30), 1U);
  const char* const uhd = "Mesa Intel(R) UHD Graphics 630 (CFL GT2)";
  EXPECT_EQ(count(uhd, 3, "Intel(R) UHD Graphics 630 [0x3e92]", 24), 1U);
  EXPECT_EQ(count(uhd, 3, "Intel(R) Arc(TM) A380 Graphics", 128), 2U);
}

TEST(SameHardware, AGuessDoesNotTakeThePartnerOfAProof) {
  const Machine machine = Machine{}
                              .gpu(mesa_580, 36, {.platform = rusticl})
                              .gpu(mesa_580, 36, {.platform = rusticl, .uuid = {5}})
                              .gpu("gfx803", 36, {.platform = rocm, .uuid = {5}});
  EXPECT_EQ(machine.select("0,2"), (Indices{0, 2}));
  EXPECT_EQ(machine.select("1,2"), Indices{1});
}

TEST(SameHardware, ProcessorBelongsToItsBestDriverUnlessAListSaysOtherwise) {
  const Machine machine = Machine{}
                              .add(cpu_with_vectors_of(8), {.platform = pocl})
                              .add(cpu_with_vectors_of(8), {.platform = pocl})
                              .add(llvmpipe(), {.platform = rusticl})
                              .add(llvmpipe(), {.platform = clover});
  EXPECT_EQ(machine.select("all"), (Indices{0, 1}));
  EXPECT_EQ(machine.select("3,2,0"), (Indices{3, 2, 0}));
}

TEST(SameHardware, RanksShareTheCardsAndLeaveLesserDevicesIdle) {
  DeviceTraits integrated = uhd630();
  integrated.shares_host_memory = true;
  EXPECT_EQ(three_devices()
                .gpu(mesa_580, 36, {.platform = clover})
                .add(integrated, {.platform = rocm})
                .peers(),
            (Indices{0, 1}));
}

TEST(SameHardware, ListLosesACardThatItProvablyHasWithAWarning) {
  const Machine machine = Machine{}
                              .gpu(mesa_580, 36, {.platform = rusticl, .pci = {.bus = 3}})
                              .gpu(mesa_580, 36, {.platform = clover})
                              .gpu("gfx803", 36, {.platform = rocm, .pci = {.bus = 3}});
  std::string log;
  core::set_log_handler([](gemmsmith_log_level, const char* message,
                           void* user) { *static_cast<std::string*>(user) += message; },
                        &log);
  EXPECT_EQ(machine.select("2,1,0,2"), (Indices{2, 1}));
  core::set_log_handler(nullptr, nullptr);
  EXPECT_EQ(log, "leaving out device 0, which is the same card as device 2");
  EXPECT_EQ(machine.select("all"), Indices{0});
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
