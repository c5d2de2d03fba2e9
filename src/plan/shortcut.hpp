// The choice of a lower precision for a call that has a tolerance. It is pure, like the planner.
#pragma once

#include "plan/planner.hpp"

#include <span>

namespace gemmsmith::plan {

/// A result is accepted if its estimated error is this many times within the tolerance, since the
/// estimate is random.
inline constexpr double tolerance_margin = 2;

struct Shortcut {
  Precision precision = Precision::f32;
  double typical_error = 0; ///< norm-wise, on random data
  double time_share = 1;    ///< of the problem's own predicted time, once that has been weighed
};

/// Of sums over `k` steps in `type`, on random data: a random walk, after the rounding of the
/// operands and the result.
double typical_rounding_error(Type type, Index k);

/// By the analytic estimate; infinite if there is no plan.
double best_seconds(const Problem& problem, const DeviceTraits& device,
                    const Constraints& constraints);

/// The precisions below that of the operands, whether or not any kernel offers them.
std::vector<Shortcut> conceivable_shortcuts(const Problem& problem);

/// Those that are predicted to beat `problem` itself, fastest first.
std::vector<Shortcut> faster_shortcuts(const Problem& problem, const DeviceTraits& device,
                                       const Constraints& constraints);

inline bool should_meet(const Shortcut& shortcut, double tolerance) {
  return tolerance_margin * shortcut.typical_error <= tolerance;
}

/// The first of `shortcuts` that should meet `tolerance`.
std::optional<Shortcut> choose_shortcut(std::span<const Shortcut> shortcuts, double tolerance);

/// `problem` as a call with `accuracy` first attempts it.
Problem first_attempt(Problem problem, Accuracy accuracy, const DeviceTraits& device,
                      const Constraints& constraints);

/// For a kernel that was asked for by name, as kernels::parse_kernel reads it: `problem` with the
/// first shortcut that the kernel offers and that should meet `accuracy`, else with none.
Problem attempt_with(std::string_view kernel, Problem problem, Accuracy accuracy,
                     const DeviceTraits& device);

} // namespace gemmsmith::plan
