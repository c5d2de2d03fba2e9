#pragma once

#include "bench/contender.hpp"
#include "plan/plan.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::bench {

/// A plan, and the problem that it solves, which may have a shortcut.
struct Replay {
  core::Problem problem;
  plan::Plan plan;
};

/// Gives what to replay for a problem, within a scratch budget.
using PlanSource = std::function<Replay(const core::Problem&, Index scratch_budget)>;

/// One way to call gemmsmith.
struct Usage {
  Accuracy accuracy;
  tune::Variant variant{};
  bool packs_b = false;     ///< by pack(), before the timing
  PlanSource plan_source{}; ///< without one, the planner chooses
};

/// gemmsmith through its public interface.
std::unique_ptr<Library> own_library(std::string name, const runtime::Queue& queue, Usage usage);

} // namespace gemmsmith::bench
