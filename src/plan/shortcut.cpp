#include "plan/shortcut.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gemmsmith::plan {
namespace {

/// Of operands that are both rounded to 11 significant bits.
constexpr double eleven_bit_error = 3e-4;

} // namespace

double typical_rounding_error(Type type, Index k) {
  const double in_f32 = 2e-8 * std::sqrt(static_cast<double>(k)) + 1e-7;
  return in_f32 * core::unit_roundoff(type) / core::unit_roundoff(Type::f32);
}

double best_seconds(const Problem& problem, const DeviceTraits& device,
                    const Constraints& constraints) {
  const std::vector<Candidate> found = candidates(problem, device, constraints);
  return found.empty() ? std::numeric_limits<double>::infinity() : found.front().seconds;
}

std::vector<Shortcut> conceivable_shortcuts(const Problem& problem) {
  const Type type = problem.types.operand;
  if (problem.shape.k == 0 || (type != Type::f32 && type != Type::f64)) return {};
  const auto k = static_cast<double>(problem.shape.k);
  const double coarse = eleven_bit_error + k * core::matrix_unit_error_per_step;
  std::vector<Shortcut> shortcuts{{.precision = Precision::f16, .typical_error = coarse},
                                  {.precision = Precision::tf32, .typical_error = coarse}};
  if (type == Type::f64) {
    const double fine = typical_rounding_error(Type::f32, problem.shape.k);
    shortcuts.push_back({.precision = Precision::split_f16, .typical_error = fine});
    shortcuts.push_back({.precision = Precision::f32, .typical_error = fine});
  }
  return shortcuts;
}

std::vector<Shortcut> faster_shortcuts(const Problem& problem, const DeviceTraits& device,
                                       const Constraints& constraints) {
  const double to_beat = best_seconds(problem, device, constraints);
  std::vector<Shortcut> shortcuts;
  for (Shortcut shortcut : conceivable_shortcuts(problem)) {
    shortcut.time_share =
        best_seconds(core::with_shortcut(problem, shortcut.precision), device, constraints) /
        to_beat;
    if (shortcut.time_share < 1) shortcuts.push_back(shortcut);
  }
  std::ranges::stable_sort(shortcuts, {}, &Shortcut::time_share);
  return shortcuts;
}

std::optional<Shortcut> choose_shortcut(std::span<const Shortcut> shortcuts, double tolerance) {
  for (const Shortcut& shortcut : shortcuts) {
    if (should_meet(shortcut, tolerance)) return shortcut;
  }
  return std::nullopt;
}

Problem first_attempt(Problem problem, Accuracy accuracy, const DeviceTraits& device,
                      const Constraints& constraints) {
  problem.accuracy = accuracy.mode();
  const auto tolerance = accuracy.tolerance();
  if (!tolerance) return problem;
  const auto chosen = choose_shortcut(faster_shortcuts(problem, device, constraints), *tolerance);
  return chosen ? core::with_shortcut(problem, chosen->precision) : problem;
}

Problem attempt_with(std::string_view kernel, Problem problem, Accuracy accuracy,
                     const DeviceTraits& device) {
  problem.accuracy = accuracy.mode();
  for (const Shortcut& shortcut : conceivable_shortcuts(problem)) {
    if (!should_meet(shortcut, accuracy.tolerance().value_or(0))) continue;
    const Problem attempt = core::with_shortcut(problem, shortcut.precision);
    if (!kernels::objection(kernels::parse_kernel(kernel, attempt, device), attempt, device))
      return attempt;
  }
  return problem;
}

} // namespace gemmsmith::plan
