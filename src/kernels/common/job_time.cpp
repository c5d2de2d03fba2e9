#include "kernels/common/job_time.hpp"

#include "kernels/common/traffic.hpp"

#include <algorithm>

namespace gemmsmith::kernels {
namespace {

using core::ceil_div;

/// Cutting takes scratch and another program, so it must promise at most this share of the time.
constexpr double worth_cutting = 0.97;

/// Of the registers that a work-item needs for addresses and counts.
constexpr Index bookkeeping_bytes = 96;
/// The same with room for the compiler's whims, where a spill is at stake.
constexpr Index spare_bytes = 160;
constexpr Index most_resident = 32;

/// Fitted to an H100.
constexpr double cycles_to_reduce = 6500;

/// For each round, from the fewest slices to the most or until `visit` returns false.
void visit_even_cuts(const Shape& tile, Index resident, const Problem& problem,
                     const DeviceTraits& device, const auto& visit) {
  const Index tiles = tile_count(tile, problem), cores = core::core_count(device);
  const Index most_slices =
      std::min<Index>(ceil_div(problem.shape.k, tile.k), slices_parameter.most);
  for (const Index round : {Index{0}, cores * resident}) {
    const Index cut = round == 0 ? tiles : tiles % round;
    if (cut == 0 || (round > 0 && cut == tiles) || round > round_parameter.most) continue;
    if (objection({.slices = 2, .round = static_cast<int>(round)}, problem)) continue;
    // The counts worth trying are the largest that give each core no more than so many groups.
    Cuts cuts{.slices = 1, .round = static_cast<int>(round)};
    while (cuts.slices < most_slices) {
      const Index each = ceil_div((cuts.slices + 1) * cut, cores);
      if (each > 2 * resident) break;
      cuts.slices = static_cast<int>(std::min(each * cores / cut, most_slices));
      if (!visit(cuts)) break;
    }
  }
}

} // namespace

Pace pace_of(Index resident, const Problem& problem, const DeviceTraits& device) {
  return {.cores = core::core_count(device),
          .resident = resident,
          .k = problem.shape.k,
          .cycle = 1e-6 / device.clock_mhz,
          .launch = core::launch_seconds(device),
          .memory = exposed_share_of_memory * memory_seconds(problem, device),
          .seconds_per_partial =
              core::size_of(core::total_type(problem.types)) / core::memory_bandwidth(device)};
}

double launched_seconds(double cycles, const Jobs& jobs, const Pace& pace) {
  const double first = overlapped(cycles * pace.cycle, pace.memory);
  if (!jobs.has_reduction) return queued_seconds(first, 1, pace.launch);
  const double second = cycles_to_reduce * pace.cycle +
                        static_cast<double>(partial_count(jobs)) * pace.seconds_per_partial;
  return queued_seconds(first + second, 2, pace.launch);
}

Estimate with_reduction(Estimate multiply, const Jobs& jobs) {
  multiply.work_items = std::max(multiply.work_items, static_cast<double>(partial_count(jobs)));
  multiply.loop_iterations =
      std::max(multiply.loop_iterations, static_cast<double>(3 * jobs.slices));
  return multiply;
}

Footprint footprint_of(int threads, Index item_bytes, Index local_bytes,
                       const DeviceTraits& device) {
  const core::Architecture& architecture = core::architecture(device.architecture);
  const Index items = core::round_up(threads, architecture.wave_width);
  const Index register_bytes = items * (item_bytes + bookkeeping_bytes);
  const Index fitting =
      std::min(Index{architecture.register_kib} * 1024 / register_bytes,
               Index{architecture.local_kib} * 1024 / std::max<Index>(local_bytes, 1));
  return {.threads = threads,
          .item_bytes = item_bytes,
          .local_bytes = local_bytes,
          .resident = std::clamp<Index>(fitting, 1, most_resident)};
}

Index most_item_bytes(const DeviceTraits& device) {
  const core::Architecture& architecture = core::architecture(device.architecture);
  const Index two_waves = Index{512} * architecture.register_kib /
                          (Index{architecture.wave_width} * architecture.schedulers);
  return std::min<Index>(two_waves, 1024) - spare_bytes;
}

std::vector<Cuts> even_cuts(const Shape& tile, Index resident, const Problem& problem,
                            const DeviceTraits& device) {
  std::vector<Cuts> found;
  visit_even_cuts(tile, resident, problem, device, [&](const Cuts& cuts) {
    found.push_back(cuts);
    return true;
  });
  return found;
}

std::optional<Cuts> best_cuts(const Shape& tile, Index resident, const Problem& problem,
                              const DeviceTraits& device, const JobSeconds& seconds) {
  std::optional<Cuts> best;
  Jobs last = jobs_for({}, tile, 1, problem);
  const Index tiles = last.whole_tiles;
  double to_beat = worth_cutting * seconds(last);
  visit_even_cuts(tile, resident, problem, device, [&](const Cuts& cuts) {
    const Jobs jobs = jobs_of(tiles, cuts, tile, 1, problem);
    const bool begins_round = jobs.cut_tiles != last.cut_tiles;
    if (!begins_round && jobs.depth == last.depth) return true;
    last = jobs;
    // The first cuts of a round are the cheapest. If they would lose even with no steps of k, all
    // do.
    Jobs idle = jobs;
    idle.depth = 0;
    if (begins_round && seconds(idle) >= to_beat) return false;
    if (const double own = seconds(jobs); own < to_beat) {
      best = cuts;
      to_beat = own;
    }
    return true;
  });
  return best;
}

} // namespace gemmsmith::kernels
