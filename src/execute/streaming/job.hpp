// What streaming needs to know of the work that it cuts into tiles: one product, or many.
#pragma once

#include "execute/streaming/station.hpp"

#include <functional>
#include <memory>

namespace gemmsmith::execute {

/// One step of a device's work: part or all of k, for one tile.
struct Pass {
  core::Block tile;     ///< of the job's output, with no k
  Index index = 0;      ///< among the tile's passes
  Index step = 0;       ///< among the device's
  std::size_t slot = 0; ///< the tile's
};

/// A pass whose operands are on the device, and its other two stages. Each returns finished.
struct LoadedPass {
  std::function<void()> multiply;
  std::function<void()> store{}; ///< if the output must come back after it
  double weight = 0;             ///< its elements of the output, times its part of k
};

/// One device's slots, and what it does to each pass. Each stage may have a thread of its own.
class Feed {
 public:
  /// Returns once the pass with that step has been multiplied.
  using AwaitStep = std::function<void(Index)>;

  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  virtual LoadedPass load(const Pass& pass, const AwaitStep& await_step) = 0;

  [[nodiscard]] Station& station() const { return *station_; }
  [[nodiscard]] Link& link() { return link_; }
  [[nodiscard]] Tally& tally() { return tally_; }

  /// Whether a tile that is not finished has already overwritten the C that it needs.
  [[nodiscard]] bool has_spoilt_c() const { return has_spoilt_c_; }

 protected:
  /// Takes a buffer of each size, within the member's budget.
  Feed(Station& station, const plan::Member& member, std::span<const Index> slot_sizes,
       CopyThreads& threads, const Link::Needs& needs)
      : station_(&station), slots_(station.engine().pool().take(runtime::Pool::Purpose::staging,
                                                                slot_sizes, member.staging_bytes)),
        link_(station.link_queues(), station.engine().pool(), threads, needs) {}

  [[nodiscard]] cl_mem slot(std::size_t number) const { return slots_[number].buffer(); }
  void set_spoilt_c(bool has_spoilt_c) { has_spoilt_c_ = has_spoilt_c; }

 private:
  Station* station_;
  std::vector<runtime::Pool::Lease> slots_;
  Link link_;
  Tally tally_;
  bool has_spoilt_c_ = false;
};

/// A region is a block of its output, with no k. That of many products is a column, with a row for
/// each.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Its types and options, and where its operands lie.
  [[nodiscard]] virtual const Call& call() const = 0;
  [[nodiscard]] virtual core::Block whole() const = 0;

  /// It may find that a member cannot work in place. Nothing if the products should go one by one.
  virtual std::optional<plan::Tiling> tiling(const core::Block& region,
                                             std::span<plan::Member> members) = 0;

  /// Fails with Status::out_of_memory if the device has no room for the route's slots.
  virtual std::unique_ptr<Feed> feed(const core::Block& region, const plan::Tiling& tiling,
                                     const plan::Route& route, Station& station,
                                     const plan::Member& member, CopyThreads& threads) = 0;

  virtual void note_stored(const core::Block& region) = 0;
};

} // namespace gemmsmith::execute
