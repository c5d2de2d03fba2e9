#include "core/architecture.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

namespace gemmsmith::core {
namespace {

using enum ArchitectureId;

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off
constexpr std::array<Architecture, 10> architectures{{
  //                               units wave sched  f32  f64 matrix regs local memory cache launch loops
  {cpu,           "cpu",               1,   1,    1,   0,   0,    0,    0,    0,     4,    5,    10,     0},
  {llvmpipe,      "llvmpipe",          1,   8,    1,   8,   4,    0,  256,   32,     4,    4,   100, 65535},
  {generic_gpu,   "generic-gpu",       1,  32,    2,  32,   1,    0,  128,   32,     4,    8,    20,     0},
  {polaris,       "polaris",           1,  64,    4,  64,   4,    0,  256,   64,     5,   10,    10,     0},
  {amd_gcn,       "amd-gcn",           1,  64,    4,  64,   4,    0,  256,   64,     5,   10,    10,     0},
  {amd_rdna,      "amd-rdna",          1,  32,    2,  64,   2,    0,  256,   64,     4,    8,    10,     0},
  {nvidia,        "nvidia",            1,  32,    4, 128,   2,  256,  256,   96,     5,   10,     8,     0},
  {nvidia_volta,  "nvidia-volta",      1,  32,    4,  64,  32, 1024,  256,   96,     7,   14,     8,     0},
  {nvidia_hopper, "nvidia-hopper",     1,  32,    4, 128,  64, 1024,  256,  228,    11,   40,     8,     0},
  {intel_gpu,     "intel-gpu",         8,  16,    8,  64,   2,    0,  224,   64,     6,   12,    20,     0},
}};
// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

static_assert(std::ranges::all_of(architectures, [](const Architecture& row) {
  return &row == &architectures.at(static_cast<std::size_t>(row.id));
}));

} // namespace

std::span<const Architecture> all_architectures() { return architectures; }

const Architecture& architecture(ArchitectureId id) {
  return architectures[static_cast<std::size_t>(id)];
}

ArchitectureId identify_architecture(const DeviceIdentity& identity) {
  // Mesa gives itself as the vendor and names the chip in the device's name; ROCm does the reverse.
  const std::string words = lower_case(identity.name) + ' ' + lower_case(identity.vendor);
  const auto mentions = [&words](std::initializer_list<std::string_view> clues) {
    return std::ranges::any_of(clues, [&](std::string_view clue) { return contains(words, clue); });
  };

  if (mentions({"llvmpipe"})) return llvmpipe;
  if (identity.is_cpu) return cpu;
  if (mentions({"gfx803", "polaris", "ellesmere", "baffin", "lexa", "fiji"})) return polaris;
  if (mentions({"gfx10", "gfx11", "gfx12", "navi", "vangogh", "rembrandt", "raphael", "phoenix"})) {
    return amd_rdna;
  }
  if (mentions({"amd", "advanced micro", "radeon"})) return amd_gcn;
  if (mentions({"nvidia"})) {
    const int capability = identity.nvidia_capability;
    if (capability == 90 || capability == 100) return nvidia_hopper;
    return capability == 60 || capability == 70 || capability == 80 ? nvidia_volta : nvidia;
  }
  return mentions({"intel"}) ? intel_gpu : generic_gpu;
}

} // namespace gemmsmith::core
