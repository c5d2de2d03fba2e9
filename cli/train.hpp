// The half of `gemmsmith train` that needs no device.
#pragma once

#include "cli/commands.hpp"
#include "store/records.hpp"

#include <cstdint>

namespace gemmsmith::cli {

struct FitOptions {
  std::optional<std::string> output; ///< else the model goes where the library looks for it
  bool evaluates = false;            ///< judges the model in use, and fits none
  std::uint64_t seed = 1;
};

/// `measurements` are of one architecture. Prints the report, and gives the exit status.
int fit_or_evaluate(const CommonOptions& common,
                    const std::vector<store::Measurement>& measurements, const FitOptions& options);

} // namespace gemmsmith::cli
