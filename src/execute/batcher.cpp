#include "execute/batcher.hpp"

#include "core/log.hpp"
#include "plan/batches.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// A check takes six launches and a wait, which would swamp a shorter product.
constexpr double seconds_worth_a_check = 2e-4;

} // namespace

Batcher::Batcher(Executor& executor, const plan::Budget& budget, Services services)
    : device_(executor.queue().device.traits), services_(std::move(services)),
      tables_(executor.queue(), executor.pool(), budget.scratch / 4) {}

void Batcher::pin(const core::Problem& problem) {
  if (!core::is_batched(problem)) return;
  choices_.put(problem,
               std::make_shared<const Choice>(Choice{.items_per_launch = problem.batch.count}));
}

Index Batcher::items_per_launch(const Call& envelope) {
  if (envelope.batch.count == 1 || saves_work(envelope)) return 1;
  const core::Problem problem = problem_of(envelope);
  auto choice = choices_.find(problem);
  if (!choice) {
    const plan::Constraints constraints = services_.constraints();
    const auto alone = plan::candidates(plan::part_of_batch(problem, 1), device_, constraints);
    choice = std::make_shared<const Choice>(Choice{
        .items_per_launch = plan::items_per_launch(problem, device_, constraints),
        .is_worth_checking = !alone.empty() && alone.front().seconds >= seconds_worth_a_check});
    choices_.put(problem, choice);
  }
  if (envelope.accuracy.tolerance() && choice->is_worth_checking && Checker::can_check(envelope)) {
    return 1;
  }
  if (!core::has_table(envelope.batch)) return choice->items_per_launch;
  return std::clamp<Index>(tables_.most_rows(), 1, choice->items_per_launch);
}

Index Batcher::fewer_items(const Call& envelope, Index count, const NoPlan& failure) {
  const Index fewer = core::ceil_div(count, 16);
  core::log_warning(fmt::format("trying a batch in smaller launches, since {}", failure.what()));
  // A shortage of memory may pass, so what it forced is not remembered.
  const core::Problem problem = problem_of(envelope);
  if (const auto known = choices_.find(problem);
      known && failure.status() != Status::out_of_memory) {
    choices_.put(problem,
                 std::make_shared<const Choice>(Choice{
                     .items_per_launch = fewer, .is_worth_checking = known->is_worth_checking}));
  }
  return fewer;
}

void Batcher::run(const Series& series, Outcome& outcome) {
  const Call envelope = envelope_of(series);
  Index most = items_per_launch(envelope);
  for (Index first = 0; first < count_of(series);) {
    const Index count = std::min(most, count_of(series) - first);
    if (count == 1) {
      try {
        services_.run(product_of(series, first), outcome.tally());
      } catch (const PartlyDone& partly) {
        fail_within(series, first, partly);
      }
    } else {
      try {
        outcome.tally().add(launch(series, envelope, first, count));
      } catch (const NoPlan& failure) {
        most = fewer_items(envelope, count, failure);
        continue;
      }
    }
    outcome.note_event();
    if (!series.is_staged) outcome.note_done(series, first, count);
    first += count;
  }
}

Completion Batcher::launch(const Series& series, Call envelope, Index first, Index count) {
  envelope.batch.count = count;
  if (!core::has_table(envelope.batch)) {
    series.place(first, envelope);
    return services_.enqueue(envelope);
  }
  std::vector<TableRow> rows;
  rows.reserve(static_cast<std::size_t>(count));
  Call each = series.call;
  for (Index index = first; index < first + count; ++index) {
    series.place(index, each);
    rows.push_back(table_row(each));
  }
  const cl::Buffer table = tables_.buffer_of(std::move(rows));
  envelope.table = table();
  return services_.enqueue(envelope);
}

} // namespace gemmsmith::execute
