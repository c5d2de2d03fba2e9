#include "bench/report/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace gemmsmith::report {
namespace {

using Kind = Change::Kind;

constexpr double least_change = 0.05;

/// Equal for rows that did the same work.
std::string key_of(const tune::Case& spec, const Row& row) {
  return fmt::format("{}|{}|{} {} {}|{}|{}|{}|{}", tune::to_string(spec),
                     core::to_string(spec.types), spec.fill.density, spec.fill.rank,
                     spec.fill.noise, row.role, core::to_string(row.accuracy), row.variant,
                     row.is_from_host);
}

Kind kind_of(const Row& row, const Row& old) {
  if (!row.gflops) return Kind::wrong;
  const double margin = 1 + std::max(least_change, 2 * std::hypot(row.cv, old.cv));
  if (*row.gflops * margin < old.gflops) return Kind::slower;
  return *row.gflops / margin > old.gflops ? Kind::faster : Kind::same;
}

/// Zero for a result that is wrong now.
double ratio_of(const Change& change) {
  return change.row->gflops.value_or(0) / change.old->gflops.value_or(1);
}

std::string line_of(const Change& change) {
  const Row &row = *change.row, &old = *change.old;
  return fmt::format("  {:<7}{:.2f}x  {}, {}: from {:.1f} to {:.1f} GFLOPS, by {}{}\n",
                     name_of(change.kind), ratio_of(change), tune::to_string(change.heat->spec),
                     row.library, old.gflops.value_or(0), row.gflops.value_or(0), row.plan,
                     row.plan == old.plan ? " as before" : " in place of " + old.plan);
}

} // namespace

std::vector<Change> changes_of(const Run& run, const Run& old) {
  std::map<std::string, const Row*> earlier;
  for (const Heat& heat : old.heats) {
    for (const Row& row : heat.rows) {
      if (row.gflops) earlier.emplace(key_of(heat.spec, row), &row);
    }
  }
  std::vector<Change> changes;
  for (const Heat& heat : run.heats) {
    for (const Row& row : heat.rows) {
      Change& change = changes.emplace_back(Change{.heat = &heat, .row = &row});
      const auto match = earlier.find(key_of(heat.spec, row));
      if (match == earlier.end()) continue;
      change.old = match->second;
      change.kind = kind_of(row, *change.old);
    }
  }
  return changes;
}

std::string_view name_of(Kind kind) {
  constexpr std::array names{"unmatched", "same", "faster", "slower", "wrong"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string describe(std::span<const Change> changes, const Run& old) {
  std::map<std::string_view, Ratios> by_library;
  std::multimap<double, std::string> moved;
  std::size_t matched = 0, regressions = 0;
  for (const Change& change : changes) {
    if (change.kind == Kind::unmatched) continue;
    ++matched;
    if (change.kind != Kind::wrong)
      by_library[change.row->library].add(ratio_of(change), change.heat->spec);
    if (change.kind == Kind::same || !is_ours(*change.row)) continue;
    moved.emplace(ratio_of(change), line_of(change));
    if (change.kind != Kind::faster) ++regressions;
  }

  std::string text = fmt::format(
      "Against gemmsmith {} on {}, {} of {} rows match, with {} regression{}\n", old.version,
      old.device, matched, changes.size(), regressions, regressions == 1 ? "" : "s");
  for (const auto& [library, ratios] : by_library) {
    text += fmt::format("  {} runs at {:.2f}x its earlier speed, by the geometric mean\n", library,
                        ratios.mean());
  }
  for (const auto& [ratio, line] : moved) text += line;
  return text;
}

} // namespace gemmsmith::report
