#include "train/samples.hpp"

#include "plan/budget.hpp"
#include "store/device_text.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace gemmsmith::train {
namespace {

using Group = std::vector<const store::Measurement*>;

/// The measurements of `group`, which are of one subject on one device, by candidate.
std::vector<std::vector<double>> times_of(const Group& group, const Sample& sample,
                                          Census& census) {
  std::vector<std::vector<double>> times(sample.candidates.size());
  for (const store::Measurement* measurement : group) {
    const store::Run& run = measurement->run;
    const std::optional<plan::Plan> plan = store::read_plan(run.plan, run.subject, run.device);
    if (!plan) {
      ++census.stale;
      continue;
    }
    const auto candidate = std::ranges::find(sample.candidates, *plan, &plan::Candidate::plan);
    if (candidate == sample.candidates.end()) {
      ++census.not_default;
    } else if (store::fingerprint(*plan, run.subject, run.device) != run.fingerprint) {
      ++census.stale;
    } else {
      times[static_cast<std::size_t>(candidate - sample.candidates.begin())].push_back(
          measurement->seconds);
    }
  }
  return times;
}

} // namespace

plan::Constraints constraints_for(const core::DeviceTraits& device) {
  return {.scratch_budget = plan::budget_for(device, device.global_bytes).scratch};
}

Sample sample_of(const core::Subject& subject, const core::DeviceTraits& device) {
  Sample sample{
      .device = device, .problem = core::problem_of(subject), .candidates = {}, .seconds = {}};
  sample.candidates = plan::candidates(sample.problem, device, constraints_for(device));
  sample.seconds.resize(sample.candidates.size());
  return sample;
}

Samples samples_of(std::span<const store::Measurement> measurements) {
  Samples found;
  Census& census = found.census;
  std::map<std::string, Group> groups;
  for (const store::Measurement& measurement : measurements) {
    const store::Run& run = measurement.run;
    if (measurement.outcome != store::Outcome::timed || !(measurement.seconds > 0)) {
      ++census.failed;
    } else if (!core::supports(run.device, run.subject.types.operand)) {
      ++census.stale;
    } else {
      groups[store::subject_text(run.subject) + store::device_text(run.device)].push_back(
          &measurement);
    }
  }

  for (const auto& [key, group] : groups) {
    Sample sample = sample_of(group.front()->run.subject, group.front()->run.device);
    const std::vector<std::vector<double>> times = times_of(group, sample, census);
    Index measured = 0, count = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (times[i].empty()) continue;
      sample.seconds[i] = median_of(times[i]);
      ++measured;
      count += std::ssize(times[i]);
    }
    (measured > 1 ? census.used : census.unrivalled) += count;
    if (measured > 1) found.samples.push_back(std::move(sample));
  }
  return found;
}

double median_of(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  if (values.size() % 2 == 1) return *upper;
  return std::midpoint(*std::max_element(values.begin(), upper), *upper);
}

} // namespace gemmsmith::train
