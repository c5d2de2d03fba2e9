#include "plan/regions.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace gemmsmith::plan {
namespace {

/// How many of the stretch's first tiles come nearest to `part` of the output.
Index count_for(double part, const Stretch& stretch, const Tiling& tiling) {
  const auto excess = [&](Index count) {
    return part_of(cut_after(stretch, count).first, tiling) - part;
  };
  Index few = 0, many = count_of(stretch);
  while (many - few > 1) {
    const Index middle = few + (many - few) / 2;
    (excess(middle) < 0 ? few : many) = middle;
  }
  return std::abs(excess(few)) < std::abs(excess(many)) ? few : many;
}

} // namespace

Tile first_tile(const Stretch& stretch) {
  const Index number = stretch.is_backwards ? stretch.end - 1 : stretch.begin;
  return {.row = stretch.first_row + number % stretch.rows, .col = number / stretch.rows};
}

std::pair<Stretch, Stretch> cut_after(const Stretch& stretch, Index count) {
  Stretch first = stretch, rest = stretch;
  if (stretch.is_backwards) {
    first.begin = rest.end = stretch.end - count;
  } else {
    first.end = rest.begin = stretch.begin + count;
  }
  return {first, rest};
}

std::pair<Stretch, Stretch> cut_below(const Stretch& stretch, Index rows) {
  const auto above = [&](Index number) {
    return number / stretch.rows * rows + std::min(number % stretch.rows, rows);
  };
  return {{.first_row = stretch.first_row,
           .rows = rows,
           .begin = above(stretch.begin),
           .end = above(stretch.end),
           .is_backwards = stretch.is_backwards},
          {.first_row = stretch.first_row + rows,
           .rows = stretch.rows - rows,
           .begin = stretch.begin - above(stretch.begin),
           .end = stretch.end - above(stretch.end),
           .is_backwards = !stretch.is_backwards}};
}

double part_of(const Stretch& stretch, const Tiling& tiling) {
  const auto height = [&](Index rows) {
    return static_cast<double>(
        std::min(rows * tiling.tile_rows, tiling.rows - stretch.first_row * tiling.tile_rows));
  };
  const auto width = [&](Index cols) {
    return static_cast<double>(std::min(cols * tiling.tile_cols, tiling.cols));
  };
  const auto elements_before = [&](Index number) {
    const Index col = number / stretch.rows;
    return height(stretch.rows) * width(col) +
           height(number % stretch.rows) * (width(col + 1) - width(col));
  };
  return (elements_before(stretch.end) - elements_before(stretch.begin)) /
         (static_cast<double>(tiling.rows) * static_cast<double>(tiling.cols));
}

std::vector<std::vector<Stretch>> regions_of(const Tiling& tiling) {
  const Index down = tiles_down(tiling), strips = std::min(tiling.strips, down);
  std::size_t last = tiling.routes.size() - 1;
  while (!tiling.routes[last]) --last;

  std::vector<std::vector<Stretch>> regions(tiling.routes.size());
  const auto part = [&](std::size_t member) {
    const std::optional<Route>& route = tiling.routes[member];
    return route ? route->part : 0;
  };
  std::size_t member = 0;
  double owed = part(0);
  for (Index strip = 0; strip < strips; ++strip) {
    const Index first_row = down * strip / strips, rows = down * (strip + 1) / strips - first_row;
    Stretch rest{.first_row = first_row,
                 .rows = rows,
                 .end = rows * tiles_across(tiling),
                 .is_backwards = strip % 2 == 1};
    while (count_of(rest) > 0) {
      Index count = member == last ? count_of(rest) : count_for(owed, rest, tiling);
      if (!tiling.routes[member]) count = 0;
      Stretch own;
      std::tie(own, rest) = cut_after(rest, count);
      if (count > 0) regions[member].push_back(own);
      owed -= part_of(own, tiling);
      if (count_of(rest) > 0) owed += part(++member);
    }
  }
  return regions;
}

} // namespace gemmsmith::plan
