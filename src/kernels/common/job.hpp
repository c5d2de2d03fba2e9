// The host's half of job.cl: how the tiles of a launch are shared among work-groups.
#pragma once

#include "kernels/common/prelude.hpp"

namespace gemmsmith::kernels {

/// The two parameters of every family that can cut k.
struct Cuts {
  int slices = 1; ///< the most into which a tile's k is cut
  /// Tiles stay whole in multiples of this, and only those left over are cut. 0 cuts them all.
  int round = 0;

  bool operator==(const Cuts&) const = default;
};

inline constexpr Parameter slices_parameter{
    .name = "slices", .least = 1, .most = 4096, .shapes_program = false};
inline constexpr Parameter round_parameter{
    .name = "round", .least = 0, .most = 1 << 20, .shapes_program = false};

/// Of one launch.
struct Jobs {
  Shape tile; ///< with the steps of k that slices are multiples of
  int vector_numbers = 1;
  bool has_reduction = false;
  Index whole_tiles = 0, cut_tiles = 0;
  Index slices = 1, depth = 0; ///< of each cut tile

  [[nodiscard]] Index groups() const { return whole_tiles + cut_tiles * slices; }
};

/// The sums that its slices leave for the reduction.
inline Index partial_count(const Jobs& jobs) {
  return jobs.cut_tiles * jobs.slices * jobs.tile.m * jobs.tile.n;
}

/// Through the whole batch.
Index tile_count(const Shape& tile, const Problem& problem);

/// `vector_numbers` is the kernel's VECTOR_NUMBERS.
Jobs jobs_for(const Cuts& cuts, const Shape& tile, int vector_numbers, const Problem& problem);
/// The same, for a caller that has counted the tiles.
Jobs jobs_of(Index tiles, const Cuts& cuts, const Shape& tile, int vector_numbers,
             const Problem& problem);

std::optional<std::string> objection(const Cuts& cuts, const Problem& problem);

/// With the scratch and the extras of SLICING_ARGUMENTS, if there is a reduction.
Geometry geometry_of(const Jobs& jobs, const Problem& problem, const DeviceTraits& device);

/// A program whose `multiply` has groups of `threads`, followed by `reduce` if `cuts` needs that.
Program program_of(Prelude prelude, std::string_view source, int threads, const Cuts& cuts,
                   const DeviceTraits& device);

/// As in " k/8", for a family's label.
std::string label_of(const Cuts& cuts);

} // namespace gemmsmith::kernels
