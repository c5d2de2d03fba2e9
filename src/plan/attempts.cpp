#include "plan/attempts.hpp"

#include "kernels/common/traffic.hpp"
#include "kernels/sparse/family.hpp"
#include "plan/shortcut.hpp"

#include <algorithm>
#include <cmath>

namespace gemmsmith::plan {
namespace {

/// Of a call's time: what an unasked look at its operands may take, and all of a range finder's
/// work on a mere hope.
constexpr double share_for_a_look = 0.025, share_for_hope = 0.08;

/// Of the best other plan's time, which one that depends on the data must promise.
constexpr double worth_a_risk = 0.7;

/// A launch, a download and the start of the next launch.
double round_trip_seconds(const DeviceTraits& device) { return 4 * core::launch_seconds(device); }

double sparse_below(const Problem& problem, double to_beat, const DeviceTraits& device) {
  if (round_trip_seconds(device) > share_for_a_look * to_beat) return 0;
  const auto pays_at = [&](double density) {
    return kernels::sparse::seconds_at(density, problem, device) < worth_a_risk * to_beat;
  };
  // Its time grows with the density. A sample shows none finer than this bisection does.
  constexpr int halvings = 12;
  double density = 0;
  for (int halving = 1; halving <= halvings; ++halving) {
    if (const double more = density + std::ldexp(1.0, -halving); pays_at(more)) density = more;
  }
  return density;
}

/// The times of a range finder's parts.
class RankCosts {
 public:
  RankCosts(const Problem& problem, const DeviceTraits& device)
      : device_(&device), shape_(problem.shape), type_(problem.types.operand) {}

  /// Of so many rows times A and B.
  [[nodiscard]] double sketch(Index rows) const { return thin(rows, (m() + n()) * k()); }

  /// With each pass of Gram-Schmidt over it.
  [[nodiscard]] double block(Index samples, int passes) const {
    return sketch(samples) + passes * 4 * round_trip_seconds(*device_);
  }

  [[nodiscard]] double finding_per_rank() const { return block(many_samples, 2) / many_samples; }

  [[nodiscard]] double using_per_rank() const {
    return (sketch(many_samples) + thin(many_samples, m() * n())) / many_samples;
  }

  /// Where the multiplications are as many as the classical product's.
  [[nodiscard]] double even_rank() const {
    return m() * n() * k() / (2 * (m() + n()) * k() + m() * n());
  }

 private:
  [[nodiscard]] double m() const { return static_cast<double>(shape_.m); }
  [[nodiscard]] double n() const { return static_cast<double>(shape_.n); }
  [[nodiscard]] double k() const { return static_cast<double>(shape_.k); }

  [[nodiscard]] double thin(Index rows, double elements) const {
    constexpr double share_of_peak = 0.7;
    return kernels::overlapped(2 * static_cast<double>(rows) * elements /
                                   (share_of_peak * core::peak_flops(*device_, type_)),
                               elements * core::size_of(type_) / core::memory_bandwidth(*device_));
  }

  const DeviceTraits* device_;
  Shape shape_;
  Type type_;
};

RankLimits rank_limits(const Problem& problem, bool is_named, double to_beat,
                       const DeviceTraits& device) {
  const RankCosts costs(problem, device);
  const double first_look = costs.block(few_samples, 1);
  if (!is_named && first_look > share_for_a_look * to_beat) return {};
  // Early signs understate a rank, and half way there it is cheaper to finish than to start anew.
  constexpr double understatement = 0.8, overrun = 2;
  // Whoever names it gets a few blocks, even where their launches take longer than the product.
  constexpr double least_if_named = 200;
  const double gainful =
      understatement * worth_a_risk * to_beat / (costs.finding_per_rank() + costs.using_per_rank());
  const double even = std::max(costs.even_rank(), 1.0);
  const double hopeless = std::min(std::max(gainful, is_named ? least_if_named : 0), even);
  const auto hoped =
      static_cast<Index>((share_for_hope * to_beat - first_look) / costs.finding_per_rank());
  // The first block is too small to show how a spectrum goes on.
  return {.most = static_cast<Index>(std::min(overrun * hopeless, even)),
          .hopeless = static_cast<Index>(hopeless),
          .patience = first_samples + std::max(hoped, is_named ? many_samples : 0)};
}

} // namespace

Attempts attempts_for(const Problem& problem, const core::Method& method, Accuracy accuracy,
                      const Rivals& rivals, const DeviceTraits& device,
                      std::span<const Crossover> crossovers) {
  const auto tolerance = accuracy.tolerance();
  if (problem.shape.k == 0) return {};
  const Depth allowed{.most = tolerance ? levels_within(*tolerance / tolerance_margin, problem)
                                        : GEMMSMITH_MAX_STRASSEN_LEVELS,
                      .crossover =
                          crossover_side(problem, rivals.classical_seconds, device, crossovers)};
  switch (method.algorithm) {
    case Algorithm::classical: return {};
    case Algorithm::sparse: return {.sparse_below = 2};
    case Algorithm::low_rank:
      return {.low_rank = rank_limits(problem, true, rivals.classical_seconds, device)};
    case Algorithm::strassen:
      return {.strassen = {.least = std::max(method.levels, 1),
                           .most = method.levels > 0 ? method.levels : std::max(allowed.most, 1),
                           .crossover = allowed.crossover}};
    case Algorithm::automatic: break;
  }
  // Any result would miss a tolerance that is below the rounding of its sums.
  if (tolerance.value_or(0) < typical_rounding_error(problem.types.sum, problem.shape.k) ||
      core::is_complex(problem.types.operand) || core::is_compressed(problem) ||
      core::is_batched(problem)) {
    return {};
  }

  const bool is_narrow = problem.types.operand != problem.types.sum;
  const double own_share = is_narrow ? 1 : strassen_share(problem.shape, allowed);
  const double to_beat = rivals.classical_seconds * std::min(own_share, rivals.shortcut_share);
  return {.sparse_below = sparse_below(problem, to_beat, device),
          .low_rank = is_narrow ? RankLimits{} : rank_limits(problem, false, to_beat, device),
          .strassen = own_share < rivals.shortcut_share ? allowed : Depth{}};
}

} // namespace gemmsmith::plan
