#pragma once

#include "execute/streaming/job.hpp"

namespace gemmsmith::execute {

/// Several products that have operands on the host. A tile is a run of them.
class SeriesJob final : public Job {
 public:
  /// It tells `outcome` which products are done.
  SeriesJob(Series series, Outcome& outcome);

  [[nodiscard]] const Call& call() const override { return series_.call; }
  [[nodiscard]] core::Block whole() const override;
  std::optional<plan::Tiling> tiling(const core::Block& region,
                                     std::span<plan::Member> members) override;
  std::unique_ptr<Feed> feed(const core::Block& region, const plan::Tiling& tiling,
                             const plan::Route& route, Station& station, const plan::Member& member,
                             CopyThreads& threads) override;
  void note_stored(const core::Block& region) override;

  /// After a failure: also tells it of those that went straight to the output, in unfinished tiles.
  void note_unfinished_tiles();

 private:
  Series series_;
  Outcome* outcome_;
  std::list<std::optional<Outcome>> unfinished_; ///< for each feed
};

} // namespace gemmsmith::execute
