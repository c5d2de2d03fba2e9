// The ceilings that every estimate starts from.
#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels {

/// The multiply-adds of one core in one cycle, without matrix units.
inline double core_lanes(const Problem& problem, const DeviceTraits& device) {
  return core::peak_flops(device, problem.types.sum) /
         (2e6 * core::core_count(device) * device.clock_mhz);
}

/// The time to move each operand through memory once, which no launch can beat.
inline double memory_seconds(const Problem& problem, const DeviceTraits& device) {
  const auto m = static_cast<double>(problem.shape.m);
  const auto n = static_cast<double>(problem.shape.n);
  const auto k = static_cast<double>(problem.shape.k);
  const core::Types& types = problem.types;
  const int result_bytes =
      core::size_of(types.output) + (problem.reads_c ? core::size_of(types.addend) : 0);
  const double operand_bits = m * core::element_bits(types.operand, problem.a.compression) +
                              n * core::element_bits(types.operand, problem.b.compression);
  return (operand_bits / 8 * k + m * n * result_bytes) * static_cast<double>(problem.batch.count) /
         core::memory_bandwidth(device);
}

/// From one call to the next, if its launches work for `seconds` in all. Fitted to an H100.
inline double queued_seconds(double seconds, int launches, const DeviceTraits& device) {
  const double launch = core::launch_seconds(device);
  // However little they do, launches follow one another no faster than the second of these. Its
  // share of their work keeps the order among those that are so short.
  return std::max(seconds + 0.25 * launch, 0.9 * launches * launch + 0.01 * seconds);
}

} // namespace gemmsmith::kernels
