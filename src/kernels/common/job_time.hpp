// How long the jobs of a launch take, and the cuts of k with which they take least.
#pragma once

#include "kernels/common/job.hpp"

#include <functional>

namespace gemmsmith::kernels {

Footprint footprint_of(int threads, Index item_bytes, Index local_bytes,
                       const DeviceTraits& device);

/// The most numbers that a work-item can hold in registers with two waves on each scheduler.
Index most_item_bytes(const DeviceTraits& device);

/// What the time of a problem's launches depends on, besides their jobs and their kernel. The
/// search for the best cuts times many jobs, so this is worked out once.
struct Pace {
  Index cores, resident; ///< and the groups that each holds at a time
  Index k;
  double cycle, launch, memory; ///< in seconds; the last is for the operands to pass through
  double seconds_per_partial;
};

Pace pace_of(Index resident, const Problem& problem, const DeviceTraits& device);

/// Those of the busiest core. It takes `round_cycles(groups, depth)` over so many groups at once,
/// each with so many steps of k.
double busiest_cycles(const Jobs& jobs, const Pace& pace, const auto& round_cycles) {
  const auto cycles_for = [&](Index groups, Index depth) {
    if (groups == 0) return 0.0;
    const Index own = core::ceil_div(groups, pace.cores);
    const auto rounds = [&](Index count, Index each) {
      if (count == 0 || each == 0) return 0.0;
      return static_cast<double>(count) *
             round_cycles(static_cast<double>(each), static_cast<double>(depth));
    };
    return rounds(own / pace.resident, pace.resident) + rounds(1, own % pace.resident);
  };
  return cycles_for(jobs.whole_tiles, core::round_up(pace.k, jobs.tile.k)) +
         cycles_for(jobs.cut_tiles * jobs.slices, jobs.depth);
}

/// The time of both launches, if the first computes for `cycles` while the operands pass through
/// memory.
double launched_seconds(double cycles, const Jobs& jobs, const Pace& pace);

/// Gives the seconds of any jobs, for a kernel with such `round_cycles`.
auto timer_of(const Pace& pace, const auto& round_cycles) {
  return [=](const Jobs& jobs) {
    return launched_seconds(busiest_cycles(jobs, pace, round_cycles), jobs, pace);
  };
}

/// `multiply`, with what the reduction adds to its counts.
Estimate with_reduction(Estimate multiply, const Jobs& jobs);

/// The cuts of `tile` that fill the cores evenly.
std::vector<Cuts> even_cuts(const Shape& tile, Index resident, const Problem& problem,
                            const DeviceTraits& device);

/// A family's estimate for one config, as far as it depends on the cuts. More jobs take no less.
using JobSeconds = std::function<double(const Jobs&)>;

/// Those of them that take the least `seconds`, if those are clearly fewer than without any.
std::optional<Cuts> best_cuts(const Shape& tile, Index resident, const Problem& problem,
                              const DeviceTraits& device, const JobSeconds& seconds);

/// Adds `settings` to `offered`, and after them the same with their best cuts, if they have any.
template <class Settings, class Timer>
void offer_with_cuts(std::vector<Settings>& offered, Settings settings, const Shape& tile,
                     Index resident, const Problem& problem, const DeviceTraits& device,
                     const Timer& timer) {
  offered.push_back(settings);
  if (const auto best = best_cuts(tile, resident, problem, device, std::cref(timer))) {
    settings.slices = best->slices;
    settings.round = best->round;
    offered.push_back(settings);
  }
}

} // namespace gemmsmith::kernels
