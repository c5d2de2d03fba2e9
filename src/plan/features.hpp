// What the selector knows of a problem and its candidates, as small whole numbers. With those a
// model's file is short, and its trees give the same result on every machine.
#pragma once

#include "plan/planner.hpp"

#include <cstdint>

namespace gemmsmith::plan {

/// Of the features and of the analytic estimates, which a model corrects. Raise it when either
/// changes: older models then stand aside.
inline constexpr int features_revision = 1;

inline constexpr std::size_t feature_count = 57;
using FeatureRow = std::array<std::int16_t, feature_count>;

std::vector<std::string> feature_names();

/// The selector weighs so many of the first candidates. `spare` raises the limit on their number.
std::size_t weighed_count(std::span<const Candidate> candidates, std::size_t spare = 0);

/// A row for each of those.
std::vector<FeatureRow> features_of(std::span<const Candidate> candidates, const Problem& problem,
                                    const DeviceTraits& device);

/// What is learned from one kind of problem says little of another. As in "f32 strict".
std::string kind_of(const Problem& problem);

/// m, n, k, the products in a batch, and the product of all four.
using Sizes = std::array<double, 5>;
Sizes sizes_of(const Problem& problem);

} // namespace gemmsmith::plan
