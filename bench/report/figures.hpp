// The charts of a run, each as inline SVG. One that the run has no data for is empty.
#pragma once

#include "bench/report/run.hpp"

namespace gemmsmith::report {

/// A timing that spreads more is a poor one.
inline constexpr double steady_cv = 0.05;

/// The CSS class that gives a library its colour throughout a page.
std::string colour_of(const Run& run, std::string_view library);

/// Of products of square matrices that are not transposed.
std::string speed_by_size(const Run& run, bool is_logarithmic);

std::string ratio_by_shape(const Run& run, const std::string& peer);
std::string roofline(const Run& run);
std::string error_by_depth(const Run& run);
std::string spread_by_library(const Run& run);
std::string predicted_and_measured(const Run& run);
std::string transfer_by_shape(const Run& run);

} // namespace gemmsmith::report
