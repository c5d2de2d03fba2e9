#pragma once

#include "execute/algorithms/algorithms.hpp"
#include "execute/progress.hpp"
#include "execute/tally.hpp"
#include "plan/shortcut.hpp"

#include <functional>
#include <mutex>

namespace gemmsmith::execute {

/// Keeps the promise of a numeric tolerance: takes the fastest algorithm or shortcut that should
/// meet it, estimates the error of the result, and on a miss computes the full one. Thread-safe;
/// calls take turns.
class Checker {
 public:
  /// What it needs of the engine.
  struct Services {
    /// Queues a validated call whose operands are all in buffers, and gives its event.
    std::function<Completion(const Call&)> enqueue;
    std::function<plan::Constraints()> constraints;
  };

  /// The part of the caller's k that a call has.
  enum class Pass : std::uint8_t { whole, early, last };

  static Pass pass_of(const core::Block& block, const Call& call);

  /// Any other call gets the full result, and no estimate.
  static bool can_check(const Call& call);

  Checker(Executor& executor, Algorithms& algorithms, Index budget_bytes, Services services);

  /// For a validated call in buffers. Waits for its wait list and for each verdict. Only a whole
  /// pass takes a shortcut, since a miss could not undo the passes before.
  void run(const Call& call, Pass pass, Tally& tally);

  /// Of what the output of a call holds, once all work on its operands is complete.
  double estimate_error(const Call& call);

  /// From now on, whatever the tolerance, the problem's first attempt is with its own shortcut, or
  /// with none if it has none.
  void pin(const core::Problem& problem);

  /// Frees its memory.
  void trim();

 private:
  static constexpr std::size_t remembered_choices = 1024;

  /// A panel, and where a result waits that must not yet replace the old C, or be finished.
  struct Job {
    Call call;
    const Call* whole = nullptr; ///< of which it is a panel
    plan::Attempts attempts;
    std::optional<Precision> shortcut; ///< if none of those applies
    std::optional<Operand> tentative;
    bool is_last_pass = true;
  };

  std::optional<plan::Shortcut> shortcut_for(const Call& call);
  plan::Attempts attempts_for(const Call& call, const std::optional<plan::Shortcut>& shortcut);
  static Call held_back(const Job& job);
  void run_panel(const Job& job, Tally& tally);
  std::optional<Completion> first_attempt(const Job& job);
  bool accept(const Job& job, Completion done, Tally& tally);

  /// By the classical algorithm.
  Completion enqueue(const Call& call);

  /// For a call whose output is not the caller's, so that no part of it counts as done.
  Completion enqueue_aside(const Call& call);

  const core::DeviceTraits& device_;
  Algorithms& algorithms_;
  Index budget_bytes_;
  Services services_;
  core::LruCache<core::Problem, const std::vector<plan::Shortcut>, core::ProblemHash> choices_{
      remembered_choices};

  std::mutex mutex_;
  Prober prober_;
  Setbacks setbacks_;
};

} // namespace gemmsmith::execute
