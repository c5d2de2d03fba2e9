#pragma once

#include "core/device_traits.hpp"
#include "core/subject.hpp"
#include "tune/case.hpp"

#include <string_view>
#include <vector>

namespace gemmsmith::bench {

/// Reads a table with a header that names the columns m, n and k, and if it likes trans_a, trans_b,
/// batch and group. Other columns are ignored, but one that asks for another product is refused.
std::vector<tune::Case> read_shapes(const std::string& path, const core::Types& types);

/// Reads such a table or a log of shapes, or several joined into one, and gives each subject once.
/// A column that is missing, or a cell that is empty, takes its value from `defaults`. A line of a
/// log that was cut short is left out, with a warning.
std::vector<core::Subject> read_subjects(const std::string& path, const core::Subject& defaults);

/// All of shapes/standard.csv for "standard", or one of its groups; squares from 64 up for "sizes";
/// or for "random", 60 seeded shapes on which no shipped model was trained.
std::vector<tune::Case> suite(std::string_view name, const core::Types& types,
                              const core::DeviceTraits& device);

} // namespace gemmsmith::bench
