// The end of a tuning run. The fastest of many short timings is partly just the luckiest, so it
// must win again, in a rerun that took no part in choosing it.
#pragma once

#include "tune/ledger.hpp"

namespace gemmsmith::tune {

struct Standings {
  plan::Plan winner;
  double seconds = 0;
  /// In the same rerun, unless that plan has failed on this device.
  std::optional<double> untuned_seconds;
};

struct Field {
  std::vector<plan::Plan> finalists; ///< sound ones
  plan::Plan present;                ///< that calls use now
  plan::Plan untuned;
};

/// Whether, round for round, the challenger is faster by more than chance and by enough to matter.
bool wins_beyond_noise(std::span<const double> challenger, std::span<const double> holder);

/// Fails if no plan is right on awkward shapes too.
Standings hold_finals(const core::Subject& subject, Field field, Ledger& ledger);

} // namespace gemmsmith::tune
