#include "tune/plan_space.hpp"

#include "kernels/common/job_time.hpp"
#include "tune/neighbours.hpp"
#include "tune/workload.hpp"

#include <algorithm>
#include <set>

namespace gemmsmith::tune {
namespace {

using kernels::Kernel;
using plan::Candidate;

/// As a multiple of the best estimate. It is seldom so wrong that a slower plan would win.
constexpr double most_slowdown = 1.5;
/// Peeling a kernel is tried unless the estimate puts it this far behind the same kernel whole.
constexpr double most_for_peeling = 1.05;

/// So many of the planner's plans are tried whatever their estimates.
constexpr std::size_t least_starts = 3, most_starts = 12;
constexpr std::size_t cuts_for_each = 2;
constexpr int walks = 800, longest_walk = 4;

const Kernel& leader(const Candidate& candidate) { return candidate.plan.steps.front().kernel; }

/// What tells a plan from the others of its family.
std::vector<std::pair<std::string_view, int>> traits_of(const plan::Plan& plan) {
  const auto& [kernel, region, panel, repair] = plan.steps.front();
  std::vector<std::pair<std::string_view, int>> traits{{"peeled", plan.steps.size() > 1}};
  if (repair) traits.emplace_back("repair_cuts_k", kernels::cuts_k(*repair));
  for (std::size_t i = 0; const kernels::Parameter& parameter : kernel.family->parameters()) {
    traits.emplace_back(parameter.name, kernel.config[i++]);
  }
  return traits;
}

} // namespace

PlanSpace::PlanSpace(const core::Problem& problem, core::DeviceTraits device,
                     plan::Constraints constraints, std::span<const Kernel> hints,
                     std::uint64_t seed)
    : problem_(problem), device_(std::move(device)), constraints_(std::move(constraints)),
      most_item_bytes_(kernels::most_item_bytes(device_)) {
  std::vector<Candidate> usual = plan::candidates(problem_, device_, constraints_);
  if (usual.size() > 1) usual.pop_back(); // the last resort
  slowest_seconds_ = most_slowdown * usual.at(0).seconds;
  for (const Candidate& candidate : usual) {
    const auto& [family, config] = leader(candidate);
    most_item_bytes_ =
        std::max(most_item_bytes_, family->footprint(config, problem_, device_).item_bytes);
  }

  std::vector<Candidate> all = plan::candidates_led_by(hints, problem_, device_, constraints_);
  for (std::size_t i = 0; i < std::min(usual.size(), most_starts); ++i) {
    if (i < least_starts || usual[i].seconds <= slowest_seconds_) all.push_back(usual[i]);
  }
  const std::size_t start_count = all.size();
  std::vector<Kernel> seeds(start_count);
  std::ranges::transform(all, seeds.begin(), leader);
  std::ranges::move(plans_led_by(explore(seeds, seed)), std::back_inserter(all));

  lay_out(all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto point = add(all[i]);
    if (point && i < start_count) starts_.push_back(*point);
  }
}

search::Space PlanSpace::space() const {
  std::vector<search::Point> points;
  points.reserve(plans_.size());
  for (const auto& [point, candidate] : plans_) points.push_back(point);
  return {dimensions_, std::move(points)};
}

std::vector<search::Point> PlanSpace::grow_around(const search::Point& point) {
  const Kernel centre = leader(at(point));
  std::vector<Kernel> kernels = cuts_of(centre, problem_, device_);
  for (const Kernel& next : neighbours(centre, problem_, device_)) admit(next, kernels);
  std::vector<search::Point> added;
  for (const Candidate& candidate : plans_led_by(kernels)) {
    if (auto next = add(candidate)) added.push_back(std::move(*next));
  }
  return added;
}

/// Whether it has whole waves, and its numbers should stay in registers.
bool PlanSpace::fits(const Kernel& kernel) const {
  const kernels::Footprint footprint = kernel.family->footprint(kernel.config, problem_, device_);
  const core::Architecture& architecture = core::architecture(device_.architecture);
  if (footprint.item_bytes > most_item_bytes_) return false;
  if (footprint.threads == 1 && device_.is_cpu) return true;
  return footprint.threads % architecture.wave_width == 0 &&
         footprint.threads * footprint.item_bytes <= Index{architecture.register_kib} * 1024;
}

/// Whether `kernel` is worth trying. The first time, it and its best cuts go into `admitted`.
bool PlanSpace::admit(const Kernel& kernel, std::vector<Kernel>& admitted) {
  const auto [known, is_new] = is_admitted_.try_emplace({kernel.family->name(), kernel.config});
  if (!is_new) return known->second;
  std::vector<Kernel> forms;
  if (fits(kernel)) forms = cuts_of(kernel, problem_, device_);
  forms.resize(std::min(forms.size(), 1 + cuts_for_each));
  std::erase_if(forms, [this](const Kernel& form) {
    return form.family->estimate(form.config, problem_, device_).seconds > slowest_seconds_;
  });
  std::ranges::copy(forms, std::back_inserter(admitted));
  if (forms.empty()) ++dropped_;
  return known->second = !forms.empty();
}

/// All that lie one step from a seed, and the stops of random walks that go further.
std::vector<Kernel> PlanSpace::explore(std::span<const Kernel> seeds, std::uint64_t seed) {
  std::vector<Kernel> admitted;
  for (const Kernel& start : seeds) {
    admit(cuts_of(start, problem_, device_).front(), admitted);
    for (const Kernel& next : neighbours(start, problem_, device_)) admit(next, admitted);
  }
  auto one_of = [seed, drawn = Index{0}](const auto& choices) mutable {
    return choices[random_bits(seed, drawn++) % choices.size()];
  };
  for (int walk = 0; walk < walks; ++walk) {
    Kernel here = one_of(seeds);
    for (int step = 0; step < longest_walk; ++step) {
      const std::vector<Kernel> around = neighbours(here, problem_, device_);
      if (around.empty()) break;
      if (const Kernel next = one_of(around); admit(next, admitted)) here = next;
    }
  }
  return admitted;
}

std::vector<Candidate> PlanSpace::plans_led_by(std::span<const Kernel> kernels) const {
  std::vector<Candidate> found = plan::candidates_led_by(kernels, problem_, device_, constraints_);
  std::erase_if(found, [this](const Candidate& candidate) {
    if (candidate.seconds > slowest_seconds_) return true;
    const auto& [family, config] = leader(candidate);
    return candidate.plan.steps.size() > 1 && !family->leaves_marks(problem_) &&
           candidate.seconds >
               most_for_peeling * family->estimate(config, problem_, device_).seconds;
  });
  return found;
}

/// Families share a dimension where they share a parameter's name.
void PlanSpace::lay_out(std::span<const Candidate> candidates) {
  std::set<std::string> families;
  std::map<std::string_view, std::set<double>> values;
  for (const Candidate& candidate : candidates) {
    families.emplace(leader(candidate).family->name());
    for (const auto& [name, value] : traits_of(candidate.plan)) values[name].insert(value);
  }
  dimensions_.push_back(
      {.name = "family", .labels = {families.begin(), families.end()}, .is_structural = true});
  for (const auto& [name, taken] : values) {
    // Switches and counts of stages: staging, layout and schedule, as opposed to sizes.
    dimensions_.push_back({.name = std::string(name),
                           .values = {taken.begin(), taken.end()},
                           .is_structural = *taken.rbegin() <= 2});
  }
}

/// Nothing if it is there already, or has a value that no dimension has.
std::optional<search::Point> PlanSpace::add(const Candidate& candidate) {
  search::Point point(dimensions_.size(), search::absent);
  const auto& families = dimensions_.front().labels;
  point.front() = static_cast<int>(std::ranges::find(families, leader(candidate).family->name()) -
                                   families.begin());
  for (const auto& [name, value] : traits_of(candidate.plan)) {
    const auto dimension = std::ranges::find(dimensions_, name, &search::Dimension::name);
    const auto position = std::ranges::find(dimension->values, value);
    if (position == dimension->values.end()) return std::nullopt;
    point[static_cast<std::size_t>(dimension - dimensions_.begin())] =
        static_cast<int>(position - dimension->values.begin());
  }
  return plans_.try_emplace(point, candidate).second ? std::optional{point} : std::nullopt;
}

} // namespace gemmsmith::tune
