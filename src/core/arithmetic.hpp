#pragma once

#include <cstdint>
#include <optional>

namespace gemmsmith::core {

/// Sizes, positions and strides, in elements.
using Index = std::int64_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// a * b + c, unless that overflows.
inline std::optional<Index> checked_multiply_add(Index a, Index b, Index c = 0) {
  Index result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)) {
    return std::nullopt;
  }
  return result;
}

} // namespace gemmsmith::core
