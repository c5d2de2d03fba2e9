#pragma once

#include "runtime/queue.hpp"
#include "tune/timing.hpp"

namespace gemmsmith::bench {

/// What bounds the products that arithmetic does not: skinny ones, and small ones.
struct DeviceLimits {
  /// Reads plus writes, by the faster of the driver's copy and a kernel, far outside any cache.
  double copy_bytes_per_second = 0;
  /// Of one among many that are queued together, as the products are.
  double empty_launch_seconds = 0;
};

DeviceLimits measure_limits(const runtime::Queue& queue, tune::Schedule schedule);

} // namespace gemmsmith::bench
