// Interprets a kernel's machine code for its first work-group. The arguments are real and the
// matrices are unknown, which is enough for every branch and address that depends on sizes alone.
#pragma once

#include "inspect/banks.hpp"

#include <cstddef>

namespace gemmsmith::inspect {

struct Dispatch {
  int group_size = 1;
  Index groups = 1;
  std::vector<std::byte> arguments{}; ///< each aligned to its size
};

/// What one instruction did, summed over the waves of the group.
struct Tally {
  Index runs = 0;
  /// Of a load or a local read: how often the wave waited for it, and the vector ALU instructions
  /// that it issued in between.
  Index awaited = 0, lead = 0;
  BankCost banks{};
  bool has_unknown_address = false; ///< in local memory
};

struct Trace {
  std::vector<Tally> tallies; ///< for each instruction
  int waves = 0;
  /// Branches and masks that depended on unknown values. Comparisons of those count as false.
  Index guesses = 0;
  bool finished = true; ///< false if a wave was stopped after `most_steps`
};

/// For each wave. A launch that long would take about a twentieth of a second.
inline constexpr Index most_steps = Index{1} << 24;

Trace trace(const Listing& listing, const Chip& chip, const Dispatch& dispatch);

} // namespace gemmsmith::inspect
