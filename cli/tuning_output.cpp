#include "cli/tuning_output.hpp"

#include "plan/serialise.hpp"

#include <fmt/format.h>

namespace gemmsmith::cli {
namespace {

std::optional<double> gain_of(const tune::Standings& standings) {
  if (!standings.untuned_seconds) return std::nullopt;
  return *standings.untuned_seconds / standings.seconds;
}

std::string_view verdict_of(const tune::Tuning& tuning) {
  if (tuning.was_done) return "an earlier run finished this; --fresh tunes it again";
  return tuning.is_replaced ? "it won the rerun, and calls use it from now on"
                            : "calls use it already, and nothing beat it beyond the noise";
}

tune::Facts facts_of(const tune::Tuning& tuning) {
  const auto& [winner, seconds, untuned_seconds] = tuning.standings;
  const auto timed = [&](const plan::Plan& plan, std::optional<double> time) {
    if (!time) return plan::summary(plan) + ", which failed here; please report `gemmsmith check`";
    return fmt::format("{}, {:.4g} ms: {}", speed_text(tuning.subject, *time), 1e3 * *time,
                       plan::summary(plan));
  };
  const auto gain = gain_of(tuning.standings);
  const tune::Progress& progress = tuning.progress;
  return {{"Untuned", timed(tuning.untuned, untuned_seconds)},
          {"Best", timed(winner, seconds)},
          {"Kernel", kernels::to_string(winner.steps.front().kernel)},
          {"Gain",
           fmt::format("{}{}", gain ? fmt::format("{:.3f}x; ", *gain) : "", verdict_of(tuning))},
          {"Search",
           fmt::format("{}, {} of {} plans in {:.0f} s ({} from the store, {} failed); {} "
                       "configs were dropped by estimate",
                       tuning.result.strategy, progress.evaluations, tuning.plans,
                       tuning.result.seconds, progress.recalled, progress.failed, tuning.dropped)}};
}

Json details_of(const tune::Tuning& tuning) {
  const core::Subject& subject = tuning.subject;
  const tune::Standings& standings = tuning.standings;
  const auto speed = [&](std::optional<double> seconds) {
    return seconds ? Json(gflops(core::problem_of(subject), *seconds)) : Json();
  };
  Json details = to_json(subject);
  details.update({{"product", core::to_string(subject)},
                  {"evaluations", tuning.progress.evaluations},
                  {"recalled", tuning.progress.recalled},
                  {"failed", tuning.progress.failed},
                  {"plans", tuning.plans},
                  {"dropped", tuning.dropped},
                  {"plan", plan::summary(standings.winner)},
                  {"recipe", plan::to_json(standings.winner)},
                  {"seconds", standings.seconds},
                  {"gflops", speed(standings.seconds)},
                  {"untuned_plan", plan::summary(tuning.untuned)},
                  {"untuned_gflops", speed(standings.untuned_seconds)},
                  {"gain", to_json(gain_of(standings))},
                  {"replaced", tuning.is_replaced},
                  {"search", search::to_json(tuning.result, tuning.dimensions)}});
  return details;
}

} // namespace

std::string speed_text(const core::Subject& subject, double seconds) {
  const double speed = gflops(core::problem_of(subject), seconds);
  return speed < 1000 ? fmt::format("{:.4g} GFLOPS", speed)
                      : fmt::format("{:.4g} TFLOPS", speed / 1000);
}

void print_tuning(const tune::Tuning& tuning) {
  fmt::print("{}\n", core::to_string(tuning.subject));
  for (const auto& [name, value] : facts_of(tuning)) fmt::print("  {:8} {}\n", name, value);
  std::fflush(stdout);
}

Json to_json(std::span<const tune::Tuning> tunings, const core::DeviceTraits& device) {
  core::Index evaluations = 0;
  Json best = Json::array(), shapes = Json::array();
  for (const tune::Tuning& tuning : tunings) {
    evaluations += tuning.progress.evaluations;
    best.emplace_back(to_json(tuning.subject))["kernel"] =
        kernels::to_string(tuning.standings.winner.steps.front().kernel);
    shapes.push_back(details_of(tuning));
  }
  return {
      {"device", device.name}, {"evaluations", evaluations}, {"best", best}, {"shapes", shapes}};
}

tune::Chapter chapter_of(const tune::Tuning& tuning) {
  tune::Chapter chapter{.title = core::to_string(tuning.subject),
                        .facts = facts_of(tuning),
                        .dimensions = tuning.dimensions,
                        .result = tuning.result};
  if (const auto untuned = tuning.standings.untuned_seconds) {
    chapter.marks.emplace_back("untuned", 1e3 * *untuned);
  }
  return chapter;
}

} // namespace gemmsmith::cli
