#include "tune/survey.hpp"

#include "plan/features.hpp"

#include <algorithm>

namespace gemmsmith::tune {
namespace {

/// Timed beyond those that the selector weighs, to show what it misses.
constexpr std::size_t spare_candidates = 2;

constexpr Effort effort{.samples = 3, .sample_seconds = 0.0015};

/// Enough to keep each compiler busy while one takes long.
constexpr std::size_t subjects_for_each_compiler = 4;

std::vector<Specimen> specimens_of(const core::Subject& subject, const core::DeviceTraits& device) {
  const std::vector<plan::Candidate> found =
      plan::candidates(core::problem_of(subject), device, plan::usual_constraints(device));
  const std::span timed = std::span{found}.first(plan::weighed_count(found, spare_candidates));
  std::vector<Specimen> specimens;
  specimens.reserve(timed.size());
  for (const plan::Candidate& candidate : timed) {
    specimens.push_back({.subject = subject, .plan = candidate.plan});
  }
  // Slowest first, so that the device has warmed up when the close contenders come.
  std::ranges::reverse(specimens);
  return specimens;
}

} // namespace

void survey(std::span<const core::Subject> subjects, Ledger& ledger, const SurveyProgress& go_on) {
  const std::size_t at_once =
      subjects_for_each_compiler * static_cast<std::size_t>(ledger.laboratory().width());
  int done = 0, recalled = 0;
  for (std::size_t first = 0; first < subjects.size(); first += at_once) {
    std::vector<std::vector<Specimen>> each;
    std::vector<Specimen> all;
    for (const auto& subject :
         subjects.subspan(first, std::min(at_once, subjects.size() - first))) {
      std::ranges::copy(each.emplace_back(specimens_of(subject, ledger.device())),
                        std::back_inserter(all));
    }
    ledger.prepare(all);
    for (const std::vector<Specimen>& specimens : each) {
      const auto is_known = [&](const Specimen& one) { return ledger.recall(one).has_value(); };
      if (std::ranges::all_of(specimens, is_known)) ++recalled;
      ledger.time_together_if_brief(specimens);
      for (const Specimen& specimen : specimens) ledger.evaluate(specimen, effort);
      if (!go_on(++done, recalled)) return;
    }
  }
}

} // namespace gemmsmith::tune
