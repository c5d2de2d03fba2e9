#include "kernels/common/job.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::kernels {
namespace {

using core::ceil_div;

/// A work-item of the reduction has this many loads in flight.
constexpr int reduce_loads = 8;
constexpr int most_reduce_threads = 256, most_ways = 32;

/// With these the bytes of all partial sums can still be counted.
constexpr Index most_cut_elements = Index{1} << 28;

int reduce_threads(const DeviceTraits& device) {
  return group_size_up_to(most_reduce_threads, device);
}

/// Enough that each work-item loads its slices at once.
Index ways_for(const Jobs& jobs, const DeviceTraits& device) {
  const auto wanted =
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(jobs.slices, reduce_loads)));
  return std::min<Index>({static_cast<Index>(wanted), most_ways, reduce_threads(device)});
}

Index reduce_groups(const Jobs& jobs, const DeviceTraits& device) {
  const Index vectors = jobs.cut_tiles * jobs.tile.m * jobs.tile.n / jobs.vector_numbers;
  return std::max<Index>(ceil_div(vectors * ways_for(jobs, device), reduce_threads(device)), 1);
}

} // namespace

Index tile_count(const Shape& tile, const Problem& problem) {
  // More than any launch can take, and few enough to compute with.
  constexpr Index too_many = Index{1} << 36;
  const Index each = core::checked_multiply_add(ceil_div(problem.shape.m, tile.m),
                                                ceil_div(problem.shape.n, tile.n))
                         .value_or(too_many);
  return problem.batch.count == 1 ? each : std::min(each, too_many) * problem.batch.count;
}

Jobs jobs_of(Index tiles, const Cuts& cuts, const Shape& tile, int vector_numbers,
             const Problem& problem) {
  const Index k = std::max<Index>(problem.shape.k, 1);
  const Index depth = core::round_up(ceil_div(k, cuts.slices), tile.k);
  const Index left_over = cuts.round == 0 ? tiles : tiles % cuts.round;
  const Index cut = cuts.slices == 1 ? 0 : left_over;
  return {.tile = tile,
          .vector_numbers = vector_numbers,
          .has_reduction = cuts.slices > 1,
          .whole_tiles = tiles - cut,
          .cut_tiles = cut,
          .slices = ceil_div(k, depth),
          .depth = depth};
}

Jobs jobs_for(const Cuts& cuts, const Shape& tile, int vector_numbers, const Problem& problem) {
  return jobs_of(tile_count(tile, problem), cuts, tile, vector_numbers, problem);
}

std::optional<std::string> objection(const Cuts& cuts, const Problem& problem) {
  if (problem.shape.k == 0) return "it needs k of at least 1";
  if (cuts.slices == 1) return std::nullopt;
  if (cuts.round == 0 && tile_count({.m = 1, .n = 1}, problem) > most_cut_elements) {
    return "the result is too large to cut all of its k";
  }
  if (problem.batch.kind == core::Batch::Kind::varied) return "it cannot cut a k that varies";
  return std::nullopt;
}

Geometry geometry_of(const Jobs& jobs, const Problem& problem, const DeviceTraits& device) {
  if (!jobs.has_reduction) return {.groups = {jobs.groups()}};
  return {.groups = {jobs.groups(), reduce_groups(jobs, device)},
          // Never none, since the kernel has an argument for it.
          .scratch_bytes =
              std::max<Index>(partial_count(jobs) * core::size_of(core::total_type(problem.types)),
                              core::widest_load_bytes),
          .extras = {{static_cast<int>(jobs.whole_tiles), static_cast<int>(jobs.cut_tiles),
                      static_cast<int>(jobs.depth), static_cast<int>(ways_for(jobs, device))}},
          // Whole tiles do not wait for the reduction.
          .writers = jobs.whole_tiles > 0 ? 2U : 1U};
}

Program program_of(Prelude prelude, std::string_view source, int threads, const Cuts& cuts,
                   const DeviceTraits& device) {
  prelude.define("SLICED", int{cuts.slices > 1});
  prelude.define("CUTS_ALL", int{cuts.slices > 1 && cuts.round == 0});
  prelude.define("REDUCE_THREADS", reduce_threads(device));
  prelude.define("REDUCE_LOADS", reduce_loads);
  Program program{.source = prelude.before(source),
                  .entries = {{.name = "multiply", .group_size = threads}}};
  if (cuts.slices > 1) {
    program.entries.push_back({.name = "reduce", .group_size = reduce_threads(device)});
  }
  return program;
}

std::string label_of(const Cuts& cuts) {
  if (cuts.slices == 1) return "";
  return fmt::format(" {}k/{}", cuts.round > 0 ? "last " : "", cuts.slices);
}

} // namespace gemmsmith::kernels
