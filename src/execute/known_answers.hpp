#pragma once

#include "plan/plan.hpp"
#include "runtime/devices.hpp"
#include "runtime/disk_cache.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace gemmsmith::execute {

/// Tests what kernels rely on beyond a driver's promises, by a small product with a known answer.
/// Each verdict is reached once for a device and driver, and kept with the programs. Thread-safe.
class KnownAnswers {
 public:
  KnownAnswers(runtime::Device device, runtime::DiskCache disk_cache);

  /// Throws KernelFailure for the first of the plan's kernels that may not run here.
  void require(const plan::Plan& plan, const core::Problem& problem);

  /// Likewise for a kernel that may be sound elsewhere, but that this driver has yet to compile.
  void prove(const kernels::Kernel& kernel, const core::Problem& problem);

  [[nodiscard]] double seconds_probing() const { return seconds_probing_; }

 private:
  /// Throws KernelFailure for `kernel` unless `probed` shows that `reliance` holds.
  void require(const std::string& reliance, const kernels::Kernel& probed,
               const kernels::Kernel& kernel, const core::Problem& problem);

  /// That it passed, or why not.
  std::string verdict(const std::string& reliance, const kernels::Kernel& kernel,
                      const core::Problem& problem);

  runtime::Device device_;
  runtime::DiskCache disk_cache_;
  std::mutex mutex_;
  std::map<std::string, std::string> verdicts_;
  std::atomic<double> seconds_probing_ = 0;
};

} // namespace gemmsmith::execute
