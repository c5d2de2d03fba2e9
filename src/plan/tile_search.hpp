// The search among the shapes that tiles might have.
#pragma once

#include "plan/tiling.hpp"

#include <cmath>
#include <functional>

namespace gemmsmith::plan {

/// The size of each of about `count` equal parts of `extent`, rounded up to suit kernels.
Index part_size(Index extent, Index count);

inline Tiling with_tiles(Tiling tiling, Index tile_rows, Index tile_cols) {
  tiling.tile_rows = tile_rows;
  tiling.tile_cols = tile_cols;
  return tiling;
}

struct Priced {
  Tiling tiling;
  double seconds = HUGE_VAL;
};

/// Completes a tiling that has no routes yet. The price is infinite if there can be none.
using Price = std::function<Priced(Tiling)>;

/// A cheap way to cut `whole`, though not surely the cheapest. It looks at least as far as tiles so
/// small that there are `least_tiles` of them, and on until it has found a price.
Priced cheapest_tiling(Tiling whole, double least_tiles, Price price);

} // namespace gemmsmith::plan
