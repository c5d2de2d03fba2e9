#include "execute/executor.hpp"

#include "execute/progress.hpp"

#include <utility>

namespace gemmsmith::execute {
namespace {

/// Launches that run one after another, after a wait list, on either kind of queue.
class Chain {
 public:
  /// If the launches use scratch, they follow the event in `scratch_use`, and leave their own
  /// there.
  Chain(const runtime::Queue& queue, std::span<const cl_event> wait_list, cl::Event* scratch_use)
      // An in-order queue keeps the uses of scratch apart by itself.
      : queue_(queue), wait_list_(wait_list), scratch_use_(queue.in_order ? nullptr : scratch_use) {
    if (scratch_use_ == nullptr || (*scratch_use_)() == nullptr) return;
    *scratch_use_ = runtime::without_failure(queue, *scratch_use_);
    longer_list_.assign(wait_list.begin(), wait_list.end());
    longer_list_.push_back((*scratch_use_)());
    wait_list_ = longer_list_;
  }

  void add(const Entry& entry, Index groups, bool wants_event) {
    const bool needs_event = wants_event || !queue_.in_order;
    launch(queue_.commands, entry.kernel, groups, entry.group_size, wait_list_,
           needs_event ? &latest_ : nullptr);
    wait_list_ = {&latest_(), queue_.in_order ? 0U : 1U};
    if (scratch_use_ != nullptr) *scratch_use_ = latest_;
  }

  /// For launches whose event nobody will get: whatever takes their place must still follow them.
  /// False if it cannot be made to.
  bool abandon() {
    try {
      if (!queue_.in_order && latest_() != nullptr) runtime::enqueue_barrier(queue_, latest_());
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] cl::Event& latest() { return latest_; }

 private:
  const runtime::Queue& queue_;
  std::span<const cl_event> wait_list_;
  cl::Event* scratch_use_;
  std::vector<cl_event> longer_list_;
  cl::Event latest_;
};

bool ends(const core::Block& panel, const core::Block& region) {
  return std::ranges::all_of(core::axes, [&](auto axis) {
    return panel.start.*axis + panel.size.*axis == region.start.*axis + region.size.*axis;
  });
}

const PreparedPlan::Pass& pass_for(const core::Block& panel, const PreparedPlan::Step& prepared) {
  if (panel.start.k == 0) return prepared.first;
  return panel.start.k + panel.size.k < prepared.step.region.size.k ? prepared.middle
                                                                    : prepared.last;
}

/// Throws `error` itself if another plan can still take over from the launch that was refused. If
/// `has_begun_storing`, part of its panel is already on its way to C.
[[noreturn]] void fail_launch(const KernelFailure& error, bool has_begun_storing, Chain& chain,
                              const Progress& progress, const Call& call) {
  const bool can_follow = chain.abandon();
  if (has_begun_storing && (reads_c(call) || !progress.is_empty() || !can_follow)) {
    progress.fail({status_after_a_write(error),
                   fmt::format("{}, which left a panel of C partly stored", error.what())},
                  call);
  }
  const bool is_callers_fault = error.status() == Status::invalid_argument && !has_begun_storing;
  if (!progress.is_empty() || !can_follow || is_callers_fault) progress.fail(error, call);
  throw KernelFailure(error);
}

} // namespace

Executor::Executor(const runtime::Queue& queue, runtime::DiskCache disk_cache, Index scratch_budget)
    : queue_(queue), programs_(queue, std::move(disk_cache)), pool_(queue),
      scratch_(pool_, runtime::Pool::Purpose::scratch, scratch_budget) {}

std::vector<Entry> Executor::build(const kernels::Kernel& kernel, const core::Problem& problem) {
  const core::DeviceTraits& device = queue_.device.traits;
  std::vector<Entry> entries;
  for (const kernels::Program& program : kernel.family->programs(kernel.config, problem, device)) {
    const auto rehearse = [&](const std::vector<Entry>& fresh, const runtime::Queue& queue) {
      core::Problem smallest = problem;
      smallest.shape = kernel.family->granule(kernel.config);
      const kernels::Geometry geometry = kernel.family->geometry(kernel.config, smallest, device);
      for (std::size_t i = entries.size(); const Entry& entry : fresh) {
        set_arguments(entry.kernel, {.types = problem.types}, problem, geometry, nullptr);
        launch(queue.commands, entry.kernel, geometry.groups.at(i++), entry.group_size, {},
               nullptr);
      }
    };
    try {
      std::ranges::move(build_entries(programs_, program, rehearse), std::back_inserter(entries));
    } catch (const Error& error) {
      throw KernelFailure(error, kernel, 0);
    }
  }
  return entries;
}

PreparedPlan::Pass Executor::build_pass(const plan::Step& step, const core::Problem& pass) {
  return {.entries = build(step.kernel, pass),
          .repair =
              step.repair ? build(*step.repair, plan::repair_problem(pass)) : std::vector<Entry>{}};
}

PreparedPlan Executor::prepare(const plan::Plan& plan, const core::Problem& problem) {
  const core::DeviceTraits& device = queue_.device.traits;
  const kernels::Kernel& leading = plan.steps.front().kernel;
  PreparedPlan prepared{.problem = problem,
                        .steps = {},
                        .scratch_bytes = plan::scratch_bytes(plan, problem, device),
                        .seconds = plan::predicted_seconds(plan, problem, device),
                        .precision = leading.family->precision(problem),
                        .algorithm = leading.family->algorithm(),
                        .summary = plan::summary(plan)};
  for (const plan::Step& step : plan.steps) {
    const plan::Passes passes = plan::passes_of(step, problem);
    const auto pass = [&](const std::optional<core::Problem>& part) {
      return part ? build_pass(step, *part) : PreparedPlan::Pass{};
    };
    prepared.steps.push_back({.step = step,
                              .first = pass(passes.first),
                              .middle = pass(passes.middle),
                              .last = pass(passes.last),
                              .carry_start = plan::scratch_bytes(step, problem, device) -
                                             plan::carry_bytes(step, problem)});
  }
  return prepared;
}

cl_mem Executor::reserve_scratch(const PreparedPlan& plan) {
  if (plan.scratch_bytes == 0) return nullptr;
  try {
    return scratch_.reserve(queue_, plan.scratch_bytes);
  } catch (const Error& error) {
    throw KernelFailure(error, plan.steps.front().step.kernel, plan.scratch_bytes);
  }
}

cl::Event Executor::enqueue(const PreparedPlan& plan, const Call& call, bool wants_event) {
  const std::scoped_lock lock(enqueuing_);
  cl_mem scratch = reserve_scratch(plan);

  Chain chain(queue_, call.wait_list, scratch != nullptr ? &scratch_last_use_ : nullptr);

  const kernels::Kernel* running = &plan.steps.front().step.kernel;
  bool has_begun_storing = false;
  const auto run = [&](const kernels::Kernel& kernel, const std::vector<Entry>& entries,
                       const Call& part, const core::Problem& problem, bool ends_call) {
    running = &kernel;
    const kernels::Geometry geometry =
        kernel.family->geometry(kernel.config, problem, queue_.device.traits);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      set_arguments(entries[i].kernel, part, problem, geometry, scratch);
      chain.add(entries[i], geometry.groups[i],
                wants_event && ends_call && i + 1 == entries.size());
      has_begun_storing = has_begun_storing || i + geometry.writers >= entries.size();
    }
  };

