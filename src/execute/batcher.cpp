#include "execute/batcher.hpp"

#include "core/log.hpp"
#include "execute/series_mover.hpp"
#include "plan/batches.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// A check takes six launches and a wait, which would swamp a shorter product.
constexpr double seconds_worth_a_check = 2e-4;

/// More would not fit in a message.
constexpr std::size_t most_ranges_named = 100;

using Range = std::pair<Index, Index>;

std::string describe(std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  std::string text;
  std::size_t named = 0;
  for (auto range = ranges.begin(); range != ranges.end(); ++named) {
    if (named == most_ranges_named) return text + " and others";
    auto [first, end] = *range++;
    while (range != ranges.end() && range->first == end) end = (range++)->second;
    text += fmt::format(" {}:{}", first, end);
  }
  return text;
}

} // namespace

/// What one call has come to so far.
class Batcher::Outcome {
 public:
  explicit Outcome(const runtime::Queue& queue) : queue_(&queue) {}

  [[nodiscard]] Tally& tally() { return tally_; }

  /// After each addition to the tally.
  void note_event() {
    ++steps_;
    if (!queue_->in_order) events_.push_back(tally_.completion().event);
  }

  void wait() {
    for (const cl::Event& event : std::exchange(events_, {})) runtime::wait_for(event);
    runtime::wait_for(tally_.completion().event);
  }

  /// Those products are queued, or stored.
  void note_done(const Series& series, Index first, Index count) {
    const Index run = series.numbers.size() == 1 ? count : 1;
    for (Index index = first; index < first + count; index += run) {
      const Index number = number_of(series, index);
      if (done_.empty() || done_.back().second != number) done_.emplace_back(number, number);
      done_.back().second += run;
    }
  }

  [[nodiscard]] Completion completion() const {
    Completion completion = tally_.completion();
    if (events_.size() > 1) {
      std::vector<cl_event> all(events_.size());
      std::ranges::transform(events_, all.begin(), [](const cl::Event& event) { return event(); });
      completion.event = runtime::enqueue_marker(*queue_, all);
    }
    // Its plan's time is that of one step only.
    if (steps_ > 1) queue_->commands.flush();
    return completion;
  }

  [[noreturn]] void fail(const Error& cause) const {
    if (done_.empty()) throw Error(cause.status(), cause.what());
    core::fail(cause.status(), "{}. Done: products{}", cause.what(), describe(done_));
  }

  /// Runs one product by itself.
  void run_alone(const Series& series, Index index, const Services& services) {
    try {
      services.run(product_of(series, index), tally_);
    } catch (const PartlyDone& partly) {
      if (series.is_staged) throw Error(partly.cause());
      core::fail(partly.status(), "{} of {}", partly.what(),
                 series.is_folded ? "the batch's matrices taken as one"
                                  : fmt::format("product {}", number_of(series, index)));
    }
    note_event();
  }

 private:
  const runtime::Queue* queue_;
  Tally tally_;
  Index steps_ = 0;
  std::vector<cl::Event> events_; ///< only on an out-of-order queue
  std::vector<Range> done_;
};

Batcher::Batcher(const runtime::Queue& queue, const plan::Budget& budget, Stager& stager,
                 Services services)
    : queue_(queue), staging_bytes_(budget.staging), stager_(&stager),
      services_(std::move(services)), tables_(queue, budget.scratch / 4) {}

Completion Batcher::run(std::span<const Series> all) {
  Outcome outcome(queue_);
  try {
    for (const Series& series : all) {
      if (touches_host(series.call)) {
        run_from_host(series, outcome);
      } else {
        run_in_buffers(series, outcome);
      }
    }
    return outcome.completion();
  } catch (const Error& error) {
    outcome.fail(error);
  }
}

void Batcher::pin(const core::Problem& problem) {
  if (!core::is_batched(problem)) return;
  choices_.put(problem,
               std::make_shared<const Choice>(Choice{.items_per_launch = problem.batch.count}));
}

Index Batcher::items_per_launch(const Call& envelope) {
  if (envelope.batch.count == 1) return 1;
  const core::Problem problem = problem_of(envelope);
  auto choice = choices_.find(problem);
  if (!choice) {
    const core::DeviceTraits& device = queue_.device.traits;
    const plan::Constraints constraints = services_.constraints();
    const auto alone = plan::candidates(plan::part_of_batch(problem, 1), device, constraints);
    choice = std::make_shared<const Choice>(Choice{
        .items_per_launch = plan::items_per_launch(problem, device, constraints),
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

void Batcher::run_from_host(const Series& series, Outcome& outcome) {
  const Index total = count_of(series);
  std::optional<SeriesMover> mover;
  if (total > 1) mover.emplace(queue_, series, staging_bytes_);
  if (!mover || mover->capacity() == 0) {
    for (Index index = 0; index < total; ++index) {
      outcome.run_alone(series, index, services_);
      outcome.note_done(series, index, 1);
    }
    return;
  }

  const Stager::Turn turn = stager_->take_turn(mover->bytes(), series.call.wait_list);
  for (Index first = 0; first < total; first += mover->capacity()) {
    const Index count = std::min(mover->capacity(), total - first);
    const Series staged = mover->upload(turn.staging(), first, count);
    try {
      run_in_buffers(staged, outcome);
    } catch (const Error&) {
      // The next call must not stage its operands under launches that still run.
      queue_.commands.finish();
      throw;
    }
    outcome.wait();
    mover->download(turn.staging());
    if (staged.is_staged) outcome.note_done(series, first, count);
  }
}

void Batcher::run_in_buffers(const Series& series, Outcome& outcome) {
  const Call envelope = envelope_of(series);
  Index most = items_per_launch(envelope);
  for (Index first = 0; first < count_of(series);) {
    const Index count = std::min(most, count_of(series) - first);
    if (count == 1) {
      outcome.run_alone(series, first, services_);
    } else {
      try {
        outcome.tally().add(launch(series, envelope, first, count));
      } catch (const NoPlan& failure) {
        most = fewer_items(envelope, count, failure);
        continue;
      }
      outcome.note_event();
    }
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
