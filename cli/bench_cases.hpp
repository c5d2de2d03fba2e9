// What a benchmark multiplies.
#pragma once

#include "bench/report/run.hpp"
#include "cli/commands.hpp"
#include "core/device_traits.hpp"

namespace gemmsmith::cli {

/// Whether neither the arguments nor a file nor a suite name any.
bool names_no_shape(const BenchOptions& options);

/// Where no shape is named, those of `old` if there is one, and else a few squares.
std::vector<tune::Case> cases_for(const ProductOptions& product, const BenchOptions& options,
                                  const std::optional<report::Run>& old,
                                  const core::DeviceTraits& device);

/// With the types and the accuracies of `old`, where no option gives others.
ProductOptions as_before(ProductOptions product, const report::Run& old);

} // namespace gemmsmith::cli
