// The host's half of marks.cl.
#pragma once

#include "core/problem.hpp"

namespace gemmsmith::kernels {

inline constexpr int cell_m = 16, cell_n = 32;

/// At the start of scratch.
constexpr core::Index mark_bytes(const core::Shape& shape) {
  return core::round_up(core::ceil_div(shape.m, cell_m) * core::ceil_div(shape.n, cell_n), 128);
}

/// The scratch of a kernel that can repair, and needs none otherwise.
constexpr core::Index marks_read(const core::Problem& problem) {
  return problem.repairs ? mark_bytes(problem.shape) : 0;
}

} // namespace gemmsmith::kernels
