// The mma family's parameters, and which of their combinations can run.
#pragma once

#include "kernels/common/job_time.hpp"
#include "kernels/common/matrix_instruction.hpp"

namespace gemmsmith::kernels::mma {

/// Sizes count real numbers: a complex element is two steps of k, and two columns.
struct Settings {
  int tile_m, tile_n; ///< a work-group's part of the result
  int tile_k;         ///< slots of each line in a stage; a split operand has two for each step of k
  int wave_m, wave_n; ///< a wave's part of the tile
  int stages;         ///< tiles in local memory
  int read_ahead;     ///< 1 reads local memory one step early, for a second set of fragments
  int band;           ///< rows of tiles that are walked column by column
  int instruction_m;  ///< chooses among the instructions for a type
  int emulated;       ///< 1 does the instruction's work in portable code
  int slices = 1, round = 0; ///< as in Cuts
};

// NOLINTBEGIN(modernize-use-designated-initializers)
inline constexpr std::array<Field<Settings>, 12> fields{{
    {{"tile_m", 16, 256}, &Settings::tile_m},
    {{"tile_n", 32, 256}, &Settings::tile_n},
    {{"tile_k", 8, 128}, &Settings::tile_k},
    {{"wave_m", 16, 64}, &Settings::wave_m},
    {{"wave_n", 32, 64}, &Settings::wave_n},
    {{"stages", 2, 8}, &Settings::stages},
    {{"read_ahead", 0, 1}, &Settings::read_ahead},
    {{"band", 1, 32}, &Settings::band},
    {{"instruction_m", 8, 16}, &Settings::instruction_m},
    {{"emulated", 0, 1}, &Settings::emulated},
    {slices_parameter, &Settings::slices},
    {round_parameter, &Settings::round},
}};
// NOLINTEND(modernize-use-designated-initializers)

inline constexpr int wave_width = 32;

constexpr int threads(const Settings& s) {
  return s.tile_m / s.wave_m * (s.tile_n / s.wave_n) * wave_width;
}

constexpr Cuts cuts_of(const Settings& s) { return {.slices = s.slices, .round = s.round}; }

/// In the problem's own elements, with the least k that the family may be cut at.
constexpr Shape tile_of(const Settings& s, const Problem& problem) {
  return {.m = s.tile_m,
          .n = s.tile_n / core::parts_of(problem.types.operand),
          .k = std::max(s.tile_k, core::packed_step)};
}

/// A lane holds its sums in pairs.
inline Jobs jobs_for(const Settings& s, const Problem& problem) {
  return kernels::jobs_for(cuts_of(s), tile_of(s, problem),
                           2 / core::parts_of(problem.types.operand), problem);
}

/// Of each real number in a slot.
int part_bytes(const Problem& problem);

Index local_bytes(const Settings& settings, const Problem& problem);

/// The one that it issues or emulates; null if the device has none.
const MatrixInstruction* instruction_for(const Settings& settings, const Problem& problem,
                                         const DeviceTraits& device);

std::optional<std::string> objection(const Settings& settings, const Problem& problem,
                                     const DeviceTraits& device);

/// Large to small; none without matrix units.
std::vector<Settings> default_settings(const Problem& problem, const DeviceTraits& device);

Settings emulated_settings(const Problem& problem);

} // namespace gemmsmith::kernels::mma
