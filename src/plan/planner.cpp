#include "plan/planner.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/common/packing.hpp"
#include "kernels/common/traffic.hpp"
#include "plan/panels.hpp"

#include <algorithm>
#include <limits>

namespace gemmsmith::plan {
namespace {

using kernels::Kernel;

/// Peeling compiles more programs, so it must promise at most this share of the time.
constexpr double worth_peeling = 0.96;

/// The most that repairing everything may take, as a multiple of the best plan that needs none.
/// We promise 1.5, and the estimates are not exact.
constexpr double most_for_hard_inputs = 1.47;

constexpr double forever = std::numeric_limits<double>::infinity();

/// All but the last resort.
std::span<const kernels::Family* const> fast_families() {
  return kernels::families().first(kernels::families().size() - 1);
}

Candidate candidate_of(TimedStep first) {
  Candidate candidate{.plan = {}, .seconds = first.seconds};
  candidate.plan.steps.push_back(std::move(first.step));
  return candidate;
}

/// The values of a function of a region. Many kernels leave the same few regions.
template <class Value>
class RegionMemo {
 public:
  /// The result lasts until the next call.
  const Value& at(const Block& region, const auto& compute) {
    const auto known = std::ranges::find(entries_, region, &Entry::first);
    return (known != entries_.end() ? *known : entries_.emplace_back(region, compute())).second;
  }

 private:
  using Entry = std::pair<Block, Value>;
  std::vector<Entry> entries_;
};

/// Makes the plans for one problem. A family's defaults cost more than all else here, so it asks
/// for those of a strip or a repair only once, and only if the answer may matter.
class Planner {
 public:
  Planner(const Problem& problem, const DeviceTraits& device, const Constraints& constraints)
      : problem_(problem), device_(device), constraints_(constraints),
        everything_{.start = {}, .size = problem.shape} {}

  [[nodiscard]] bool can_run(const Kernel& kernel, const Problem& part) const {
    return !is_excluded(kernel) && !kernels::objection(kernel, part, device_) &&
           (constraints_.scratch_budget >= probe_bytes ||
            kernel.family->reliance(kernel.config, part, device_).empty());
  }

  /// The defaults of those of `families` that leave marks, or of those that leave none.
  [[nodiscard]] std::vector<Kernel> offers(std::span<const kernels::Family* const> families,
                                           const Problem& part, bool leave_marks = false) const {
    std::vector<Kernel> found;
    for (const kernels::Family* family : families) {
      if (family->leaves_marks(part) != leave_marks) continue;
      std::vector<kernels::Config> configs = family->defaults(part, device_);
      found.reserve(found.size() + configs.size());
      for (kernels::Config& config : configs) {
        found.push_back({.family = family, .config = std::move(config)});
      }
    }
    return found;
  }

  /// Those of them that can run the whole problem.
  [[nodiscard]] std::vector<Kernel> usable(std::span<const kernels::Family* const> families,
                                           bool leave_marks = false) const {
    std::vector<Kernel> found = offers(families, problem_, leave_marks);
    std::erase_if(found, [&](const Kernel& kernel) { return !can_run(kernel, problem_); });
    return found;
  }

  /// On all of the problem, with a repair that keeps k whole if it needs one.
  [[nodiscard]] std::optional<TimedStep> alone(const Kernel& kernel) {
    if (!kernel.family->leaves_marks(problem_)) return fitted(kernel, everything_);
    const std::optional<Kernel>& repair = repairs_for(everything_).uncut;
    return repair ? fitted(kernel, everything_, repair) : std::nullopt;
  }

  /// The defaults that need no repair, each alone and peeled where that pays.
  [[nodiscard]] std::vector<Candidate> sure_candidates() {
    const std::vector<Kernel> sure = usable(fast_families());
    std::vector<Candidate> found;
    found.reserve(2 * sure.size());
    for (const Kernel& kernel : sure) {
      if (auto step = alone(kernel)) found.push_back(candidate_of(*std::move(step)));
    }
    const double to_beat = worth_peeling * least_seconds_of(found);
    for (const Kernel& kernel : sure) {
      if (const auto interior = interior_of(kernel)) {
        add_plan(found, kernel, *interior, {}, to_beat);
      }
    }
    return found;
  }

  /// In their family's order. Their estimates are for an A without zeros, and would lose to any.
  [[nodiscard]] std::vector<Candidate> sparse_candidates() {
    std::vector<Candidate> found;
    for (const Kernel& kernel : usable(fast_families())) {
      if (kernel.family->algorithm() != Algorithm::sparse) continue;
      if (auto step = alone(kernel)) found.push_back(candidate_of(*std::move(step)));
    }
    return found;
  }

