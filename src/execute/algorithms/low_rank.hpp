// Products through thin matrices: factors that were kept, or a basis that is found on the way.
#pragma once

#include "execute/algorithms/workbench.hpp"
#include "plan/range_finding.hpp"

namespace gemmsmith::execute {

/// For a call under a tolerance. Nothing if the range finder gives up, and then nothing is written.
std::optional<Completion> multiply_through_basis(Workbench& bench, const Call& call,
                                                 const plan::RankLimits& limits);

/// For a call with a factored operand.
Completion multiply_through_factors(Workbench& bench, const Call& call);

} // namespace gemmsmith::execute
