#include "kernels/mma/config.hpp"

#include "kernels/common/packing.hpp"

#include <bit>

namespace gemmsmith::kernels::mma {
namespace {

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off

// Measured on an H200. All but one fit the 48 KiB that every driver grants. Columns:
//     tile          wave  stages ahead band instruction emulated
constexpr std::array<Settings, 4> for_16_bits{{
  {128, 128, 32,   64, 64,     3,    1,   8,   16, 0},
  { 64, 128, 32,   32, 64,     4,    1,   8,   16, 0},
  { 64,  64, 64,   32, 32,     3,    1,   8,   16, 0},
  { 32,  32, 64,   16, 32,     4,    1,   8,   16, 0},
}};
constexpr std::array<Settings, 2> for_split{{
  {128, 128, 32,   64, 64,     3,    0,   8,   16, 0},
  { 64,  64, 64,   32, 32,     3,    1,   8,   16, 0},
}};
constexpr std::array<Settings, 3> for_tf32{{
  {128, 128, 16,   64, 32,     3,    1,   8,   16, 0},
  { 64,  64, 32,   32, 32,     3,    1,   8,   16, 0},
  { 32,  32, 32,   16, 32,     4,    1,   8,   16, 0},
}};
constexpr std::array<Settings, 4> for_f64{{
  {128, 128, 16,   64, 32,     3,    1,   8,   16, 0},
  {128, 128,  8,   64, 32,     3,    1,   8,   16, 0},
  { 64,  64, 16,   32, 32,     3,    1,   8,   16, 0},
  { 32,  32, 16,   16, 32,     4,    1,   8,   16, 0},
}};
constexpr Settings for_emulation
  { 32,  64, 32,   32, 32,     2,    0,   2,   16, 1};

// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

std::span<const Settings> ladder_for(Precision precision) {
  switch (precision) {
    case Precision::split_f16: return for_split;
    case Precision::tf32: return for_tf32;
    case Precision::f64: return for_f64;
    default: return for_16_bits;
  }
}

std::optional<std::string> inconsistency(const Settings& s, const Problem& problem, int step) {
  for (const int size : {s.tile_m, s.tile_n, s.tile_k, s.wave_m, s.wave_n}) {
    if (!std::has_single_bit(static_cast<unsigned>(size))) {
      return "the sizes of its tile and of a wave's part must be powers of two";
    }
  }
  if (s.wave_m > s.tile_m || s.wave_n > s.tile_n) return "a wave's part must fit in the tile";
  if (s.tile_k % (step * (1 + s.read_ahead)) != 0) {
    return fmt::format("tile_k must be a multiple of {}", step * (1 + s.read_ahead));
  }
  const int parts = core::parts_of(problem.types.operand), depth = s.tile_k / parts;
  const auto shares_evenly = [&](const Source& source, int lines) {
    const int width = source.is_aligned ? core::widest_load_bytes / slot_bytes(problem) : 1;
    return (source.k_contiguous ? depth : lines) / width <= threads(s) &&
           lines * depth / width >= threads(s);
  };
  const auto [a, b] = sources_of(problem);
  if (shares_evenly(a, s.tile_m) && shares_evenly(b, s.tile_n / parts)) return std::nullopt;
  return fmt::format("{} work-items cannot share the copying of its tiles evenly", threads(s));
}

} // namespace

int part_bytes(const Problem& problem) {
  return slot_bytes(problem) / core::parts_of(problem.types.operand);
}

Index local_bytes(const Settings& s, const Problem& problem) {
  const int votes = s.emulated * threads(s) * 4;
  return Index{s.stages} * (s.tile_m + tile_of(s, problem).n) * s.tile_k * part_bytes(problem) +
         votes;
}

const MatrixInstruction* instruction_for(const Settings& s, const Problem& problem,
                                         const DeviceTraits& device) {
  const MatrixInstruction* found =
      find_instruction(core::Feature::mma, slot_precision(problem), s.instruction_m, 8);
  return found != nullptr && (s.emulated == 1 || has(device, *found)) ? found : nullptr;
}

std::optional<std::string> objection(const Settings& s, const Problem& problem,
                                     const DeviceTraits& device) {
  if (auto reason = matrix_objection(problem)) return reason;
  if (auto reason = kernels::objection(cuts_of(s), problem)) return reason;
  if (s.slices > 1 && matrix_precision(problem) == Precision::split_f16) {
    return "it cannot cut the k of split operands";
  }
  const MatrixInstruction* instruction = instruction_for(s, problem, device);
  if (instruction == nullptr) {
    return fmt::format("the device has no mma instruction of {} rows for {}", s.instruction_m,
                       core::name_of(slot_precision(problem)));
  }
  if (s.emulated == 1 && device.architecture == core::ArchitectureId::llvmpipe) {
    return "llvmpipe would take many minutes over the emulation";
  }
  const int parts = matrix_precision(problem) == Precision::split_f16 ? 2 : 1;
  if (auto reason = inconsistency(s, problem, parts * instruction->k)) return reason;
  return resource_objection(threads(s), local_bytes(s, problem), core::most_local_bytes(device),
                            device);
}

Settings emulated_settings(const Problem& problem) {
  Settings s = for_emulation;
  s.tile_k = s.tile_k * 2 / part_bytes(problem);
  return s;
}

std::vector<Settings> default_settings(const Problem& problem, const DeviceTraits& device) {
  // Most chips with few f64 lanes run f64 instructions on those same lanes.
  const Precision precision = matrix_precision(problem);
  const core::Architecture& architecture = core::architecture(device.architecture);
  if (precision == Precision::f64 && architecture.f64_lanes < wave_width) return {};

  std::vector<Settings> found;
  for (Settings s : ladder_for(precision)) {
    if (instruction_for(s, problem, device) == nullptr) s.instruction_m = 8;
    if (instruction_for(s, problem, device) != nullptr) found.push_back(s);
  }
  return found;
}

} // namespace gemmsmith::kernels::mma
