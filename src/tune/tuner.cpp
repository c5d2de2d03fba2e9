#include "tune/tuner.hpp"

#include "core/error.hpp"
#include "plan/budget.hpp"
#include "tune/plan_space.hpp"
#include "tune/timing.hpp"

#include <algorithm>

namespace gemmsmith::tune {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t most_hints = 3, finalists = 4;
constexpr int least_batch = 4;

/// As multiples of the best time so far: past one a plan is timed only once, and past the other it
/// is no finalist.
constexpr double hopeless = 1.25, within_reach = 1.1;

/// The finals take about so many seconds, and so many calls besides.
constexpr double seconds_for_finals = 8, calls_for_finals = 150;

/// Winners from other cards, drivers or kernels. Those made here would change as a run of several
/// subjects goes on, and it could then not retrace its steps.
std::vector<kernels::Kernel> hints_for(const core::Problem& problem,
                                       const plan::Knowledge& knowledge) {
  std::vector<kernels::Kernel> hints;
  for (const plan::Precedent* precedent : plan::precedents_near(problem, knowledge)) {
    if (precedent->origin == plan::Precedent::Origin::here || hints.size() == most_hints) continue;
    hints.push_back(precedent->plan.steps.front().kernel);
  }
  return hints;
}

search::Options options_for(const PlanSpace& space, search::Options options) {
  options.starts = space.starts();
  // However few the evaluations, half are the strategy's own.
  options.starts.resize(
      std::min(options.starts.size(), static_cast<std::size_t>(options.evaluations + 1) / 2));
  options.prior = [&space](const search::Point& point) { return 1e3 * space.at(point).seconds; };
  return options;
}

/// Keeps back from a limit on time what the finals will need, up to half of it.
class Deadline {
 public:
  explicit Deadline(std::optional<Seconds> time) : time_(time) {}

  /// Whether work that takes so long still fits. The first plan always does.
  [[nodiscard]] bool allows(Seconds work, const Progress& progress) const {
    if (!time_ || progress.evaluations == 0) return true;
    const Seconds finals{seconds_for_finals + calls_for_finals * progress.best_seconds.value_or(0)};
    return Clock::now() - start_ + work + std::min(finals, *time_ / 2) < *time_;
  }

 private:
  std::optional<Seconds> time_;
  Clock::time_point start_ = Clock::now();
};

/// Batch after batch of plans, each compiled at once and then timed one by one.
class Hunt {
 public:
  Hunt(const core::Subject& subject, PlanSpace& space, const search::Options& options,
       Ledger& ledger)
      : subject_(subject), space_(space), ledger_(ledger), evaluations_(options.evaluations),
        search_(space.space(), options_for(space, options)) {}

  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] const search::Search& search() const { return search_; }

