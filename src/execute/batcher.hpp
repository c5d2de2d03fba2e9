#pragma once

#include "execute/checker.hpp"
#include "execute/outcome.hpp"
#include "execute/tables.hpp"
#include "plan/budget.hpp"

namespace gemmsmith::execute {

/// No plan that works was found for a launch, and nothing of it was written.
class NoPlan : public Error {
 public:
  using Error::Error;
};

/// Runs many products that are in buffers in few launches, and large ones one by one. Thread-safe.
class Batcher {
 public:
  /// What it needs of the engine.
  struct Services {
    /// Queues one launch's worth of products, and gives its event.
    std::function<Completion(const Call&)> enqueue;
    /// Runs one validated product, whatever its accuracy.
    std::function<void(const Call&, Tally&)> run;
    std::function<plan::Constraints()> constraints;
  };

  Batcher(Executor& executor, const plan::Budget& budget, Services services);

  void run(const Series& series, Outcome& outcome);

  /// From now on, such a batch goes in one launch.
  void pin(const core::Problem& problem);

  void trim() { tables_.trim(); }

 private:
  static constexpr std::size_t remembered_choices = 1024;

  struct Choice {
    Index items_per_launch = 1;
    bool is_worth_checking = false;
  };

  Index items_per_launch(const Call& envelope);

  /// The count to try next. The kernels that are left may be too slow for so many at once.
  Index fewer_items(const Call& envelope, Index count, const NoPlan& failure);

  Completion launch(const Series& series, Call envelope, Index first, Index count);

  const core::DeviceTraits& device_;
  Services services_;
  Tables tables_;
  core::LruCache<core::Problem, const Choice, core::ProblemHash> choices_{remembered_choices};
};

} // namespace gemmsmith::execute
