#include "execute/team.hpp"

#include "core/log.hpp"
#include "execute/validate.hpp"

#include <algorithm>

namespace gemmsmith::execute {
namespace {

/// Some drivers start nothing until a flush, whose microsecond or two only short work would notice.
constexpr double seconds_worth_a_flush = 1e-4;

} // namespace

Team::Team(std::span<const runtime::Queue> queues, const Options& options) {
  crew_.shares = options.shares;
  for (const runtime::Queue& queue : queues) {
    crew_.stations.push_back(
        std::make_unique<Station>(queue, options.memory_limit, options.data_folder));
  }
}

Completion Team::multiply(const Call& call, bool wants_event, const ProgressHandler& progress) {
  require_support(call);
  const Call valid = validated(call, engine().queue());

  Completion completion;
  if (changes_nothing(valid)) {
    completion = nothing_to_do(valid);
  } else if (touches_host(valid)) {
    wait_for_earlier_work(valid.wait_list);
    Stream stream(crew_, progress, Stream::work_of({.call = valid}));
    Tally tally;
    stream.run(valid, tally);
    return finished(tally.completion(), stream);
  } else if (valid.accuracy.tolerance()) {
    Tally tally;
    engine().run(valid, Checker::Pass::whole, tally);
    completion = tally.completion();
  } else {
    completion = engine().enqueue(valid, wants_event || touches_host(call));
  }
  hand_over(completion, touches_host(call));
  return completion;
}

Completion Team::multiply(const Call& call, const Stacks& stacks, const ProgressHandler& progress) {
  require_support(call);
  const std::vector<Series> batch = series_of(call, stacks, engine().queue());
  Completion completion = batch.empty() ? nothing_to_do(call) : run(batch, progress);
  hand_over(completion, touches_host(call));
  return completion;
}

Completion Team::multiply(const Group& group, const ProgressHandler& progress) {
  bool is_on_host = false;
  Group checked = group;
  checked.product = [&](Index index) {
    const Call call = group.product(index);
    require_support(call);
    is_on_host = is_on_host || touches_host(call);
    return call;
  };
  const std::vector<Series> buckets = series_of(checked, engine().queue());
  Completion completion = buckets.empty() ? nothing_to_do(group.common) : run(buckets, progress);
  hand_over(completion, is_on_host);
  return completion;
}

void Team::require_support(const Call& call) const {
  for (const Role role : all_roles) {
    const Type type = element_type(call, role);
    const auto has_it = [type](const auto& station) {
      return core::supports(station->device(), type);
    };
    if (is_all_on_host(call) && std::ranges::any_of(crew_.stations, has_it)) continue;
    plan::require_support(type, engine().device());
  }
}

Completion Team::nothing_to_do(const Call& call) const {
  return {.event = runtime::enqueue_marker(engine().queue(), call.wait_list),
          .plan = nullptr,
          .precision = core::precision_of(call.types.sum),
          .error_estimate = call.accuracy.tolerance() ? std::optional{0.0} : std::nullopt};
}

Completion Team::run(std::span<const Series> all, const ProgressHandler& progress) {
  const auto is_streamed = [](const Series& series) { return touches_host(series.call); };
  Outcome outcome(engine().queue());
  try {
    double work = 0;
    for (const Series& series : all) {
      if (is_streamed(series)) {
        work += Stream::work_of(series);
      } else {
        engine().run(series, outcome);
      }
    }
    if (work == 0) return outcome.completion();

    outcome.wait();
    wait_for_earlier_work(all.front().call.wait_list);
    Stream stream(crew_, progress, work);
    for (const Series& series : all) {
      if (is_streamed(series)) stream.run(series, outcome);
    }
    return finished(outcome.completion(), stream);
  } catch (const Error& error) {
    outcome.fail(error);
  }
}

void Team::wait_for_earlier_work(std::span<const cl_event> wait_list) const {
  if (size() == 1) {
    runtime::wait_for_earlier_work(engine().queue(), wait_list);
    return;
  }
  runtime::wait_for(wait_list);
  // A device that is lost must not fail the call here, but only the tiles that it takes.
  for (std::size_t device = 0; device < size(); ++device) {
    const runtime::Queue& queue = engine(device).queue();
    if (!queue.in_order || queue.commands.finish() == CL_SUCCESS) continue;
    try {
      // If it is not lost, its earlier work may still be writing the operands.
      runtime::wait_for(runtime::enqueue_marker(queue, {}));
    } catch (const Error& error) {
      core::log_info(fmt::format("{}: {}", queue.device.traits.name, error.what()));
    }
  }
}

Completion Team::finished(Completion completion, const Stream& stream) const {
  // The caller may pass the event to the first device's queue, which takes no other context's.
  if (size() > 1) {
    cl::UserEvent event(engine().queue().context);
    if (event() != nullptr && event.setStatus(CL_COMPLETE) == CL_SUCCESS)
      completion.event = std::move(event);
  }
  stream.finish(completion);
  return completion;
}

void Team::hand_over(const Completion& completion, bool is_on_host) const {
  // A host operand that is never read still makes this a call that returns finished.
  if (is_on_host) runtime::wait_for(completion.event);
  // The work is queued whatever this returns, and the next wait reports a broken queue.
  if (completion.plan && completion.plan->seconds > seconds_worth_a_flush)
    engine().queue().commands.flush();
}

} // namespace gemmsmith::execute
