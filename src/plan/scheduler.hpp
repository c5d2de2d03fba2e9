#pragma once

#include "plan/tiling.hpp"

namespace gemmsmith::plan {

/// Hands out the tiles of one call. It has no clock and no threads: it is told the time, in seconds
/// since the call began, so a simulation can drive it as the devices do. Not thread-safe.
///
/// Each member works through a region of its own, and then takes over from the far end of
/// another's. None gets a tile that it would store after the others could have finished everything.
/// Under a fixed split, only the tiles of a member that was dropped change hands.
class Scheduler {
 public:
  Scheduler(const Tiling& tiling, std::span<const Member> members);
  Scheduler(Scheduler&& other) noexcept;
  Scheduler& operator=(Scheduler&& other) noexcept;
  ~Scheduler();

  /// For a member that has a free slot. Nothing if it should take none now; it may ask again
  /// whenever anything has happened, or time has passed. While tiles are left and none is under
  /// way, some member that has not been dropped gets one.
  std::optional<Tile> next(std::size_t member, double now);

  /// The oldest tile that the member took has reached the output.
  void note_stored(std::size_t member, double now);

  void note_pace(std::size_t member, const Pace& pace);

  /// The member has failed. The tiles that it took and did not store go to the others.
  void drop(std::size_t member);

  /// Whether every tile is stored.
  [[nodiscard]] bool is_finished() const;

 private:
  class Worker;
  struct Handover;

  [[nodiscard]] std::optional<Handover> handover_to(const Worker& thief, double now) const;
  [[nodiscard]] bool others_finish_sooner(const Worker& worker, const Tile& tile, double now) const;
  [[nodiscard]] bool must_go_on(const Worker& worker) const;
  [[nodiscard]] Worker* worker_for(std::size_t member); ///< null without a route

  std::vector<Worker> workers_; ///< for the members that have a route
  Index unstored_ = 0;
  bool is_fixed_ = false;
};

} // namespace gemmsmith::plan
