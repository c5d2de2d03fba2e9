#include "execute/executor.hpp"

#include "execute/launch.hpp"
#include "execute/progress.hpp"

#include <bit>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// Some drivers print compiler warnings on the host program's standard error.
constexpr const char* build_options = "-w";

std::vector<Entry> entries_of(const cl::Program& built, const kernels::Program& program) {
  std::vector<Entry> entries;
  for (const auto& [name, group_size] : program.entries) {
    cl_int status = CL_SUCCESS;
    const cl::Kernel kernel(built, name.c_str(), &status);
    runtime::check(status, "creating a kernel");
    entries.push_back({.kernel = kernel, .group_size = static_cast<std::size_t>(group_size)});
  }
  return entries;
}

/// Launches that run one after another, after a wait list, on either kind of queue.
class Chain {
 public:
  /// If the launches use scratch, they follow the event in `scratch_use`, and leave their own
  /// there.
  Chain(const runtime::Queue& queue, std::span<const cl_event> wait_list, cl::Event* scratch_use)
      // An in-order queue keeps the uses of scratch apart by itself.
      : queue_(queue), wait_list_(wait_list), scratch_use_(queue.in_order ? nullptr : scratch_use) {
    if (scratch_use_ == nullptr || (*scratch_use_)() == nullptr) return;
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

} // namespace

Executor::Executor(const runtime::Queue& queue, runtime::DiskCache disk_cache)
    : queue_(queue), programs_(queue, std::move(disk_cache)) {}

std::vector<Entry> Executor::build(const kernels::Kernel& kernel, const core::Problem& problem) {
  const kernels::Program program = kernel.family->program(kernel.config, problem);
  const auto rehearse = [&](const cl::Program& built, const runtime::Queue& queue) {
    const kernels::Geometry geometry = kernel.family->geometry(
        kernel.config, problem.type, kernel.family->granule(kernel.config), queue.device.traits);
    for (std::size_t i = 0; const Entry& entry : entries_of(built, program)) {
      set_arguments(entry.kernel, {.type = problem.type}, geometry, nullptr);
      launch(queue.commands, entry.kernel, geometry.groups.at(i++), entry.group_size, {}, nullptr);
    }
  };
  try {
    return entries_of(programs_.get({.text = program.source, .options = build_options}, rehearse),
                      program);
  } catch (const Error& error) {
    throw KernelFailure(error, kernel, 0);
  }
}

PreparedPlan Executor::prepare(const plan::Plan& plan, const core::Problem& problem) {
  PreparedPlan prepared{.steps = {},
                        .scratch_bytes =
                            plan::scratch_bytes(plan, problem.type, queue_.device.traits),
                        .seconds = plan::predicted_seconds(plan, problem, queue_.device.traits),
                        .summary = plan::summary(plan)};
  for (const plan::Step& step : plan.steps) {
    core::Problem region = core::sub_problem(problem, step.region);
    prepared.steps.push_back(
        {.step = step, .first = build(step.kernel, region), .accumulating = {}});
    if (step.panel.k < step.region.size.k) {
      region.reads_c = true;
      prepared.steps.back().accumulating = build(step.kernel, region);
    }
  }
  return prepared;
}

cl_mem Executor::reserve_scratch(const PreparedPlan& plan) {
  if (plan.scratch_bytes == 0) return nullptr;
  try {
    // In powers of two, on which plan::budget_for relies.
    const auto bytes = std::bit_ceil(static_cast<std::uint64_t>(plan.scratch_bytes));
    return scratch_.reserve(queue_, static_cast<Index>(bytes))();
  } catch (const Error& error) {
    throw KernelFailure(error, plan.steps.front().step.kernel, plan.scratch_bytes);
  }
}

cl::Event Executor::enqueue(const PreparedPlan& plan, const Call& call, bool wants_event) {
  const std::scoped_lock lock(enqueuing_);
  cl_mem scratch = reserve_scratch(plan);

  Chain chain(queue_, call.wait_list, scratch != nullptr ? &scratch_last_use_ : nullptr);

  Progress progress;
  for (const PreparedPlan::Step& prepared : plan.steps) {
    const plan::Step& step = prepared.step;
    const auto enqueue_panel = [&](const core::Block& panel) {
      const Call part = sub_call(call, panel);
      const kernels::Geometry geometry = step.kernel.family->geometry(
          step.kernel.config, call.type, panel.size, queue_.device.traits);
      const auto& entries = panel.start.k == 0 ? prepared.first : prepared.accumulating;
      const bool is_last = &prepared == &plan.steps.back() && ends(panel, step.region);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        set_arguments(entries[i].kernel, part, geometry, scratch);
        chain.add(entries[i], geometry.groups[i],
                  wants_event && is_last && i + 1 == entries.size());
      }
      if (!is_last) progress.add(panel);
    };
    try {
      core::for_each_panel(step.region, step.panel, enqueue_panel);
    } catch (const Error& error) {
      // Some drivers allocate a buffer only at its first use.
      if (error.status() == Status::out_of_memory) scratch_.release();
      if (progress.is_empty() && error.status() != Status::invalid_argument) {
        throw KernelFailure(error, step.kernel, plan.scratch_bytes);
      }
      progress.fail(error, call);
    }
  }
  return std::move(chain.latest());
}

} // namespace gemmsmith::execute
