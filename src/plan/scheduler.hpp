#pragma once

#include "plan/tiling.hpp"

namespace gemmsmith::plan {

/// Counted in tiles.
struct Tile {
  Index row = 0, col = 0;

  bool operator==(const Tile&) const = default;
};

/// Hands out the tiles of one call. It has no clock and no threads: it is told the time, in seconds
/// since the call began, so a simulation can drive it as the devices do. Not thread-safe.
class Scheduler {
 public:
  Scheduler(const Tiling& tiling, std::span<const Member> members);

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
};

} // namespace gemmsmith::plan
