// Plans as JSON, so that one can be kept, edited and replayed.
#pragma once

#include "plan/plan.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gemmsmith::plan {

inline constexpr int format_version = 1;

nlohmann::ordered_json to_json(const Plan& plan);

/// Refuses anything but a plan that computes all of `problem`, once, within the device's limits.
Plan from_json(const nlohmann::ordered_json& json, const Problem& problem,
               const DeviceTraits& device, Index scratch_budget);

} // namespace gemmsmith::plan
