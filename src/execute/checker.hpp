#pragma once

#include "execute/completion.hpp"
#include "execute/prober.hpp"
#include "execute/progress.hpp"
#include "plan/shortcut.hpp"

#include <functional>
#include <mutex>

namespace gemmsmith::execute {

/// What the panels of one call have come to so far.
class Tally {
 public:
  /// `norms` is missing where there was no check. The reference of a pass over part of k is a
  /// part of the next one's, so only that of the last counts.
  void add(const Completion& panel, const std::optional<Norms>& norms = {},
           bool is_last_pass = true);

  /// Adds other panels of the same call, which are complete.
  void merge(const Tally& other);

  /// A shortcut that missed in one panel would probably miss in the next.
  void note_miss() { has_missed_ = true; }
  [[nodiscard]] bool has_missed() const { return has_missed_; }

  [[nodiscard]] Completion completion() const;

 private:
  Completion completion_;
  std::optional<Norms> norms_ = Norms{};
  bool has_missed_ = false;
};

/// Keeps the promise of a numeric tolerance: takes the fastest shortcut that should meet it,
/// estimates the error of the result, and on a miss computes the full one. Thread-safe; calls take
/// turns.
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

  Checker(Executor& executor, Index budget_bytes, Services services);

  /// For a validated call in buffers. Waits for its wait list and for each verdict. Only a whole
  /// pass takes a shortcut, since a miss could not undo the passes before.
  void run(const Call& call, Pass pass, Tally& tally);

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
    std::optional<Precision> shortcut;
    std::optional<Operand> tentative;
    bool is_last_pass = true;
  };

  std::optional<Precision> shortcut_for(const Call& call);
  static Call held_back(const Job& job);
  void run_panel(const Job& job, Tally& tally);
  bool try_shortcut(const Job& job, Precision shortcut, Tally& tally);
  Completion enqueue(Call call);

  /// For a call whose output is not the caller's, so that no part of it counts as done.
  Completion enqueue_aside(const Call& call);

  /// Whether `step` ran. A check that cannot run costs the shortcut and the estimate, not the call.
  bool attempt(std::string_view what, const std::function<void()>& step);

  const core::DeviceTraits& device_;
  Index budget_bytes_;
  Services services_;
  core::LruCache<core::Problem, const std::vector<plan::Shortcut>, core::ProblemHash> choices_{
      remembered_choices};

  std::mutex mutex_;
  Prober prober_;
  bool has_warned_ = false;
};

} // namespace gemmsmith::execute
