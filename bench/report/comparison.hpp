// One run of the benchmark against an earlier one.
#pragma once

#include "bench/report/run.hpp"

#include <cstdint>

namespace gemmsmith::report {

struct Change {
  enum class Kind : std::uint8_t { unmatched, same, faster, slower, wrong };

  const Heat* heat = nullptr;
  const Row* row = nullptr;
  const Row* old = nullptr; ///< null if unmatched
  Kind kind = Kind::unmatched;
};

/// One for each row of `run`, in order. They point into both runs. A row is faster or slower if it
/// moved by more than 5%, and by more than twice the spread of the two.
std::vector<Change> changes_of(const Run& run, const Run& old);

std::string_view name_of(Change::Kind kind);

/// Lines for people: each library's mean, and then our rows that moved, regressions first.
std::string describe(std::span<const Change> changes, const Run& old);

} // namespace gemmsmith::report
