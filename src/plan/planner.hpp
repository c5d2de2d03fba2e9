// The choice of a plan. It is pure: the same problem, traits and constraints give the same plans.
#pragma once

#include "plan/budget.hpp"
#include "plan/plan.hpp"

namespace gemmsmith::plan {

/// The most that a probe allocates. It takes the place of scratch, so under a smaller budget no
/// kernel that needs one is planned.
inline constexpr Index probe_bytes = Index{8} << 20;

struct Constraints {
  Index scratch_budget = 0;
  std::vector<kernels::Kernel> excluded{}; ///< those that have failed on this device
};

/// Those of a new context with no memory limit of its own.
inline Constraints usual_constraints(const DeviceTraits& device) {
  return {.scratch_budget = budget_for(device).scratch};
}

struct Candidate {
  Plan plan;
  double seconds = 0; ///< predicted
};

/// Plans for a problem whose m and n are positive: the fastest by the analytic estimate first, and
/// the kernel of last resort last. Empty only if that one is excluded, lacks the precision of the
/// problem's shortcut, or needs a carry for which there is no room. A problem that skips zeros gets
/// only the plans that do so, if there are any.
std::vector<Candidate> candidates(const Problem& problem, const DeviceTraits& device,
                                  const Constraints& constraints);

/// Every plan that one of `kernels` can lead, on all of the problem or on its whole tiles, and that
/// keeps the promises that candidates() keeps. Any config may be among them. In no order.
std::vector<Candidate> candidates_led_by(std::span<const kernels::Kernel> kernels,
                                         const Problem& problem, const DeviceTraits& device,
                                         const Constraints& constraints, bool may_peel = true);

/// The plan that uses `kernel` alone. Refuses a kernel that cannot run here, and says why.
Plan plan_with(const kernels::Kernel& kernel, const Problem& problem, const DeviceTraits& device,
               Index scratch_budget);

/// Refuses a type that the device lacks.
void require_support(Type type, const DeviceTraits& device);

} // namespace gemmsmith::plan
