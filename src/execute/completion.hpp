#pragma once

#include "execute/executor.hpp"

#include <memory>
#include <optional>

namespace gemmsmith::execute {

/// What became of a call.
struct Completion {
  cl::Event event;
  /// Null if there was nothing to launch. Of a call in panels, the least precise one's.
  std::shared_ptr<const PreparedPlan> plan;
  Precision precision = Precision::f32;
  Algorithm algorithm = Algorithm::classical;
  std::optional<double> error_estimate{}; ///< under a tolerance, where the check could run
  /// Each device's part of the call, where several might have had one.
  std::vector<double> shares{};
  std::string summary{}; ///< where there is more to say than the plan's own
};

inline const std::string& summary_of(const Completion& completion) {
  return completion.summary.empty() && completion.plan ? completion.plan->summary
                                                       : completion.summary;
}

} // namespace gemmsmith::execute
