// What bench says of its measurements.
#pragma once

#include "bench/device_limits.hpp"
#include "bench/measure.hpp"
#include "bench/report/comparison.hpp"
#include "cli/output.hpp"

namespace gemmsmith::cli {

/// Every library on one case, in the same order for each case. The first is ours.
struct Heat {
  tune::Case spec;
  std::vector<bench::Measurement> measurements;
  std::optional<double> transfer_seconds{};
};

void print_heading(std::FILE* to, const core::Types& types, const core::DeviceTraits& device,
                   const bench::DeviceLimits& limits);

void print_rows(std::FILE* to, const Heat& heat);

/// Of libraries that failed or gave a wrong result.
void tell_faults(const Heat& heat);

Json to_rows(std::span<const Heat> heats, const core::DeviceTraits& device,
             const bench::DeviceLimits& limits);

/// `changes` has one for each of the rows.
void add_changes(std::span<const report::Change> changes, Json& rows);

/// After several cases, a line for each accuracy against each peer.
std::string summary_of(const report::Run& run);

} // namespace gemmsmith::cli
