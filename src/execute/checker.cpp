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

void Tally::add(const Completion& panel, const std::optional<Norms>& norms, bool is_last_pass) {
  if (!completion_.plan ||
      core::unit_roundoff(panel.precision) > core::unit_roundoff(completion_.precision)) {
    completion_ = panel;
  }
  completion_.event = panel.event;
  if (!norms || !norms_) {
    norms_.reset();
    return;
  }
  norms_->error = std::hypot(norms_->error, norms->error);
  if (is_last_pass) norms_->reference = std::hypot(norms_->reference, norms->reference);
}

void Tally::merge(const Tally& other) {
  if (other.completion_.plan) add(other.completion_, other.norms_);
}

Completion Tally::completion() const {
  Completion completion = completion_;
  if (norms_) completion.error_estimate = relative_error(*norms_);
  return completion;
}

Checker::Pass Checker::pass_of(const core::Block& block, const Call& call) {
  if (block.start.k + block.size.k < shape_of(call).k) return Pass::early;
  return block.start.k == 0 ? Pass::whole : Pass::last;
}

bool Checker::can_check(const Call& call) {
  // The probes read every matrix into the type of the sums.
  const auto fits = [&](Type type) { return core::types_for(type).sum == call.types.sum; };
  return !core::is_complex(call.types.operand) && !is_compressed(call.a) &&
         !is_compressed(call.b) && (!reads_c(call) || fits(call.types.addend)) &&
         (!call.bias_type || fits(*call.bias_type));
}

Checker::Checker(Executor& executor, Index budget_bytes, Services services)
    : device_(executor.queue().device.traits), budget_bytes_(budget_bytes),
      services_(std::move(services)),
      prober_(executor.queue(), executor.programs(), executor.pool()) {}

void Checker::run(const Call& call, Pass pass, Tally& tally) {
  // Before the lock, since another thread may complete these events only after a call of its own.
  for (cl_event event : call.wait_list) runtime::wait_for(cl::Event(event, /*retainObject=*/true));
  const std::scoped_lock lock(mutex_);

  const core::Shape shape = shape_of(call);
  const Call whole = unfinished(call);
  const bool may_take_shortcut = can_check(call) && pass == Pass::whole && !tally.has_missed();
  const auto shortcut = may_take_shortcut ? shortcut_for(whole) : std::nullopt;
  const bool holds_back = has_finish(call) || (shortcut && overwrites_c(call));
  const auto space =
      can_check(call) ? plan::check_space(shape, call.types.sum, holds_back, device_, budget_bytes_)
                      : std::nullopt;
  cl_mem memory = nullptr;
  if (!space || !attempt("the check", [&] { memory = prober_.reserve(*space); })) {
    tally.add(enqueue(call));
    return;
  }

  Progress progress;
  const auto compute_panel = [&](const core::Block& block) {
    Job job{.call = sub_call(call, block),
            .whole = &whole,
            .shortcut = shortcut,
            .tentative = {},
            .is_last_pass = pass != Pass::early};
    if (holds_back) {
      job.tentative = {.buffer = memory,
                       .layout = core::dense_rows(block.size.m, block.size.n, space->tentative)};
    }
    try {
      run_panel(job, tally);
    } catch (const PartlyDone& inner) {
      progress.add_within(block, inner.done(), call);
      throw Error(inner.cause());
    }
    progress.add(block);
  };
  try {
    core::for_each_panel({.start = {}, .size = shape},
                         {.m = space->panel.m, .n = space->panel.n, .k = shape.k}, compute_panel);
  } catch (const Error& error) {
    progress.fail(error, call);
  }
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

std::optional<Precision> Checker::shortcut_for(const Call& call) {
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
  const bool has_reference = attempt("the check", [&] { prober_.take_reference(job.call); });
  if (has_reference && job.shortcut && !tally.has_missed()) {
    if (try_shortcut(job, *job.shortcut, tally)) return;
    tally.note_miss();
  }
  const bool waits = has_reference && has_finish(job.call);
  const Call checked = waits ? held_back(job) : job.call;
  Completion full = waits ? enqueue_aside(checked) : enqueue(checked);
  std::optional<Norms> norms;
  if (has_reference) attempt("the check", [&] { norms = prober_.measure(checked); });
  if (waits) full.event = enqueue(finishing(checked.out, job.call)).event;
  tally.add(full, norms, job.is_last_pass);
}

bool Checker::try_shortcut(const Job& job, Precision shortcut, Tally& tally) {
  const Call checked = held_back(job);
  Call rounded = checked;
  rounded.shortcut = shortcut;
  rounded.types.sum = Type::f32;

  Completion done;
  if (!attempt(core::name_of(shortcut), [&] { done = enqueue(rounded); })) {
    // So that later calls do not compile what fails all over again.
    pin(problem_of(*job.whole));
    return false;
  }
  Norms norms;
  if (!attempt("the check", [&] { norms = prober_.measure(checked); })) return false;
  const double estimate = relative_error(norms);
  if (std::isnan(estimate) || plan::tolerance_margin * estimate > job.call.accuracy.tolerance()) {
    core::log_info(fmt::format("{} missed the tolerance with an error of {:.2g}",
                               core::name_of(shortcut), estimate));
    return false;
  }
  if (job.tentative) done.event = enqueue(finishing(*job.tentative, job.call)).event;
  tally.add(done, norms, job.is_last_pass);
  return true;
}

Completion Checker::enqueue(Call call) {
  call.wait_list = prober_.wait_list();
  try {
    Completion completion = services_.enqueue(call);
    prober_.follow(completion.event);
    return completion;
  } catch (const Error&) {
    // Launches that were queued before the failure have no event to order later ones by.
    prober_.follow_all();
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

bool Checker::attempt(std::string_view what, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true)) {
      core::log_warning(fmt::format("computing in full on {}, since {} failed: {}", device_.name,
                                    what, error.what()));
    }
    return false;
  }
}

} // namespace gemmsmith::execute
