#include "bench/crossover.hpp"

#include <bit>

namespace gemmsmith::bench {
namespace {

constexpr core::Index least_side = 512, most_side = 32768;
constexpr double least_gain = 1.01;

/// By turns a half and a third larger.
core::Index next_side(core::Index side) {
  return std::has_single_bit(static_cast<std::uint64_t>(side)) ? side * 3 / 2 : side * 4 / 3;
}

} // namespace

Ladder climb(const RungTimer& time) {
  Ladder ladder;
  int wins = 0;
  for (core::Index side = least_side; side <= most_side && wins < 2; side = next_side(side)) {
    const std::optional<Rung> rung = time(side);
    if (!rung) break;
    ladder.rungs.push_back(*rung);
    wins = least_gain * rung->strassen_seconds <= rung->classical_seconds ? wins + 1 : 0;
    ladder.is_reached = wins > 0;
    if (wins < 2) ladder.crossover = wins == 1 ? side : 2 * side;
  }
  return ladder;
}

} // namespace gemmsmith::bench
