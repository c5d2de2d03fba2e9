#include "execute/tally.hpp"

#include <cmath>

namespace gemmsmith::execute {

void Tally::add(const Completion& panel, const std::optional<Norms>& norms, bool is_last_pass) {
  const bool is_first_to_save =
      !core::saves_work(completion_.algorithm) && core::saves_work(panel.algorithm);
  const Algorithm algorithm = is_first_to_save ? panel.algorithm : completion_.algorithm;
  if (!completion_.plan ||
      core::unit_roundoff(panel.precision) > core::unit_roundoff(completion_.precision) ||
      (is_first_to_save && panel.precision == completion_.precision)) {
    completion_ = panel;
  }
  completion_.algorithm = algorithm;
  completion_.event = panel.event;
  if (!norms || !norms_) {
    norms_.reset();
    return;
  }
  norms_->error = std::hypot(norms_->error, norms->error);
  if (is_last_pass) norms_->reference = std::hypot(norms_->reference, norms->reference);
}

void Tally::merge(const Tally& other) {
  if (other.completion_.plan) add(other.completion_, other.norms_);
}

Completion Tally::completion() const {
  Completion completion = completion_;
  if (norms_) completion.error_estimate = relative_error(*norms_);
  return completion;
}

} // namespace gemmsmith::execute
