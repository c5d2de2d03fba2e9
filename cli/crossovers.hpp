#pragma once

#include "cli/commands.hpp"

namespace gemmsmith::cli {

/// `tune --algorithm strassen`.
int tune_crossovers(const CommonOptions& common, const ProductOptions& product,
                    const MeasuringOptions& options);

} // namespace gemmsmith::cli
