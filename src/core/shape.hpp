// The extents of a product, and parts of one.
#pragma once

#include "core/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace gemmsmith::core {

/// The largest m, n or k.
inline constexpr Index max_extent = Index{1} << 40;

/// A is m by k, and B is k by n.
struct Shape {
  Index m = 0, n = 0, k = 0;

  bool operator==(const Shape&) const = default;
};

inline constexpr std::array axes{&Shape::m, &Shape::n, &Shape::k};

/// The part of a product that begins at row start.m, column start.n and step start.k.
struct Block {
  Shape start, size;

  bool operator==(const Block&) const = default;
};

constexpr double flops_of(const Shape& shape) {
  return 2 * static_cast<double>(shape.m) * static_cast<double>(shape.n) *
         static_cast<double>(shape.k);
}

/// Reads "MxNxK".
Shape parse_shape(std::string_view text);

std::string to_string(const Shape& shape);

/// Visits `region` in panels no larger than `panel`: all of k for one part of the result, then on
/// along its rows. A region with k = 0 still has a panel for each part of the result.
template <class Visit>
void for_each_panel(const Block& region, const Shape& panel, const Visit& visit) {
  const auto [start, size] = region;
  for (Index m = 0; m < size.m; m += panel.m) {
    for (Index n = 0; n < size.n; n += panel.n) {
      for (Index k = 0; k < std::max<Index>(size.k, 1); k += std::max<Index>(panel.k, 1)) {
        visit(Block{.start = {.m = start.m + m, .n = start.n + n, .k = start.k + k},
                    .size = {.m = std::min(panel.m, size.m - m),
                             .n = std::min(panel.n, size.n - n),
                             .k = std::min(panel.k, size.k - k)}});
      }
    }
  }
}

/// How many times for_each_panel visits. A double, since the count can pass 2^63.
inline double panel_count(const Shape& size, const Shape& panel) {
  double count = 1;
  for (const auto axis : axes) {
    if (size.*axis > 0) count *= static_cast<double>(ceil_div(size.*axis, panel.*axis));
  }
  return count;
}

} // namespace gemmsmith::core
