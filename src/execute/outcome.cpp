#include "execute/outcome.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// More would not fit in a message.
constexpr std::size_t most_ranges_named = 100;

std::string describe(std::vector<std::pair<Index, Index>> ranges) {
  std::ranges::sort(ranges);
  std::string text;
  std::size_t named = 0;
  for (auto range = ranges.begin(); range != ranges.end(); ++named) {
    if (named == most_ranges_named) return text + " and others";
    auto [first, end] = *range++;
    while (range != ranges.end() && range->first <= end) end = std::max(end, (range++)->second);
    text += fmt::format(" {}:{}", first, end);
  }
  return text;
}

} // namespace

void Outcome::note_event() {
  ++steps_;
  if (queue_->in_order) events_.clear();
  events_.push_back(tally_.completion().event);
}

void Outcome::wait() {
  for (const cl::Event& event : std::exchange(events_, {})) runtime::wait_for(event);
}

void Outcome::note_done(const Series& series, Index first, Index count) {
  const Index run = series.numbers.size() == 1 ? count : 1;
  for (Index index = first; index < first + count; index += run) {
    const Index number = number_of(series, index);
    if (done_.empty() || done_.back().second != number) done_.emplace_back(number, number);
    done_.back().second += run;
  }
}

void Outcome::note_done(const Outcome& other) {
  done_.insert(done_.end(), other.done_.begin(), other.done_.end());
}

Completion Outcome::completion() const {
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

void Outcome::fail(const Error& cause) const {
  if (done_.empty()) throw Error(cause.status(), cause.what());
  core::fail(status_after_a_write(cause), "{}. Done: products{}", cause.what(), describe(done_));
}

void fail_within(const Series& series, Index index, const PartlyDone& partly) {
  if (series.is_staged) throw Error(partly.cause());
  core::fail(partly.status(), "{} of {}", partly.what(),
             series.is_folded ? "the batch's matrices taken as one"
                              : fmt::format("product {}", number_of(series, index)));
}

} // namespace gemmsmith::execute
