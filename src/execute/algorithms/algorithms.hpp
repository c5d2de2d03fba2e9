#pragma once

#include "execute/algorithms/workbench.hpp"
#include "execute/setbacks.hpp"
#include "plan/attempts.hpp"
#include "plan/choice.hpp"

namespace gemmsmith::execute {

/// Runs the algorithms that take fewer multiplications, on validated calls in buffers. It checks no
/// result. Thread-safe; calls take turns.
class Algorithms {
 public:
  /// What it needs of the engine.
  struct Services {
    Workbench::Enqueue enqueue;
    std::function<plan::Constraints()> constraints;
    std::function<std::shared_ptr<const plan::Knowledge>()> knowledge;
  };

  /// Whether a call without a tolerance must come here.
  static bool takes(const Call& call) {
    return call.method.algorithm == Algorithm::strassen || is_factored(call.a) ||
           is_factored(call.b);
  }

  Algorithms(Executor& executor, Index budget_bytes, Services services);

  /// For one that it takes. It does not wait, and the event covers all of the work.
  Completion enqueue(const Call& call);

  /// `shortcut_share` is as in plan::Rivals.
  plan::Attempts attempts_for(const Call& call, double shortcut_share);

  /// The first of `attempts` that applies and runs, for a call that does not overwrite its C. It
  /// waits for what it must know of the operands. With nothing, the output is undefined, and
  /// `after` covers what was queued.
  std::optional<Completion> attempt(const Call& call, const plan::Attempts& attempts,
                                    cl::Event& after);

  /// Lends its workbench, for work that follows `wait_list`.
  void with_workbench(std::span<const cl_event> wait_list,
                      const std::function<void(Workbench&)>& work);

  /// Frees its memory.
  void trim();

 private:
  static constexpr std::size_t remembered_times = 1024;

  std::optional<Completion> first_that_applies(const Call& call, const plan::Attempts& attempts);
  double density_of(const Call& call);
  std::optional<Completion> by_strassen(const Call& call, const plan::Depth& depth);

  const core::DeviceTraits& device_;
  Services services_;
  core::LruCache<core::Problem, const double, core::ProblemHash> classical_seconds_{
      remembered_times};

  std::mutex mutex_;
  Workbench bench_;
  Setbacks setbacks_;
};

} // namespace gemmsmith::execute
