#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels {

/// The time to move each operand through memory once, which no launch can beat.
inline double memory_seconds(const Problem& problem, const DeviceTraits& device) {
  const auto m = static_cast<double>(problem.shape.m);
  const auto n = static_cast<double>(problem.shape.n);
  const auto k = static_cast<double>(problem.shape.k);
  const double elements = (m + n) * k + (problem.reads_c ? 2 : 1) * m * n;
  return elements * core::size_of(problem.type) / core::memory_bandwidth(device);
}

} // namespace gemmsmith::kernels
