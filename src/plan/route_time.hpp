// How long a device takes over tiles by a given route.
#pragma once

#include "plan/regions.hpp"

namespace gemmsmith::plan {

/// What the host adds to the device's own time, in seconds.
inline constexpr double pass_overhead = 60e-6;      ///< a launch, and waking the threads around it
inline constexpr double transfer_overhead = 100e-6; ///< of each upload or download
inline constexpr double start_overhead = 250e-6;    ///< of a call with more than one pass in all

/// For a link that has not been measured. A large GPU's is as fast as the host can fill it.
double assumed_bytes_per_second(const DeviceTraits& device);

/// What else such a link may turn out to be.
struct PoorLink {
  double chance = 0, bytes_per_second = 0;
};

PoorLink poor_link(const DeviceTraits& device);

/// What each stage spends on one whole tile.
struct TileSeconds {
  double a = 0, b = 0; ///< to upload its panels for all passes, if they are not held
  double input = 0;    ///< to upload its C and bias
  double multiply = 0, download = 0;
};

TileSeconds tile_seconds(const Route& route, const DeviceTraits& device, const Pace& pace);

/// Nothing for a single pass, which runs in the caller's thread.
double seconds_to_start(const Tiling& tiling, const Route& route);

/// A member takes `ends + count * period` over `count` tiles.
struct Timing {
  double ends = 0; ///< to fill the pipeline and to drain it
  double period = 0;
};

/// For tiles in the scheduler's order.
Timing timing_of(const Route& route, const Extent& extent, const DeviceTraits& device,
                 const Pace& pace);

constexpr double seconds_for(const Timing& timing, const Extent& extent) {
  return timing.ends + extent.rows * extent.cols * timing.period;
}

} // namespace gemmsmith::plan
