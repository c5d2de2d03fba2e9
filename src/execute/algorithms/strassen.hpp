#pragma once

#include "execute/algorithms/workbench.hpp"
#include "plan/strassen.hpp"

namespace gemmsmith::execute {

/// Queues a panel of the recursion. Unless the call reads no C, only the last launch writes to its
/// output. The completion is that of one of the leaves, but for its summary.
/// Nothing for a panel that is too narrow to halve.
std::optional<Completion> multiply_by_strassen(Workbench& bench, const Call& call,
                                               const plan::Recursion& recursion);

} // namespace gemmsmith::execute