  Progress progress;
  for (const PreparedPlan::Step& prepared : plan.steps) {
    const plan::Step& step = prepared.step;
    const auto enqueue_panel = [&](const core::Block& panel) {
      const Call part = sub_call(call, panel, {.buffer = scratch, .start = prepared.carry_start});
      const core::Problem problem = core::sub_problem(plan.problem, panel);
      const PreparedPlan::Pass& pass = pass_for(panel, prepared);
      const bool is_last = &prepared == &plan.steps.back() && ends(panel, step.region);
      run(step.kernel, pass.entries, part, problem, is_last && !step.repair);
      if (step.repair) run(*step.repair, pass.repair, part, plan::repair_problem(problem), is_last);
      has_begun_storing = false;
      if (!is_last) progress.add_pass(panel, call);
    };
    try {
      core::for_each_panel(step.region, step.panel, enqueue_panel);
    } catch (const Error& error) {
      // Some drivers allocate a buffer only at its first use.
      if (error.status() == Status::out_of_memory) scratch_.give_up().retire();
      fail_launch({error, *running, plan.scratch_bytes}, has_begun_storing, chain, progress, call);
    }
  }
  return std::move(chain.latest());
}

void Executor::trim() {
  std::unique_lock lock(enqueuing_);
  const cl::Event end_of_use = runtime::enqueue_marker(queue_, {});
  scratch_.give_up().retire(end_of_use);
  lock.unlock();
  runtime::wait_for(end_of_use);
}

} // namespace gemmsmith::execute
