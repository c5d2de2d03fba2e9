#pragma once

#include "execute/streaming/dispatcher.hpp"
#include "execute/streaming/job.hpp"

#include <deque>
#include <exception>

namespace gemmsmith::execute {

/// The exception that is being handled, turned into an Error if it is none. Any failure must be
/// one, or the caller would not learn what is done.
std::exception_ptr current_failure() noexcept;

/// One device's part in a call. A pass goes through three stages, each with a thread of its own:
///
///     load      | A0 B0 | A1    | B1    |       |
///     multiply          | C00   | C10   | C11   | C01   |
///     store                     | C00   | C10   | C11   | C01
///
/// A stage waits on the host for its own commands, so no queue ever waits for another's events, and
/// a driver that blocks in an enqueue holds up only that stage.
class Pipeline {
 public:
  Pipeline(Feed& feed, Dispatcher& dispatcher, std::size_t member, const plan::Tiling& tiling,
           Station::Kind kind);

  /// Takes tiles until there are no more, or it fails or is halted, and then leaves the dispatcher.
  void run() noexcept;

  /// The same for a call of one pass, which has nothing to overlap, on this thread alone.
  void run_one_pass() noexcept;

  [[nodiscard]] Index passes_per_tile() const { return passes_; }

  /// Null if there was none.
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }

 private:
  struct Item {
    core::Block tile;
    LoadedPass pass;
    bool ends_tile = false;
  };

  /// Passes on their way to a stage.
  struct Channel {
    std::deque<Item> items;
    bool is_closed = false;
  };

  void load_all();
  void multiply_all();
  void store_all();

  template <class Stage>
  void guarded(const Stage& stage, Channel* output) noexcept;
  void leave() noexcept;

  /// Throws Abandoned if a stage fails or ends first.
  template <class Condition>
  void await(const Condition& holds);

  void hand_on(Item item);
  std::optional<Item> pop(Channel& channel);

  Feed* feed_;
  Dispatcher* dispatcher_;
  std::size_t member_;
  Station::Kind kind_;
  Index tile_slots_ = 1, passes_ = 1;
  double predicted_seconds_per_weight_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  Channel to_multiply_, to_store_;
  Index steps_multiplied_ = 0, tiles_stored_ = 0;
  std::exception_ptr failure_;
};

} // namespace gemmsmith::execute
