#pragma once

#include "execute/launch.hpp"
#include "execute/scratch.hpp"
#include "plan/plan.hpp"

#include <mutex>
#include <string>
#include <vector>

namespace gemmsmith::execute {

/// A kernel that could not be built, given its scratch or launched, before anything was written.
class KernelFailure : public Error {
 public:
  KernelFailure(const Error& cause, kernels::Kernel failed, Index scratch_bytes)
      : Error(cause), kernel_(std::make_shared<const kernels::Kernel>(std::move(failed))),
        scratch_bytes_(scratch_bytes) {}

  [[nodiscard]] const kernels::Kernel& kernel() const { return *kernel_; }

  /// What the plan was holding or asking for when it failed.
  [[nodiscard]] Index scratch_bytes() const { return scratch_bytes_; }

 private:
  std::shared_ptr<const kernels::Kernel> kernel_; // shared, so that copying cannot throw
  Index scratch_bytes_;
};

/// A plan with its programs built, for the executor that built them.
struct PreparedPlan {
  /// What one panel launches.
  struct Pass {
    std::vector<Entry> entries, repair;
  };

  struct Step {
    plan::Step step;
    Pass first;            ///< for panels that begin k
    Pass middle, last;     ///< for the later ones, if k is cut
    Index carry_start = 0; ///< in the scratch, in bytes
  };

  core::Problem problem;
  std::vector<Step> steps;
  Index scratch_bytes = 0;
  double seconds = 0;                   ///< predicted
  Precision precision = Precision::f32; ///< of the first step
  Algorithm algorithm = Algorithm::classical;
  std::string summary;
};

/// Runs plans on one queue, on operands that are in buffers. Thread-safe.
class Executor {
 public:
  Executor(const runtime::Queue& queue, runtime::DiskCache disk_cache, Index scratch_budget);

  [[nodiscard]] const runtime::Queue& queue() const { return queue_; }
  [[nodiscard]] runtime::ProgramCache& programs() { return programs_; }
  [[nodiscard]] runtime::Pool& pool() { return pool_; }

  /// Throws KernelFailure.
  PreparedPlan prepare(const plan::Plan& plan, const core::Problem& problem);

  /// Queues a validated call, without waiting. The event covers all of it; unless `wants_event`, it
  /// may be null. Throws KernelFailure or PartlyDone for a launch that the driver refuses.
  cl::Event enqueue(const PreparedPlan& plan, const Call& call, bool wants_event);

  /// Frees the scratch, once the queued calls that use it are complete.
  void trim();

 private:
  std::vector<Entry> build(const kernels::Kernel& kernel, const core::Problem& problem);
  PreparedPlan::Pass build_pass(const plan::Step& step, const core::Problem& pass);
  cl_mem reserve_scratch(const PreparedPlan& plan);

  runtime::Queue queue_;
  runtime::ProgramCache programs_;
  runtime::Pool pool_;

  /// Keeps a call's arguments with its launches, and its launches together around the scratch.
  std::mutex enqueuing_;
  Scratch scratch_;
  cl::Event scratch_last_use_; ///< only on an out-of-order queue
};

} // namespace gemmsmith::execute
