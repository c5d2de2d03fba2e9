#include "plan/batches.hpp"

#include "plan/shortcut.hpp"

#include <algorithm>
#include <limits>

namespace gemmsmith::plan {
namespace {

/// Keeps a table within 32 MiB, and the products of counts and sizes within 63 bits.
constexpr Index most_listed = Index{1} << 18, most_strided = Index{1} << 24;

/// Fewer launches are worth a little speed.
constexpr double worth_more_launches = 0.9;

} // namespace

Problem part_of_batch(Problem problem, Index count) {
  problem.batch =
      count == 1 ? core::Batch{} : core::Batch{.kind = problem.batch.kind, .count = count};
  return problem;
}

Index items_per_launch(const Problem& problem, const DeviceTraits& device,
                       const Constraints& constraints) {
  const auto seconds_for_each = [&](Index count) {
    return best_seconds(part_of_batch(problem, count), device, constraints) /
           static_cast<double>(count);
  };
  // A launch that is too long for the fast kernels may still suit a slow one, so all counts
  // compete.
  Index best = 1;
  double least_seconds = std::numeric_limits<double>::infinity();
  const Index most = core::has_table(problem.batch) ? most_listed : most_strided;
  for (Index count = std::min(problem.batch.count, most);; count = core::ceil_div(count, 4)) {
    const double seconds = seconds_for_each(count);
    if (seconds < worth_more_launches * least_seconds) {
      best = count;
      least_seconds = seconds;
    }
    if (count <= 1) return best;
  }
}

} // namespace gemmsmith::plan
