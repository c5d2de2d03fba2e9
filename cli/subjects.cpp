#include "cli/subjects.hpp"

#include "bench/measure.hpp"
#include "core/error.hpp"
#include "plan/shortcut.hpp"
#include "tune/shapes.hpp"

namespace gemmsmith::cli {

std::vector<std::pair<core::Subject, Accuracy>> kinds_of(const ProductOptions& product) {
  const tune::Case spec = case_of(product, {});
  core::Subject like = tune::subject_of(spec, {.epilogue = epilogue_of(product, spec.types),
                                               .weights = compression_of(product, spec.types)});
  std::vector<std::pair<core::Subject, Accuracy>> kinds;
  for (const Accuracy accuracy : accuracies_of(product)) {
    like.accuracy = accuracy.mode();
    kinds.emplace_back(like, accuracy);
  }
  return kinds;
}

core::Subject as_attempted(core::Subject subject, Accuracy accuracy,
                           const core::DeviceTraits& device) {
  plan::require_support(subject.types.operand, device);
  bench::check_fits(tune::case_of(subject), device);
  if (subject.weights.bits > 0 && subject.batch > 1) {
    core::refuse("{} cannot be timed: compressed weights are one matrix, not a batch",
                 core::to_string(subject));
  }
  if (accuracy.tolerance() && subject.accuracy == Accuracy::full && !subject.shortcut) {
    const plan::Constraints constraints = plan::usual_constraints(device);
    subject.shortcut =
        plan::first_attempt(core::problem_of(subject), accuracy, device, constraints).shortcut;
  }
  return tune::as_launched(subject, device);
}

} // namespace gemmsmith::cli
