#include "tune/ledger.hpp"

#include "core/log.hpp"
#include "tune/interrupt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace gemmsmith::tune {
namespace {

/// The cost of a launch can change by a third for tens of milliseconds at a time. That shows in a
/// call that takes fewer launches' time than this.
constexpr double brief_launches = 8;
constexpr Effort in_turns{.samples = 16, .sample_seconds = 0.0005};

/// Without the slowest quarter. Unlike a median it cannot jump between two paces of the host.
double trimmed_mean(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  seconds.resize(seconds.size() - seconds.size() / 4);
  return std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(seconds.size());
}

} // namespace

Ledger::Ledger(core::DeviceTraits device, Laboratory& laboratory, store::Store& store,
               bool is_fresh)
    : device_(std::move(device)), laboratory_(&laboratory), store_(&store), is_fresh_(is_fresh) {}

Ledger::Page& Ledger::page_of(const core::Subject& subject) {
  const auto [page, is_new] = pages_.try_emplace(store::subject_text(subject));
  if (!is_new || is_fresh_) return page->second;
  for (const auto& [run, outcome, seconds] : store_->measurements(
           {.architecture = store::architecture_key(device_), .subject = subject})) {
    if (!store::is_own(run, device_)) continue;
    const Finding finding{.outcome = outcome, .seconds = seconds};
    page->second[run.plan] = {.finding = finding, .unchecked_fingerprint = run.fingerprint};
  }
  return page->second;
}

std::optional<Finding> Ledger::recall(const Specimen& specimen) {
  const auto& [subject, plan] = specimen;
  Page& page = page_of(subject);
  const auto entry = page.find(store::plan_text(plan));
  if (entry == page.end()) return std::nullopt;
  const auto stored = std::exchange(entry->second.unchecked_fingerprint, std::nullopt);
  if (stored && *stored != store::fingerprint(plan, subject, device_)) {
    page.erase(entry);
    return std::nullopt;
  }
  return entry->second.finding;
}

std::vector<Specimen> Ledger::unknown_of(std::span<const Specimen> specimens) {
  std::vector<Specimen> unknown;
  std::ranges::copy_if(specimens, std::back_inserter(unknown),
                       [this](const Specimen& specimen) { return !recall(specimen); });
  return unknown;
}

void Ledger::prepare(std::span<const Specimen> specimens) {
  const std::vector<Specimen> unknown = unknown_of(specimens);
  for (std::size_t i = 0; const Finding& finding : laboratory_->compile(unknown)) {
    if (!is_sound(finding)) record(unknown[i], finding);
    ++i;
  }
}

void Ledger::time_together_if_brief(std::span<const Specimen> specimens) {
  std::vector<plan::Plan> plans;
  bool is_brief = false;
  for (const auto& [subject, plan] : unknown_of(specimens)) {
    plans.push_back(plan);
    is_brief |= plan::predicted_seconds(plan, core::problem_of(subject), device_) <
                brief_launches * core::launch_seconds(device_);
  }
  if (!is_brief) return;
  const core::Subject& subject = specimens.front().subject;
  std::vector<std::vector<double>> rounds;
  try {
    rounds = laboratory_->race(subject, plans, in_turns);
  } catch (const Error& error) {
    // One by one, the culprit will show.
    if (error.status() != Status::device_error) throw;
  }
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    record({.subject = subject, .plan = plans[i]}, {.seconds = trimmed_mean(rounds[i])});
  }
}

Finding Ledger::evaluate(const Specimen& specimen, const Effort& effort) {
  throw_if_interrupted();
  if (auto known = recall(specimen)) return *known;
  Finding finding = laboratory_->measure(specimen, effort);
  record(specimen, finding);
  return finding;
}

void Ledger::record(const Specimen& specimen, const Finding& finding) {
  const store::Measurement measurement{.run =
                                           store::run_of(specimen.plan, specimen.subject, device_),
                                       .outcome = finding.outcome,
                                       .seconds = finding.seconds};
  page_of(specimen.subject)[measurement.run.plan] = {.finding = finding};
  store_->add(measurement);
  if (is_sound(finding)) return;
  // A driver that refuses a config is routine, but the rest may be faults of ours or of its own.
  const auto log = finding.outcome == store::Outcome::refused ? core::log_info : core::log_warning;
  log(fmt::format("{} on {}: {}: {}", kernels::to_string(specimen.plan.steps.front().kernel),
                  core::to_string(specimen.subject), store::name_of(finding.outcome),
                  finding.note));
}

std::optional<store::Winner> Ledger::recall_winner(const core::Subject& subject,
                                                   const std::string& search) {
  if (is_fresh_) return std::nullopt;
  for (store::Winner& winner :
       store_->winners({.architecture = store::architecture_key(device_), .subject = subject})) {
    if (winner.search != search) continue;
    const auto plan = store::read_plan(winner.run.plan, subject, device_);
    if (plan && store::is_current(winner.run, *plan, device_)) return winner;
  }
  return std::nullopt;
}

} // namespace gemmsmith::tune
