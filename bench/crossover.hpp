// Finds the side from which a level of Strassen's algorithm pays.
#pragma once

#include "core/device_traits.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace gemmsmith::bench {

/// Cubes of one side, classical and with one level.
struct Rung {
  core::Index side = 0;
  double classical_seconds = 0, strassen_seconds = 0;
};

/// Nothing if there is no room or no time for that side.
using RungTimer = std::function<std::optional<Rung>(core::Index side)>;

struct Ladder {
  std::vector<Rung> rungs;
  core::Index crossover = 0; ///< zero if nothing was timed
  bool is_reached = false;   ///< else it is only a guess, past the last rung
};

/// Climbs through growing sides until the level has won twice in a row.
Ladder climb(const RungTimer& time);

} // namespace gemmsmith::bench