  /// False once there is nothing more to try, or no time to. If it `only_recalls`, it ends at the
  /// first new plan.
  bool run_batch(bool only_recalls, const Deadline& deadline,
                 const std::function<void(const Progress&)>& show) {
    const int count = std::min(std::max(ledger_.laboratory().width(), least_batch),
                               evaluations_ - progress_.evaluations);
    if (count <= 0) return false;
    const std::vector<search::Point> points = search_.ask(count);
    std::vector<Specimen> specimens;
    std::vector<bool> is_recalled;
    for (const search::Point& point : points) {
      specimens.push_back({.subject = subject_, .plan = space_.at(point).plan});
      is_recalled.push_back(ledger_.recall(specimens.back()).has_value());
    }
    const auto may_measure = [&](Seconds work) {
      return !only_recalls && deadline.allows(work, progress_);
    };
    const bool is_prepared = may_measure(preparing_);
    if (is_prepared) {
      preparing_ = Seconds{seconds_taken([&] { ledger_.prepare(specimens); })};
      ledger_.time_together_if_brief(specimens);
    }
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (!ledger_.recall(specimens[i]) && !(is_prepared && may_measure({}))) return false;
      Effort effort;
      if (progress_.best_seconds) effort.hopeless_seconds = hopeless * *progress_.best_seconds;
      note(points[i], ledger_.evaluate(specimens[i], effort), is_recalled[i]);
      show(progress_);
    }
    for (const search::Point& point : leaders()) search_.offer(space_.grow_around(point));
    return !points.empty();
  }

  [[nodiscard]] std::vector<search::Point> leaders() const {
    std::vector<search::Point> points;
    for (const auto& [seconds, point] : timed_) {
      if (points.size() == finalists || seconds > within_reach * timed_.begin()->first) break;
      points.push_back(point);
    }
    return points;
  }

 private:
  void note(const search::Point& point, const Finding& finding, bool is_recalled) {
    ++progress_.evaluations;
    if (is_recalled) ++progress_.recalled;
    if (!is_sound(finding)) {
      ++progress_.failed;
      search_.tell(point, std::nullopt);
      return;
    }
    search_.tell(point, 1e3 * finding.seconds);
    timed_.emplace(finding.seconds, point);
    progress_.best_seconds = timed_.begin()->first;
  }

  const core::Subject& subject_;
  PlanSpace& space_;
  Ledger& ledger_;
  int evaluations_;
  search::Search search_;
  Progress progress_;
  Seconds preparing_{}; ///< the last batch
  std::multimap<double, search::Point> timed_;
};

} // namespace

Tuning tune(const core::Subject& subject, const TuningOptions& options,
            const plan::Knowledge& knowledge, Ledger& ledger,
            const std::function<void(const Progress&)>& show) {
  const Deadline deadline(options.time);
  const core::DeviceTraits& device = ledger.device();
  const core::Problem problem = core::problem_of(subject);
  const plan::Constraints constraints = plan::usual_constraints(device);
  const auto present = plan::choose(problem, device, constraints, knowledge);
  const auto untuned = plan::choose(problem, device, constraints, {.model = knowledge.model});
  if (!present || !untuned) {
    core::fail(Status::unsupported, "no kernel runs {} on {}", core::to_string(subject),
               device.name);
  }

  const std::optional<store::Winner> earlier = ledger.recall_winner(subject, options.name);
  PlanSpace space(problem, device, constraints, hints_for(problem, knowledge), options.search.seed);
  Hunt hunt(subject, space, options.search, ledger);
  while (hunt.run_batch(earlier.has_value(), deadline, show)) {
  }

  Tuning tuning{.subject = subject,
                .untuned = untuned->plan,
                .was_done = earlier.has_value(),
                .progress = hunt.progress(),
                .plans = space.size(),
                .dropped = space.dropped(),
                .dimensions = hunt.search().space().dimensions(),
                .result = hunt.search().result()};
  Standings& standings = tuning.standings;
  if (earlier) {
    standings.winner = store::read_plan(earlier->run.plan, subject, device).value_or(present->plan);
    standings.seconds = earlier->seconds;
    standings.untuned_seconds = earlier->untuned_seconds;
    return tuning;
  }

  Field field{.finalists = {}, .present = present->plan, .untuned = untuned->plan};
  for (const search::Point& point : hunt.leaders()) field.finalists.push_back(space.at(point).plan);
  standings = hold_finals(subject, field, ledger);
  tuning.is_replaced = standings.winner != present->plan;
  // An untuned plan that fails here gives no gain to carry over to other shapes.
  const plan::Plan& baseline = standings.untuned_seconds ? untuned->plan : standings.winner;
  ledger.record({.run = store::run_of(standings.winner, subject, device),
                 .seconds = standings.seconds,
                 .untuned_plan = store::plan_text(baseline),
                 .untuned_seconds = standings.untuned_seconds.value_or(standings.seconds),
                 .search = options.name});
  return tuning;
}

} // namespace gemmsmith::tune
