#include "plan/prepacking.hpp"

#include "plan/shortcut.hpp"

namespace gemmsmith::plan {
namespace {

constexpr Index large_extent = 8192;
/// The operand is packed in one launch, which these keep short and within 32-bit indices.
constexpr Index most_lines = Index{1} << 24, most_depth = Index{1} << 22;

} // namespace

std::optional<Precision> prepacked_form(Problem problem, Accuracy accuracy,
                                        const DeviceTraits& device,
                                        const Constraints& constraints) {
  const auto [m, n, k] = problem.shape;
  if (m == 0 || k == 0 || m > most_lines || k > most_depth) return std::nullopt;
  if (core::size_of(problem.types.operand) == 2) return std::nullopt;

  problem = core::dense_problem(problem.types,
                                {.m = std::max(m, large_extent), .n = large_extent, .k = k});
  problem = first_attempt(problem, accuracy, device, constraints);
  const std::vector<Candidate> found = candidates(problem, device, constraints);
  if (found.empty()) return std::nullopt;
  const Precision precision = found.front().plan.steps.front().kernel.family->precision(problem);
  const bool is_packed = precision == Precision::split_f16 || precision == Precision::f16;
  return is_packed ? std::optional{precision} : std::nullopt;
}

} // namespace gemmsmith::plan
