#pragma once

#include "runtime/queue.hpp"
#include "tune/case.hpp"
#include "tune/timing.hpp"

namespace gemmsmith::bench {

/// What bounds large products, skinny ones and small ones.
struct DeviceLimits {
  /// Of multiply-adds on registers, without matrix units.
  double peak_flops = 0;
  /// Reads plus writes, by the faster of the driver's copy and a kernel, far outside any cache.
  double copy_bytes_per_second = 0;
  /// Of one among many that are queued together, as the products are.
  double empty_launch_seconds = 0;
};

DeviceLimits measure_limits(const runtime::Queue& queue, Type sum, tune::Schedule schedule);

/// Of uploading A and B from ordinary memory and downloading C, in turn.
double transfer_seconds(const runtime::Queue& queue, const tune::Case& spec);

} // namespace gemmsmith::bench