  /// Every plan that `kernel` can lead. Those with a repair must keep up with `pace`, the seconds
  /// of the best that needs none, even if everything is marked.
  void add_plans(std::vector<Candidate>& found, const Kernel& kernel, double pace,
                 bool may_peel = true) {
    const std::optional<Block> interior = may_peel ? interior_of(kernel) : std::nullopt;
    for (const std::optional<Block>& region : {std::optional{everything_}, interior}) {
      if (!region) continue;
      if (kernel.family->leaves_marks(problem_)) {
        add_repaired_plans(found, kernel, *region, most_for_hard_inputs * pace);
      } else {
        add_plan(found, kernel, *region, {}, forever);
      }
    }
  }

  /// Zero if there are none, which nothing can beat.
  static double least_seconds_of(std::span<const Candidate> candidates) {
    if (candidates.empty()) return 0;
    return std::ranges::min_element(candidates, {}, &Candidate::seconds)->seconds;
  }

 private:
  /// Those that would be quickest if all of a region were marked. One that cuts k is given only if
  /// it is the quicker, and costs every call another launch.
  struct Repairs {
    std::optional<Kernel> uncut, cut;
  };

  [[nodiscard]] bool is_excluded(const Kernel& kernel) const {
    return std::ranges::any_of(constraints_.excluded, [&](const Kernel& failed) {
      return failed.family == kernel.family && basic_form(failed) == basic_form(kernel);
    });
  }

  /// In one launch, which cutting `part` into panels does not better.
  [[nodiscard]] double estimate(const Kernel& kernel, const Problem& part) const {
    return kernel.family->estimate(kernel.config, part, device_).seconds;
  }

  [[nodiscard]] std::optional<TimedStep> fitted(Kernel kernel, const Block& region,
                                                const std::optional<Kernel>& repair = {}) const {
    return fit_step(std::move(kernel), repair, region, problem_, device_,
                    constraints_.scratch_budget);
  }

  /// The whole tiles of `kernel`, if they leave strips that can be peeled off. One row too many
  /// then costs a row of small tiles, not of large ones.
  [[nodiscard]] std::optional<Block> interior_of(const Kernel& kernel) const {
    const auto [m, n, k] = problem_.shape;
    const Shape granule = kernel.family->granule(kernel.config);
    const Shape whole{.m = m - m % granule.m, .n = n - n % granule.n, .k = k};
    if (whole.m == 0 || whole.n == 0 || whole == problem_.shape) return std::nullopt;
    if (core::has_table(problem_.batch)) return std::nullopt;
    return Block{.start = {}, .size = whole};
  }

  struct Strip {
    Block region;
    double least_seconds = 0; ///< zero if it is empty
  };

  /// Below `region` and to its right.
  [[nodiscard]] std::array<Strip, 2> strips_beside(const Block& region) const {
    const auto strip = [&](const Block& block) {
      if (block.size.m == 0 || block.size.n == 0) return Strip{};
      Problem part = core::sub_problem(problem_, block);
      // A strip has no repair, so it must do without matrix units if they would need one.
      if (kernels::needs_repair(part)) part.accuracy = Accuracy::strict;
      return Strip{.region = block, .least_seconds = kernels::least_seconds(part, device_)};
    };
    const auto [m, n, k] = problem_.shape;
    const Shape& whole = region.size;
    return {strip({.start = {.m = whole.m}, .size = {.m = m - whole.m, .n = n, .k = k}}),
            strip({.start = {.n = whole.n}, .size = {.m = whole.m, .n = n - whole.n, .k = k}})};
  }

  /// `kernel` on `region` and the best on each strip beside it, if together they beat `to_beat`
  /// even with everything to repair.
  void add_plan(std::vector<Candidate>& found, const Kernel& kernel, const Block& region,
                const std::optional<Kernel>& repair, double to_beat) {
    std::optional<TimedStep> first = fitted(kernel, region, repair);
    if (!first) return;
    to_beat -= repair_seconds(first->step, problem_, device_);
    Candidate total = candidate_of(*std::move(first));
    const auto [bottom, right] = strips_beside(region);
    double still_to_come = bottom.least_seconds + right.least_seconds;
    for (const Strip& strip : {bottom, right}) {
      if (strip.least_seconds == 0) continue;
      if (total.seconds + still_to_come >= to_beat) return;
      const std::optional<TimedStep>& best = best_for_strip(strip.region);
      if (!best) return;
      total.plan.steps.insert(total.plan.steps.begin() + 1, best->step);
      total.seconds += best->seconds;
      still_to_come -= strip.least_seconds;
    }
    if (total.seconds < to_beat) found.push_back(std::move(total));
  }

