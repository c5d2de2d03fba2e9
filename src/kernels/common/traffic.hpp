// The two ceilings that every estimate starts from.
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

} // namespace gemmsmith::kernels
