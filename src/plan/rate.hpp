#pragma once

namespace gemmsmith::plan {

/// How much got done in the last few seconds of work.
struct Rate {
  double done = 0, seconds = 0;

  void add(double more_done, double more_seconds) {
    // Long enough to even out tiles, and short enough to follow a card that heats up.
    constexpr double remembered_seconds = 2;
    if (more_done <= 0 || more_seconds <= 0) return;
    const double kept = seconds > remembered_seconds ? remembered_seconds / seconds : 1;
    done = kept * done + more_done;
    seconds = kept * seconds + more_seconds;
  }
};

} // namespace gemmsmith::plan
