// The tiled family's parameters, and which of their combinations can run.
#pragma once

#include "kernels/common/job_time.hpp"
#include "kernels/common/tile_loader.hpp"

namespace gemmsmith::kernels::tiled {

/// Sizes count real numbers, so a line of a complex operand is two.
struct Settings {
  int tile_m, tile_n;     ///< a work-group's part of the result
  int tile_k;             ///< steps of k held in local memory at once
  int wave_m, wave_n;     ///< a wave's part of the tile
  int thread_m, thread_n; ///< a work-item's part of that
  int vector_width;       ///< elements in a read of local memory or a store to the result
  int load_width;         ///< the most elements in a load of A or B, alignment permitting
  int unroll;             ///< steps of k in the inner loop's body
  int stages;             ///< tiles in local memory: 2 spares a barrier
  /// When the next tile's loads start: 0 after this tile is multiplied, 1 before that, 2 before
  /// the barrier too. GCN waits for every load at a barrier, so it wants 1.
  int prefetch;
  /// If not 0, the step of each tile at which the next is written to local memory and the one after
  /// is loaded. This replaces `prefetch` and `unroll`, and needs 2 stages.
  int overlap;
  int read_ahead; ///< 1 reads local memory one step early, for a second set of fragments
  int padding;    ///< vectors added to each transposed row, to spread its stores over the banks
  int band;       ///< rows of tiles that are walked column by column; 1 is row-major order
  int slices = 1, round = 0; ///< as in Cuts
};

// NOLINTBEGIN(modernize-use-designated-initializers)
inline constexpr std::array<Field<Settings>, 18> fields{{
    {{"tile_m", 4, 512}, &Settings::tile_m},
    {{"tile_n", 4, 512}, &Settings::tile_n},
    {{"tile_k", 4, 128}, &Settings::tile_k},
    {{"wave_m", 1, 512}, &Settings::wave_m},
    {{"wave_n", 1, 512}, &Settings::wave_n},
    {{"thread_m", 1, 32}, &Settings::thread_m},
    {{"thread_n", 1, 32}, &Settings::thread_n},
    {{"vector_width", 1, 4}, &Settings::vector_width},
    {{"load_width", 1, 4}, &Settings::load_width},
    {{"unroll", 1, 128}, &Settings::unroll},
    {{"stages", 1, 2}, &Settings::stages},
    {{"prefetch", 0, 2}, &Settings::prefetch},
    {{"overlap", 0, 127}, &Settings::overlap},
    {{"read_ahead", 0, 1}, &Settings::read_ahead},
    {{"padding", 0, 4}, &Settings::padding},
    {{"band", 1, 32}, &Settings::band},
    {slices_parameter, &Settings::slices},
    {round_parameter, &Settings::round},
}};
// NOLINTEND(modernize-use-designated-initializers)

constexpr int threads(const Settings& s) { return s.tile_m / s.thread_m * (s.tile_n / s.thread_n); }

/// In real numbers, with both operands padded, which is the most that any problem needs.
constexpr Index stages_size(const Settings& s) {
  return Index{s.stages} * s.tile_k * (s.tile_m + s.tile_n + 2 * s.padding * s.vector_width);
}

/// Of one row of sums from each work-item.
constexpr Index row_size(const Settings& s) { return Index{threads(s)} * s.thread_n; }

constexpr Index local_bytes(const Settings& s, Type type) {
  return std::max(stages_size(s), row_size(s)) * core::size_of(type);
}

/// The rows of each work-item that pass through the stages' memory at once; see store.cl.
constexpr int pass_rows(const Settings& s, const Problem& problem) {
  const int own = s.thread_m / core::parts_of(problem.types.operand);
  int rows = own;
  while (rows > 1 && (own % rows != 0 || rows * row_size(s) > stages_size(s))) --rows;
  return rows;
}

constexpr Cuts cuts_of(const Settings& s) { return {.slices = s.slices, .round = s.round}; }

/// In the problem's own elements.
constexpr Shape tile_of(const Settings& s, const Problem& problem) {
  const int parts = core::parts_of(problem.types.operand);
  return {.m = s.tile_m / parts, .n = s.tile_n / parts, .k = s.tile_k};
}

inline Jobs jobs_for(const Settings& s, const Problem& problem) {
  return kernels::jobs_for(cuts_of(s), tile_of(s, problem),
                           s.vector_width / core::parts_of(problem.types.operand), problem);
}

/// As Family::tidied.
Settings tidied(Settings settings, const DeviceTraits& device);

struct Layouts {
  TileLayout a, b;
};

/// Nothing if the work-items cannot share a tile evenly.
std::optional<Layouts> lay_out(const Settings& settings, const Problem& problem);

std::optional<std::string> objection(const Settings& settings, const Problem& problem,
                                     const DeviceTraits& device);

} // namespace gemmsmith::kernels::tiled
