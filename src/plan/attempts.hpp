// Which of the algorithms with fewer multiplications a call attempts, and how far. Pure.
#pragma once

#include "plan/range_finding.hpp"
#include "plan/strassen.hpp"

namespace gemmsmith::plan {

/// The first that applies to the operands is taken.
struct Attempts {
  /// The sparse product, if less than this share of A is not zero. Above 1 there is no need to
  /// look.
  double sparse_below = 0;
  RankLimits low_rank{};
  Depth strassen{};
};

inline bool is_any(const Attempts& attempts) {
  return attempts.sparse_below > 0 || attempts.low_rank.most > 0 || attempts.strassen.most > 0;
}

/// What an algorithm is up against.
struct Rivals {
  double classical_seconds = 0; ///< predicted
  double shortcut_share = 1;    ///< of that time, in a lower precision that the tolerance allows
};

/// What `method` names, or else whatever the tolerance allows and should be faster.
Attempts attempts_for(const core::Problem& problem, const core::Method& method, Accuracy accuracy,
                      const Rivals& rivals, const core::DeviceTraits& device,
                      std::span<const Crossover> crossovers);

} // namespace gemmsmith::plan
