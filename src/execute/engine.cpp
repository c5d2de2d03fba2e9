#include "execute/engine.hpp"

#include "core/log.hpp"

#include <utility>

namespace gemmsmith::execute {
namespace {

constexpr Index least_useful_scratch = Index{64} << 10;

/// Narrows `constraints` so that the next plan avoids the cause of `failure`; false if none can.
bool avoid(const KernelFailure& failure, plan::Constraints& constraints) {
  if (failure.status() != Status::out_of_memory) {
    constraints.excluded.push_back(failure.kernel());
    return true;
  }
  const Index scratch = failure.scratch_bytes();
  constraints.scratch_budget = scratch / 4 >= least_useful_scratch ? scratch / 4 : 0;
  return scratch > 0;
}

Completion completion_of(cl::Event event, const std::shared_ptr<const PreparedPlan>& plan) {
  return {.event = std::move(event),
          .plan = plan,
          .precision = plan->precision,
          .algorithm = plan->algorithm};
}

} // namespace

Engine::Engine(const runtime::Queue& queue, Index memory_limit, std::filesystem::path data_folder,
               runtime::DiskCache disk_cache)
    : budget_(plan::budget_for(queue.device.traits, memory_limit)),
      knowledge_(queue.device.traits, std::move(data_folder)),
      known_answers_(queue.device, disk_cache),
      executor_(queue, std::move(disk_cache), budget_.scratch),
      algorithms_(executor_, budget_.workspace,
                  {.enqueue = [this](const Call& call) { return enqueue(call, true); },
                   .constraints = [this] { return constraints(); },
                   .knowledge =
                       [this] {
                         look_for_news();
                         return knowledge_.current();
                       }}),
      checker_(executor_, algorithms_, budget_.checking,
               {.enqueue = [this](const Call& call) { return enqueue(call, true); },
                .constraints = [this] { return constraints(); }}),
      batcher_(executor_, budget_,
               {.enqueue = [this](const Call& call) { return enqueue(call, true); },
                .run = [this](const Call& call,
                              Tally& tally) { run(call, Checker::Pass::whole, tally); },
                .constraints = [this] { return constraints(); }}) {}

double Engine::seconds_preparing() {
  return programs().seconds_building() + known_answers_.seconds_probing();
}

void Engine::trim() {
  checker_.trim();
  algorithms_.trim();
  batcher_.trim();
  executor_.trim();
  pool().trim();
}

void Engine::replay(const core::Problem& problem, const plan::Plan& plan) {
  has_replayed_ = true;
  plans_.put(problem, prepare(plan, problem));
  checker_.pin(problem);
  batcher_.pin(problem);
}

plan::Constraints Engine::constraints() {
  const std::scoped_lock lock(failures_mutex_);
  return {.scratch_budget = budget_.scratch, .excluded = failed_kernels_};
}

std::shared_ptr<const PreparedPlan> Engine::prepare(const plan::Plan& plan,
                                                    const core::Problem& problem) {
  known_answers_.require(plan, problem);
  return std::make_shared<const PreparedPlan>(executor_.prepare(plan, problem));
}

void Engine::run(const Call& call, Checker::Pass pass, Tally& tally) {
  if (call.accuracy.tolerance()) {
    checker_.run(call, pass, tally);
  } else {
    tally.add(enqueue(call, true));
  }
}

void Engine::look_for_news() {
  if (!has_replayed_ && knowledge_.has_news()) plans_.clear();
}

Completion Engine::enqueue(const Call& call, bool wants_event) {
  if (Algorithms::takes(call)) return algorithms_.enqueue(call);
  const core::Problem problem = problem_of(call);
  look_for_news();
  const auto known = plans_.find(problem);
  if (!known) return plan_and_enqueue(call, problem, wants_event, std::nullopt);
  try {
    return completion_of(executor_.enqueue(*known, call, wants_event), known);
  } catch (const KernelFailure& failure) {
    return plan_and_enqueue(call, problem, wants_event, failure);
  }
}

Completion Engine::plan_and_enqueue(const Call& call, const core::Problem& problem,
                                    bool wants_event, std::optional<KernelFailure> failure) {
  if (!problem.skips_zeros) shape_log_.note(problem);
  plan::Constraints constraints = this->constraints();
  const auto knowledge = knowledge_.current();
  std::optional<KernelFailure> first_failure;
  for (;;) {
    if (failure && !first_failure) first_failure = failure;
    if (failure && !avoid(*failure, constraints)) break;
    const auto choice = plan::choose(problem, device(), constraints, *knowledge);
    if (!choice) break;
    try {
      if (choice->needs_proof) known_answers_.prove(choice->plan.steps.front().kernel, problem);
      const auto prepared = prepare(choice->plan, problem);
      core::log_info(fmt::format("{} {}: {}", core::to_string(problem.types),
                                 core::to_string(problem.shape), prepared->summary));
      cl::Event event = executor_.enqueue(*prepared, call, wants_event);
      if (first_failure) note_fallback(*first_failure, constraints, *prepared);
      // A shortage of memory may pass, so the plan that it forced is not remembered.
      if (constraints.scratch_budget == budget_.scratch) plans_.put(problem, prepared);
      return completion_of(std::move(event), prepared);
    } catch (const KernelFailure& next) {
      failure = next;
    }
  }
  if (!first_failure) throw NoPlan(Status::device_error, "no kernel runs on " + device().name);
  throw NoPlan(first_failure->status(),
               fmt::format("{} on {}: {}", kernels::label(first_failure->kernel()), device().name,
                           first_failure->what()));
}

// Only now that another kernel has run is it clear that the fault lay with the ones that failed.
void Engine::note_fallback(const KernelFailure& failure, const plan::Constraints& constraints,
                           const PreparedPlan& substitute) {
  const std::string failed = kernels::label(failure.kernel());
  const std::scoped_lock lock(failures_mutex_);
  for (const kernels::Kernel& kernel : constraints.excluded) {
    if (std::ranges::find(failed_kernels_, kernel) == failed_kernels_.end()) {
      failed_kernels_.push_back(kernel);
    }
  }
  if (warned_of_.insert(failure.kernel().family).second) {
    core::log_warning(fmt::format("using {} in place of {} on {}: {}", substitute.summary, failed,
                                  device().name, failure.what()));
  }
}

} // namespace gemmsmith::execute
