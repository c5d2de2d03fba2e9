// Calls on devices that are not there. The library's own tiling, scheduler and panel cache decide
// everything; the clock, the links and the kernels are simulated. See docs/simulation.md.
#pragma once

#include "plan/rate.hpp"
#include "plan/tiling.hpp"

#include <cmath>

namespace gemmsmith::bench {

struct SimulatedDevice {
  plan::Member member; ///< all that the library knows; each call brings its pace up to date
  double slowness = 1; ///< its kernels' true time over the planner's estimate
  double bytes_per_second = 12e9;         ///< of its link, each way
  double fails_at = HUGE_VAL;             ///< in seconds after a call begins
  plan::Rate seen_kernels{}, seen_link{}; ///< from which its pace follows
};

/// With the budgets that a context would give it.
SimulatedDevice simulated_device(const core::DeviceTraits& device, core::Index memory_limit = 0);

/// Of whole row-major arrays on the host, with beta = 0.
plan::HostProduct host_product(const core::Problem& problem);

struct SimulatedCall {
  struct Work {
    std::vector<plan::Tile> stored;
    double uploaded_bytes = 0;
  };

  plan::Tiling tiling;
  std::vector<Work> work; ///< for each device
  double seconds = 0;     ///< infinite if every device that had a route has failed
};

/// All transfers together move no more than `host_bytes_per_second`.
SimulatedCall simulate(const plan::HostProduct& product, std::span<SimulatedDevice> devices,
                       double host_bytes_per_second = HUGE_VAL);

/// What the device's kernels would take over operands that it held already.
double resident_seconds(const core::Problem& problem, const SimulatedDevice& device);

} // namespace gemmsmith::bench
