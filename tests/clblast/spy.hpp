// Stands between both libraries and the driver.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <climits>

namespace gemmsmith::test {

struct Spy {
  /// Of CLBlast's GEMM kernels.
  std::atomic<int> clblast_launches = 0;
  std::atomic<bool> refuses_builds = false;
  /// Launches of other kernels fail once this many have been made.
  std::atomic<int> launches_left = INT_MAX;
  /// The next launch also waits for this.
  std::atomic<cl_event> gate = nullptr;
};

inline Spy spy;

} // namespace gemmsmith::test
