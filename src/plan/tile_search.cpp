#include "plan/tile_search.hpp"

#include <algorithm>

namespace gemmsmith::plan {
namespace {

/// The sizes of 1, 2, 3, 4, 6, 8, 12 and so on equal parts, without repeats.
std::vector<Index> ladder_for(Index extent) {
  std::vector<Index> sizes{extent};
  for (Index power = 2; sizes.back() > 1; power *= 2) {
    for (const Index count : {power, power + power / 2}) {
      const Index size = part_size(extent, count);
      if (size < sizes.back()) sizes.push_back(size);
    }
  }
  return sizes;
}

/// A shape is a rung on the ladder for each side.
class ShapeSearch {
 public:
  ShapeSearch(Tiling whole, Price price)
      : whole_(std::move(whole)), price_(std::move(price)), heights_(ladder_for(whole_.rows)),
        widths_(ladder_for(whole_.cols)), is_seen_(heights_.size() * widths_.size()) {}

  Priced best(double least_tiles) && {
    try_squares(least_tiles);
    // Slots come whole, so the price has many valleys. A short call has no time to see them all.
    constexpr double worth_a_wide_look = 2e-3;
    if (best_.seconds > worth_a_wide_look * least_tiles) try_around(best_rungs_, 3, octave);
    for (std::optional<Rungs> centre; centre != best_rungs_;) {
      centre = best_rungs_;
      try_around(*centre, 1, 1);
    }
    return std::move(best_);
  }

 private:
  struct Rungs {
    Index down = 0, across = 0;

    bool operator==(const Rungs&) const = default;
  };

  static constexpr Index octave = 2;

  [[nodiscard]] Tiling tiling_at(const Rungs& rungs) const {
    return with_tiles(whole_, heights_[static_cast<std::size_t>(rungs.down)],
                      widths_[static_cast<std::size_t>(rungs.across)]);
  }

  /// Its price, or infinity if it is off the ladders or has been tried.
  double try_at(const Rungs& rungs) {
    const auto [down, across] = rungs;
    if (std::min(down, across) < 0 || down >= std::ssize(heights_) ||
        across >= std::ssize(widths_)) {
      return HUGE_VAL;
    }
    const auto index = static_cast<std::size_t>(down * std::ssize(widths_) + across);
    if (is_seen_[index]) return HUGE_VAL;
    is_seen_[index] = true;
    Priced priced = price_(tiling_at(rungs));
    const double seconds = priced.seconds;
    if (seconds < best_.seconds) {
      best_ = std::move(priced);
      best_rungs_ = rungs;
    }
    return seconds;
  }

  /// From the whole, halves the longer side until that is clearly for the worse.
  void try_squares(double least_tiles) {
    for (Rungs rungs;;) {
      const Tiling tiling = tiling_at(rungs);
      const double tiles =
          static_cast<double>(tiles_down(tiling)) * static_cast<double>(tiles_across(tiling));
      const double seconds = try_at(rungs);
      if (seconds > 1.3 * best_.seconds && tiles >= least_tiles) return;
      if (tiling.tile_rows == 1 && tiling.tile_cols == 1) return;
      if (tiling.tile_rows >= tiling.tile_cols) {
        rungs.down = std::min(rungs.down + octave, std::ssize(heights_) - 1);
      } else {
        rungs.across = std::min(rungs.across + octave, std::ssize(widths_) - 1);
      }
    }
  }

  void try_around(Rungs centre, Index steps, Index stride) {
    for (Index i = -steps; i <= steps; ++i) {
      for (Index j = -steps; j <= steps; ++j) {
        try_at({.down = centre.down + i * stride, .across = centre.across + j * stride});
      }
    }
  }

  Tiling whole_;
  Price price_;
  std::vector<Index> heights_, widths_;
  std::vector<bool> is_seen_;
  Priced best_;
  Rungs best_rungs_;
};

} // namespace

Index part_size(Index extent, Index count) {
  const Index size = core::ceil_div(extent, count);
  for (const auto& [least, multiple] : {std::pair{2048, 256}, {256, 128}, {128, 64}, {32, 16}}) {
    if (size >= least) return std::min(core::round_up(size, multiple), extent);
  }
  return size;
}

Priced cheapest_tiling(Tiling whole, double least_tiles, Price price) {
  return ShapeSearch(std::move(whole), std::move(price)).best(least_tiles);
}

} // namespace gemmsmith::plan
