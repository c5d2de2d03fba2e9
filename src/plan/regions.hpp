// Which tiles each member starts with, and their order. The size of a region's description does not
// depend on how many tiles it has.
#pragma once

#include "plan/tiling.hpp"

namespace gemmsmith::plan {

/// Some of the tiles of `rows` rows, which are numbered down each column in turn:
///
///     0  3 |6| |9|
///     1 |4| |7| 10      rows = 3, begin = 4, end = 10
///     2 |5| |8| 11
struct Stretch {
  Index first_row = 0, rows = 1;
  Index begin = 0, end = 0;
  bool is_backwards = false; ///< whether they are taken from the end
};

constexpr Index count_of(const Stretch& stretch) { return stretch.end - stretch.begin; }

/// Of a stretch that is not empty: the first column that it touches, and the one after the last.
constexpr std::pair<Index, Index> columns_of(const Stretch& stretch) {
  return {stretch.begin / stretch.rows, core::ceil_div(stretch.end, stretch.rows)};
}

/// Of a stretch that is not empty.
Tile first_tile(const Stretch& stretch);

/// The first `count` tiles to be taken, and the others.
std::pair<Stretch, Stretch> cut_after(const Stretch& stretch, Index count);

/// The tiles of the top `rows` rows, and the others. Those run the other way, so as to begin with
/// the columns that were used last.
std::pair<Stretch, Stretch> cut_below(const Stretch& stretch, Index rows);

/// Of the output's elements.
double part_of(const Stretch& stretch, const Tiling& tiling);

/// All the tiles.
Stretch whole_stretch(const Tiling& tiling);

/// A stretch, taken as a rectangle of at least one tile. A tile at an edge counts for less than 1.
struct Extent {
  double rows = 1, cols = 1;
};

Extent extent_of(const Stretch& stretch, const Tiling& tiling);

/// For each member, a compact region that comes near to its route's part. Some may be empty.
std::vector<Stretch> regions_of(const Tiling& tiling);

} // namespace gemmsmith::plan
