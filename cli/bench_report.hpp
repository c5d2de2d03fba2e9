// What bench says of its measurements.
#pragma once

#include "bench/device_limits.hpp"
#include "bench/measure.hpp"
#include "cli/output.hpp"

namespace gemmsmith::cli {

/// Every library on one case, in the same order for each case. The first is ours.
struct Heat {
  tune::Case spec;
  std::vector<bench::Measurement> measurements;
};

void print_heading(const core::Types& types, const core::DeviceTraits& device,
                   const bench::DeviceLimits& limits);

void print_rows(const Heat& heat);

/// Of libraries that failed or gave a wrong result.
void tell_faults(const Heat& heat);

Json to_rows(std::span<const Heat> heats, const core::DeviceTraits& device,
             const bench::DeviceLimits& limits);

/// A line for each of `ours` against each peer, over the cases that both computed correctly.
std::string summary(std::span<const Heat> heats, std::span<const std::size_t> ours,
                    std::size_t first_peer);

} // namespace gemmsmith::cli
