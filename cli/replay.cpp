#include "cli/replay.hpp"

#include "cli/output.hpp"
#include "cli/recording.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmsmith::cli {
namespace {

std::optional<double> best_time_ms(const search::Result& result) {
  return result.best ? result.history[*result.best].cost : std::nullopt;
}

} // namespace

Replayed replay(const std::string& path, const search::Options& options) {
  const Recording recording = read_recording(path);
  search::Search search(recording.space, options);
  for (int made = 0; made < options.evaluations;) {
    // One at a time, until a fit for each would make a long search slow.
    const auto points = search.ask(std::clamp(made / 64, 1, options.evaluations - made));
    if (points.empty()) break;
    for (const search::Point& point : points) search.tell(point, recording.time_ms(point));
    made += static_cast<int>(points.size());
  }
  return {.dimensions = recording.space.dimensions(),
          .result = search.result(recording.optimum_ms),
          .optimum_ms = recording.optimum_ms};
}

void print_replay(const Replayed& replayed, bool json) {
  const search::Result& result = replayed.result;
  const std::optional<double> best_ms = best_time_ms(result);
  const double share = best_ms ? replayed.optimum_ms / *best_ms : 0;
  if (json) {
    Json all{{"best_time_ms", to_json(best_ms)}, {"share_of_best_speed", share}};
    all.update(search::to_json(result, replayed.dimensions));
    print_json(all);
    return;
  }
  fmt::print("{}, seed {}: {} evaluations in {:.2f} s, {:.0f}% of them exploring\n",
             result.strategy, result.seed, result.history.size(), result.seconds,
             100 * result.exploring_share);
  if (!best_ms || !result.best) {
    fmt::print("every one had failed; the file's best is {:g} ms\n", replayed.optimum_ms);
    return;
  }
  fmt::print("best {:g} ms at evaluation {}: {:.1f}% of the speed of the file's best, {:g} ms\n",
             *best_ms, *result.best + 1, 100 * share, replayed.optimum_ms);
  const Json best = search::to_json(result.history[*result.best].point, replayed.dimensions);
  for (const auto& [name, value] : best.items()) {
    fmt::print("  {} = {}\n", core::excerpt(name), core::text_of(value));
  }
}

} // namespace gemmsmith::cli