  void add_repaired_plans(std::vector<Candidate>& found, const Kernel& kernel, const Block& region,
                          double allowed) {
    const auto [bottom, right] = strips_beside(region);
    const Problem part = core::sub_problem(problem_, region);
    const double least = estimate(kernel, part) + core::chained_launch_seconds(device_) +
                         kernels::least_seconds(repair_problem(part), device_) +
                         bottom.least_seconds + right.least_seconds;
    if (least >= allowed) return;
    const Repairs& repairs = repairs_for(region);
    for (const std::optional<Kernel>* repair : {&repairs.uncut, &repairs.cut}) {
      if (*repair) add_plan(found, kernel, region, *repair, allowed);
    }
  }

  /// Among the strip's own defaults that need no repair.
  const std::optional<TimedStep>& best_for_strip(const Block& strip) {
    return strips_.at(strip, [&] {
      std::optional<TimedStep> best;
      const Problem part = core::sub_problem(problem_, strip);
      for (Kernel& kernel : offers(fast_families(), part)) {
        if ((best && estimate(kernel, part) >= best->seconds) || !can_run(kernel, part)) continue;
        std::optional<TimedStep> own = fitted(std::move(kernel), strip);
        if (own && (!best || own->seconds < best->seconds)) best = std::move(own);
      }
      return best;
    });
  }

  const Repairs& repairs_for(const Block& region) {
    return repairs_.at(region, [&] {
      const Problem marked = repair_problem(core::sub_problem(problem_, region));
      Repairs best;
      double least = forever, least_uncut = forever;
      for (const Kernel& kernel : offers(kernels::families(), marked)) {
        const double seconds = estimate(kernel, marked);
        if (seconds >= least_uncut || !can_run(kernel, marked)) continue;
        const bool cuts = kernels::cuts_k(kernel);
        if (seconds < least) best.cut = cuts ? std::optional{kernel} : std::nullopt;
        least = std::min(least, seconds);
        if (cuts) continue;
        best.uncut = kernel;
        least_uncut = seconds;
      }
      return best;
    });
  }

  const Problem& problem_;
  const DeviceTraits& device_;
  const Constraints& constraints_;
  Block everything_;
  RegionMemo<std::optional<TimedStep>> strips_;
  RegionMemo<Repairs> repairs_;
};

} // namespace

std::vector<Candidate> candidates(const Problem& problem, const DeviceTraits& device,
                                  const Constraints& constraints) {
  require_support(problem.types.operand, device);
  Planner planner(problem, device, constraints);
  if (problem.skips_zeros) {
    std::vector<Candidate> found = planner.sparse_candidates();
    if (!found.empty()) return found;
  }
  std::vector<Candidate> found = planner.sure_candidates();
  const double pace = Planner::least_seconds_of(found);
  for (const Kernel& kernel : planner.usable(fast_families(), /*leave_marks=*/true)) {
    planner.add_plans(found, kernel, pace);
  }
  std::ranges::stable_sort(found, {}, &Candidate::seconds);

  for (const Kernel& kernel : planner.usable(kernels::families().last(1))) {
    if (auto step = planner.alone(kernel)) found.push_back(candidate_of(*std::move(step)));
  }
  return found;
}

std::vector<Candidate> candidates_led_by(std::span<const Kernel> kernels, const Problem& problem,
                                         const DeviceTraits& device, const Constraints& constraints,
                                         bool may_peel) {
  Planner planner(problem, device, constraints);
  const bool needs_pace = std::ranges::any_of(
      kernels, [&](const Kernel& kernel) { return kernel.family->leaves_marks(problem); });
  const double pace = needs_pace ? Planner::least_seconds_of(planner.sure_candidates()) : 0;
  std::vector<Candidate> found;
  for (const Kernel& kernel : kernels) {
    if (planner.can_run(kernel, problem)) planner.add_plans(found, kernel, pace, may_peel);
  }
  return found;
}

Plan plan_with(const Kernel& kernel, const Problem& problem, const DeviceTraits& device,
               Index scratch_budget) {
  require_support(problem.types.operand, device);
  if (const auto reason = kernels::objection(kernel, problem, device)) {
    core::refuse("this {} kernel cannot run: {}", kernel.family->name(), *reason);
  }
  const Constraints constraints{.scratch_budget = scratch_budget};
  const auto step = Planner(problem, device, constraints).alone(kernel);
  if (!step) {
    core::refuse("{} cannot stay within the device's limits and {} of scratch",
                 kernels::label(kernel), core::format_byte_size(scratch_budget));
  }
  return {{step->step}};
}

void require_support(Type type, const DeviceTraits& device) {
  if (!core::supports(device, type)) {
    core::fail(Status::unsupported, "{} does not support {}", device.name, core::name_of(type));
  }
}

} // namespace gemmsmith::plan
