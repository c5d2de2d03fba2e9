#include "execute/streaming/dispatcher.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Block;
using core::Index;

/// An idle member asks again this often, since another that runs late changes the answer.
constexpr std::chrono::milliseconds patience{20};

} // namespace

Dispatcher::Dispatcher(const Block& region, const plan::Tiling& tiling,
                       std::span<const plan::Member> members)
    : region_(region), tile_{.m = tiling.tile_rows, .n = tiling.tile_cols},
      grid_{.m = plan::tiles_down(tiling), .n = plan::tiles_across(tiling)},
      scheduler_(tiling, members), members_(members.size()),
      at_work_(std::ranges::count_if(tiling.routes, &std::optional<plan::Route>::has_value)),
      is_stored_(number_of(grid_.m, 0)) {}

std::optional<Block> Dispatcher::take(std::size_t member) {
  std::unique_lock lock(mutex_);
  while (!members_[member].is_halted && !scheduler_.is_finished()) {
    if (const auto tile = scheduler_.next(member, clock_.seconds())) {
      return covered_by({.start = {.m = tile->row, .n = tile->col}, .size = {.m = 1, .n = 1}});
    }
    changed_.wait_for(lock, patience);
  }
  return std::nullopt;
}

void Dispatcher::note_pace(std::size_t member, const plan::Pace& pace) {
  const std::scoped_lock lock(mutex_);
  scheduler_.note_pace(member, pace);
  changed_.notify_all();
}

void Dispatcher::note_multiplied(double weight) {
  const std::scoped_lock lock(mutex_);
  weight_multiplied_ += weight;
}

void Dispatcher::note_stored(std::size_t member, const Block& tile) {
  const std::scoped_lock lock(mutex_);
  is_stored_[number_of((tile.start.m - region_.start.m) / tile_.m,
                       (tile.start.n - region_.start.n) / tile_.n)] = true;
  members_[member].elements += static_cast<double>(tile.size.m * tile.size.n);
  scheduler_.note_stored(member, clock_.seconds());
  changed_.notify_all();
}

void Dispatcher::halt(std::size_t member) {
  const std::scoped_lock lock(mutex_);
  members_[member].is_halted = true;
  changed_.notify_all();
}

void Dispatcher::halt_all() {
  for (std::size_t member = 0; member < members_.size(); ++member) halt(member);
}

bool Dispatcher::is_halted(std::size_t member) {
  const std::scoped_lock lock(mutex_);
  return members_[member].is_halted;
}

void Dispatcher::leave(std::size_t member) {
  const std::scoped_lock lock(mutex_);
  if (!scheduler_.is_finished()) scheduler_.drop(member);
  changed_.notify_all();
  if (--at_work_ == 0) all_left_.notify_all();
}

bool Dispatcher::wait_for_all(double seconds) {
  std::unique_lock lock(mutex_);
  return all_left_.wait_for(lock, std::chrono::duration<double>(seconds),
                            [this] { return at_work_ == 0; });
}

double Dispatcher::weight_multiplied() {
  const std::scoped_lock lock(mutex_);
  return weight_multiplied_;
}

std::vector<Block> Dispatcher::blocks(bool are_stored) const {
  std::vector<Block> found;
  std::vector<std::size_t> above, here; // those that reach the row before, and this one
  for (Index row = 0; row < grid_.m; ++row, above = std::exchange(here, {})) {
    for (Index col = 0; col < grid_.n; ++col) {
      const Index first = col;
      while (col < grid_.n && is_stored_[number_of(row, col)] == are_stored) ++col;
      if (col == first) continue;
      const auto continued = std::ranges::find_if(above, [&](std::size_t i) {
        return found[i].start.n == first && found[i].size.n == col - first;
      });
      here.push_back(continued != above.end() ? *continued : found.size());
      if (continued == above.end()) {
        found.push_back({.start = {.m = row, .n = first}, .size = {.n = col - first}});
      }
      ++found[here.back()].size.m;
    }
  }
  for (Block& block : found) block = covered_by(block);
  return found;
}

Block Dispatcher::covered_by(const Block& tiles) const {
  Block block;
  for (const auto axis : {&core::Shape::m, &core::Shape::n}) {
    const Index before = tiles.start.*axis * tile_.*axis;
    block.start.*axis = region_.start.*axis + before;
    block.size.*axis = std::min(tiles.size.*axis * tile_.*axis, region_.size.*axis - before);
  }
  return block;
}

std::size_t Dispatcher::number_of(Index row, Index col) const {
  return static_cast<std::size_t>(row * grid_.n + col);
}

} // namespace gemmsmith::execute
