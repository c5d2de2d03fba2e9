#include "plan/regions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmsmith::plan {
namespace {

/// Of the cuts at 0 to `most`, the one whose first piece comes nearest to `part` of the output.
std::pair<Stretch, Stretch> nearest_cut(const auto& cut_at, Index most, double part,
                                        const Tiling& tiling) {
  const auto excess = [&](Index place) { return part_of(cut_at(place).first, tiling) - part; };
  Index low = 0, high = most;
  while (high - low > 1) {
    const Index middle = low + (high - low) / 2;
    (excess(middle) < 0 ? low : high) = middle;
  }
  return cut_at(std::abs(excess(low)) < std::abs(excess(high)) ? low : high);
}

/// Parts the members into two sides of about equal weight, and the region across its longer side.
// NOLINTNEXTLINE(misc-no-recursion): on ever fewer members
void deal(const Stretch& region, std::span<const double> parts, std::span<Stretch> regions,
          const Tiling& tiling) {
  if (parts.size() == 1) regions.front() = region;
  if (parts.size() == 1 || count_of(region) == 0) return;
  const double total = std::accumulate(parts.begin(), parts.end(), 0.0);
  std::size_t count = 1;
  double weight = parts.front();
  for (; count + 1 < parts.size() && weight + parts[count] / 2 < total / 2; ++count)
    weight += parts[count];

  const double part = part_of(region, tiling) * weight / total;
  const Extent extent = extent_of(region, tiling);
  const bool is_tall = extent.rows * static_cast<double>(tiling.tile_rows) >
                       extent.cols * static_cast<double>(tiling.tile_cols);
  const auto by_rows = [&](Index rows) { return cut_below(region, rows); };
  const auto by_tiles = [&](Index tiles) { return cut_after(region, tiles); };
  const auto [first, second] = is_tall && region.rows > 1 && count_of(region) > region.rows
                                   ? nearest_cut(by_rows, region.rows, part, tiling)
                                   : nearest_cut(by_tiles, count_of(region), part, tiling);
  deal(first, parts.first(count), regions.first(count), tiling);
  deal(second, parts.subspan(count), regions.subspan(count), tiling);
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
  if (count_of(stretch) == 0) return 0;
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

Stretch whole_stretch(const Tiling& tiling) {
  return {.rows = tiles_down(tiling), .end = tiles_down(tiling) * tiles_across(tiling)};
}

Extent extent_of(const Stretch& stretch, const Tiling& tiling) {
  // A tile at an edge saves about half of what it lacks.
  const auto mean = [](Index count, double size) {
    return (static_cast<double>(count) + std::min(size, static_cast<double>(count))) / 2;
  };
  const double down = static_cast<double>(tiling.rows) / static_cast<double>(tiling.tile_rows);
  const double across = static_cast<double>(tiling.cols) / static_cast<double>(tiling.tile_cols);
  const double tiles =
      std::max(mean(count_of(stretch), part_of(stretch, tiling) * down * across), 1.0);
  const double rows =
      std::clamp(mean(stretch.rows, down - static_cast<double>(stretch.first_row)), 1.0, tiles);
  return {.rows = rows, .cols = tiles / rows};
}

std::vector<Stretch> regions_of(const Tiling& tiling) {
  std::vector<double> parts;
  for (const std::optional<Route>& route : tiling.routes) {
    if (route) parts.push_back(route->part);
  }
  std::vector<Stretch> regions(parts.size());
  deal(whole_stretch(tiling), parts, regions, tiling);
  for (std::size_t i = 0; i < tiling.routes.size(); ++i) {
    if (!tiling.routes[i]) regions.emplace(regions.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return regions;
}

} // namespace gemmsmith::plan
