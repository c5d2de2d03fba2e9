// Cutting a batch into launches.
#pragma once

#include "plan/planner.hpp"

namespace gemmsmith::plan {

/// `count` of the batch's products. A single one is no batch, so that every family can take it.
Problem part_of_batch(Problem problem, Index count);

/// How many of the batch's products go in one launch. With 1 they are best run one by one, as large
/// ones are. For any greater count up to this, candidates() has a plan.
Index items_per_launch(const Problem& problem, const DeviceTraits& device,
                       const Constraints& constraints);

} // namespace gemmsmith::plan
