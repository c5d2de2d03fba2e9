#include "tune/finals.hpp"

#include "core/error.hpp"
#include "tune/timing.hpp"

#include <algorithm>
#include <numeric>

namespace gemmsmith::tune {
namespace {

using plan::Plan;

/// Samples are long enough for a GPU's clock to settle.
constexpr Effort heat_effort{.samples = 5, .sample_seconds = 0.02};
constexpr Effort duel_effort{.samples = 11, .sample_seconds = 0.02};

/// Of two equal plans, one wins all rounds but one 6 times in 1000.
constexpr int rounds_it_may_lose = 1;
constexpr double least_gain = 1.01;

void add_once(std::vector<Plan>& plans, const Plan& plan) {
  if (std::ranges::find(plans, plan) == plans.end()) plans.push_back(plan);
}

std::vector<Plan> fastest_first(const core::Subject& subject, const std::vector<Plan>& plans,
                                Laboratory& laboratory) {
  if (plans.size() < 2) return plans;
  std::vector<std::pair<double, std::size_t>> timed;
  for (const std::vector<double>& rounds : laboratory.race(subject, plans, heat_effort)) {
    timed.emplace_back(summarise(rounds).seconds, timed.size());
  }
  std::ranges::sort(timed);
  std::vector<Plan> sorted(plans.size());
  std::ranges::transform(timed, sorted.begin(),
                         [&](const auto& each) { return plans[each.second]; });
  return sorted;
}

/// The first of `sound` against whichever of the present and the untuned plan are among them.
Standings duel(const core::Subject& subject, const std::vector<Plan>& sound, const Field& field,
               Laboratory& laboratory) {
  std::vector<Plan> duellists{sound.front()};
  for (const Plan& plan : sound) {
    if (plan == field.present || plan == field.untuned) add_once(duellists, plan);
  }
  const auto rounds = laboratory.race(subject, duellists, duel_effort);
  const auto rounds_of = [&](const Plan& plan) -> const std::vector<double>* {
    const auto found = std::ranges::find(duellists, plan);
    if (found == duellists.end()) return nullptr;
    return &rounds[static_cast<std::size_t>(found - duellists.begin())];
  };

  const Plan& holder = rounds_of(field.present) != nullptr ? field.present : field.untuned;
  const auto* held = rounds_of(holder);
  const bool is_replaced = held == nullptr || wins_beyond_noise(rounds.front(), *held);
  const auto* untuned = rounds_of(field.untuned);
  return {.winner = is_replaced ? duellists.front() : holder,
          .seconds = summarise(is_replaced ? rounds.front() : *held).seconds,
          .untuned_seconds =
              untuned != nullptr ? std::optional{summarise(*untuned).seconds} : std::nullopt};
}

} // namespace

bool wins_beyond_noise(std::span<const double> challenger, std::span<const double> holder) {
  const int lost = std::transform_reduce(challenger.begin(), challenger.end(), holder.begin(), 0,
                                         std::plus{}, std::greater_equal{});
  return lost <= rounds_it_may_lose &&
         least_gain * summarise({challenger.begin(), challenger.end()}).seconds <=
             summarise({holder.begin(), holder.end()}).seconds;
}

Standings hold_finals(const core::Subject& subject, Field field, Ledger& ledger) {
  for (const Plan& plan : {field.present, field.untuned}) {
    if (is_sound(ledger.evaluate({.subject = subject, .plan = plan}, {}))) {
      add_once(field.finalists, plan);
    }
  }
  std::vector<Plan> sound = fastest_first(subject, field.finalists, ledger.laboratory());
  while (!sound.empty()) {
    Standings standings = duel(subject, sound, field, ledger.laboratory());
    const Specimen winner{.subject = subject, .plan = standings.winner};
    const Finding finding = ledger.laboratory().check_elsewhere(winner);
    if (is_sound(finding)) return standings;
    ledger.record(winner, finding);
    std::erase(sound, winner.plan);
  }
  core::fail(Status::device_error,
             "every plan that was tried for {} failed; `gemmsmith check` may show why, and --fresh "
             "tries them again, with more --patience if they hung",
             core::to_string(subject));
}

} // namespace gemmsmith::tune
