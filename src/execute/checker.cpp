#include "execute/checker.hpp"

#include "core/log.hpp"
#include "plan/check_space.hpp"

#include <cmath>
#include <utility>

namespace gemmsmith::execute {
namespace {

using Shortcuts = std::vector<plan::Shortcut>;

/// Whether the result must be checked before it is activated, or rounded to another type.
bool has_finish(const Call& call) {
  const core::Types& types = call.types;
  return call.activation != Activation::none ||
         (types.output != types.operand && types.output != types.sum);
}

/// `call` up to that point. It still needs an output of its type.
Call unfinished(Call call) {
  if (!has_finish(call)) return call;
  call.activation = Activation::none;
  call.types.output = call.types.sum;
  if (!reads_c(call)) call.types.addend = call.types.sum;
  return call;
}

/// Stores what waits in `tentative` as the result of `call`.
Call finishing(const Operand& tentative, const Call& call) {
  Call finish = copy_call(tentative, call.types.sum, call.out, call.types.output);
  finish.activation = call.activation;
  return finish;
}

} // namespace

Checker::Pass Checker::pass_of(const core::Block& block, const Call& call) {
  if (block.start.k + block.size.k < shape_of(call).k) return Pass::early;
  return block.start.k == 0 ? Pass::whole : Pass::last;
}

bool Checker::can_check(const Call& call) {
  // The probes read every matrix into the type of the sums.
  const auto fits = [&](Type type) { return core::types_for(type).sum == call.types.sum; };
  const auto has_elements = [](const Operand& operand) {
    return !is_compressed(operand) && !is_factored(operand);
  };
  return !core::is_complex(call.types.operand) && has_elements(call.a) && has_elements(call.b) &&
         (!reads_c(call) || fits(call.types.addend)) && (!call.bias_type || fits(*call.bias_type));
}

Checker::Checker(Executor& executor, Algorithms& algorithms, Index budget_bytes, Services services)
    : device_(executor.queue().device.traits), algorithms_(algorithms), budget_bytes_(budget_bytes),
      services_(std::move(services)),
      prober_(executor.queue(), executor.programs(), executor.pool()), setbacks_(device_.name) {}

void Checker::run(const Call& call, Pass pass, Tally& tally) {
  // Before the lock, since another thread may complete these events only after a call of its own.
  runtime::wait_for(call.wait_list);
  const std::scoped_lock lock(mutex_);

  const Call whole = unfinished(as_classical(call));
  const bool may_take_shortcut = can_check(call) && pass == Pass::whole && !tally.has_missed();
  const auto shortcut = may_take_shortcut ? shortcut_for(whole) : std::nullopt;
  const auto attempts = may_take_shortcut ? attempts_for(call, shortcut) : plan::Attempts{};
  const bool may_save_work = is_any(attempts);
  const bool holds_back = has_finish(call) || ((shortcut || may_save_work) && overwrites_c(call));
  const auto space = can_check(call) ? plan::check_space(shape_of(call), call.types.sum, holds_back,
                                                         device_, budget_bytes_)
                                     : std::nullopt;
  cl_mem memory = nullptr;
  if (!space || !setbacks_.attempt("the check", [&] { memory = prober_.reserve(*space); })) {
    tally.add(enqueue(call));
    return;
  }

  in_panels(call, space->panel, [&](const Call& panel) {
    const bool weighs_again = may_save_work && shape_of(panel) != shape_of(call);
    Job job{.call = panel,
            .whole = &whole,
            .attempts = weighs_again ? attempts_for(panel, shortcut) : attempts,
            .shortcut = shortcut ? std::optional{shortcut->precision} : std::nullopt,
            .tentative = {},
            .is_last_pass = pass != Pass::early};
    if (holds_back) {
      const auto [m, n, k] = shape_of(panel);
      job.tentative = {.buffer = memory, .layout = core::dense_rows(m, n, space->tentative)};
    }
    run_panel(job, tally);
  });
}

double Checker::estimate_error(const Call& call) {
  const std::scoped_lock lock(mutex_);
  const auto space =
      plan::check_space(shape_of(call), call.types.sum, false, device_, budget_bytes_);
  if (!space) core::fail(Status::out_of_memory, "the memory limit leaves no room for a check");
  prober_.reserve(*space);
  Tally tally;
  in_panels(call, space->panel, [&](const Call& panel) {
    prober_.take_reference(panel);
    tally.add({}, prober_.measure(panel));
  });
  return tally.completion().error_estimate.value_or(0);
}

void Checker::pin(const core::Problem& problem) {
  core::Problem full = problem;
  full.shortcut.reset();
  full.types.sum = core::types_for(problem.types.operand).sum;
  Shortcuts only;
  if (problem.shortcut) only.push_back({.precision = *problem.shortcut, .typical_error = 0});
  choices_.put(full, std::make_shared<const Shortcuts>(only));
}

void Checker::trim() {
  const std::scoped_lock lock(mutex_);
  prober_.trim();
}

plan::Attempts Checker::attempts_for(const Call& call,
                                     const std::optional<plan::Shortcut>& shortcut) {
  return algorithms_.attempts_for(unfinished(call), shortcut ? shortcut->time_share : 1);
}

std::optional<plan::Shortcut> Checker::shortcut_for(const Call& call) {
  const core::Problem problem = problem_of(call);
  auto ranked = choices_.find(problem);
  if (!ranked) {
    ranked = std::make_shared<const Shortcuts>(
        plan::faster_shortcuts(problem, device_, services_.constraints()));
    choices_.put(problem, ranked);
  }
  return plan::choose_shortcut(*ranked, call.accuracy.tolerance().value_or(0));
}

Call Checker::held_back(const Job& job) {
  if (!job.tentative) return job.call;
  Call call = unfinished(job.call);
  call.out = *job.tentative;
  call.c_is_output = false;
  return call;
}

void Checker::run_panel(const Job& job, Tally& tally) {
  const bool has_reference =
      setbacks_.attempt("the check", [&] { prober_.take_reference(job.call); });
  if (has_reference && !tally.has_missed()) {
    const std::optional<Completion> first = first_attempt(job);
    if (first && accept(job, *first, tally)) return;
    if (first || job.shortcut) tally.note_miss();
  }
  const bool waits = has_reference && has_finish(job.call);
  const Call checked = waits ? held_back(job) : job.call;
  Completion full = waits ? enqueue_aside(checked) : enqueue(checked);
  std::optional<Norms> norms;
  if (has_reference) setbacks_.attempt("the check", [&] { norms = prober_.measure(checked); });
  if (waits) full.event = enqueue(finishing(checked.out, job.call)).event;
  tally.add(full, norms, job.is_last_pass);
}

std::optional<Completion> Checker::first_attempt(const Job& job) {
  Call call = held_back(job);
  std::optional<Completion> done;
  if (is_any(job.attempts)) {
    Sequence& sequence = prober_.sequence();
    call.wait_list = sequence.wait_list();
    cl::Event after;
    done = algorithms_.attempt(call, job.attempts, after);
    sequence.follow(after);
  }
  if (done || !job.shortcut) return done;

  call.shortcut = job.shortcut;
  call.types.sum = Type::f32;
  if (!setbacks_.attempt(core::name_of(*job.shortcut), [&] { done = enqueue(call); })) {
    // So that later calls do not compile what fails all over again.
    pin(problem_of(*job.whole));
  }
  return done;
}

bool Checker::accept(const Job& job, Completion done, Tally& tally) {
  Norms norms;
  if (!setbacks_.attempt("the check", [&] { norms = prober_.measure(held_back(job)); }))
    return false;
  const double estimate = relative_error(norms);
  if (std::isnan(estimate) || plan::tolerance_margin * estimate > job.call.accuracy.tolerance()) {
    const bool is_classical = done.algorithm == Algorithm::classical;
    core::log_info(fmt::format(
        "{} missed the tolerance with an error of {:.2g}",
        is_classical ? core::name_of(done.precision) : core::name_of(done.algorithm), estimate));
    return false;
  }
  if (job.tentative) done.event = enqueue(finishing(*job.tentative, job.call)).event;
  tally.add(done, norms, job.is_last_pass);
  return true;
}

Completion Checker::enqueue(const Call& call) {
  Sequence& sequence = prober_.sequence();
  Call classical = as_classical(call);
  classical.wait_list = sequence.wait_list();
  try {
    Completion completion = services_.enqueue(classical);
    sequence.follow(completion.event);
    return completion;
  } catch (const Error&) {
    // Launches that were queued before the failure have no event to order later ones by.
    sequence.follow_all();
    throw;
  }
}

Completion Checker::enqueue_aside(const Call& call) {
  try {
    return enqueue(call);
  } catch (const PartlyDone& partly) {
    throw Error(partly.cause());
  }
}

} // namespace gemmsmith::execute
