#pragma once

#include "core/stopwatch.hpp"
#include "plan/scheduler.hpp"

#include <condition_variable>
#include <mutex>

namespace gemmsmith::execute {

/// Lets the devices' threads share one scheduler, on the real clock. Thread-safe.
class Dispatcher {
 public:
  /// Every member that has a route must leave() in the end.
  Dispatcher(const core::Block& region, const plan::Tiling& tiling,
             std::span<const plan::Member> members);

  /// The member's next tile. It waits for as long as one may still come, as when another fails.
  std::optional<core::Block> take(std::size_t member);

  void note_pace(std::size_t member, const plan::Pace& pace);
  void note_multiplied(double weight);
  void note_stored(std::size_t member, const core::Block& tile);

  /// From now on it gets no tile.
  void halt(std::size_t member);
  void halt_all();
  [[nodiscard]] bool is_halted(std::size_t member);

  /// Nothing of the member's is running any more. What it did not store goes to the others.
  void leave(std::size_t member);

  /// Whether all have left within that time.
  bool wait_for_all(double seconds);

  /// Of all the passes so far.
  [[nodiscard]] double weight_multiplied();

  /// These two are for after all have left. The tiles that are stored, or the others, in few
  /// blocks.
  [[nodiscard]] std::vector<core::Block> blocks(bool are_stored) const;
  [[nodiscard]] double elements_stored_by(std::size_t member) const {
    return members_[member].elements;
  }

 private:
  struct Member {
    bool is_halted = false;
    double elements = 0;
  };

  /// The part of the region that those tiles cover.
  [[nodiscard]] core::Block covered_by(const core::Block& tiles) const;
  [[nodiscard]] std::size_t number_of(core::Index row, core::Index col) const;

  core::Block region_;
  core::Shape tile_, grid_;
  core::Stopwatch clock_;

  std::mutex mutex_;
  std::condition_variable changed_, all_left_;
  plan::Scheduler scheduler_;
  std::vector<Member> members_;
  std::ptrdiff_t at_work_;
  std::vector<bool> is_stored_;
  double weight_multiplied_ = 0;
};

} // namespace gemmsmith::execute
