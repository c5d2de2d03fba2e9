#pragma once

#include "execute/progress.hpp"
#include "execute/series.hpp"
#include "execute/tally.hpp"

namespace gemmsmith::execute {

/// What the products of a batch or a group have come to so far, on one queue.
class Outcome {
 public:
  explicit Outcome(const runtime::Queue& queue) : queue_(&queue) {}

  [[nodiscard]] Tally& tally() { return tally_; }

  /// After each addition to the tally whose work may still be queued.
  void note_event();

  /// For all such work.
  void wait();

  /// Those products are queued, or stored.
  void note_done(const Series& series, Index first, Index count);
  void note_done(const Outcome& other);

  [[nodiscard]] Completion completion() const;

  /// Throws an Error that says which products are done.
  [[noreturn]] void fail(const Error& cause) const;

 private:
  using Range = std::pair<Index, Index>;

  const runtime::Queue* queue_;
  Tally tally_;
  Index steps_ = 0;
  std::vector<cl::Event> events_; ///< on an in-order queue, only the latest
  std::vector<Range> done_;
};

/// Throws an Error that says which parts of the product with that index are done.
[[noreturn]] void fail_within(const Series& series, Index index, const PartlyDone& partly);

} // namespace gemmsmith::execute
