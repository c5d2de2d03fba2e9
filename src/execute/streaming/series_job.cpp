#include "execute/streaming/series_job.hpp"

#include "execute/streaming/series_mover.hpp"
#include "execute/streaming/windows.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// Bounds the host's lists of where they lie.
constexpr Index most_per_tile = Index{1} << 18;

/// The longest run of the series, up to `most`, that `device` can work on in place. It may be none.
Index longest_in_place(const Series& series, Index most, const core::DeviceTraits& device) {
  const auto fits = [&](const Series& run) {
    return std::ranges::all_of(ranges_of(run).values, [&](const HostRange& range) {
      return range.is_aligned && fits_a_window(range, device);
    });
  };
  if (core::has_table(series.call.batch)) {
    // Between a group's matrices may lie memory that is not there, which only a CPU passes over.
    return device.is_cpu && fits(series) ? most : 0;
  }
  while (most > 0 && !fits(slice_of(series, 0, most))) most /= 2;
  return most;
}

class SeriesFeed final : public Feed {
 public:
  SeriesFeed(const Series& series, const SeriesMover& mover, std::span<const Index> slot_sizes,
             std::optional<Outcome>& unfinished, Station& station, const plan::Member& member,
             CopyThreads& threads)
      : Feed(station, member, slot_sizes, threads, mover.link_needs()), series_(&series),
        mover_(mover), slot_count_(std::ssize(slot_sizes)), unfinished_(&unfinished) {}

  LoadedPass load(const Pass& pass, const AwaitStep& /*await_step*/) override {
    cl_mem buffer = slot(pass.slot);
    const auto staged = std::make_shared<const SeriesMover::Staged>(
        mover_.upload(slice_of(*series_, pass.tile.start.m, pass.tile.size.m), link(), buffer,
                      pass.step >= slot_count_));
    LoadedPass loaded{.multiply = [this, staged] { multiply(staged->series); },
                      .weight = static_cast<double>(pass.tile.size.m)};
    if (staged->series.is_staged) {
      loaded.store = [this, staged, buffer] { mover_.download(*staged, link(), buffer); };
    }
    return loaded;
  }

 private:
  void multiply(const Series& run) {
    Engine& engine = station().engine();
    const Windows windows(engine.queue(), run);
    set_spoilt_c(!run.is_staged && overwrites_c(run.call));
    Outcome& outcome = unfinished_->emplace(engine.queue());
    engine.run(windows.series(), outcome);
    outcome.wait();
    windows.publish();
    tally().merge(outcome.tally());
    unfinished_->reset();
    set_spoilt_c(false);
  }

  const Series* series_;
  SeriesMover mover_;
  Index slot_count_;
  std::optional<Outcome>* unfinished_;
};

} // namespace

SeriesJob::SeriesJob(Series series, Outcome& outcome)
    : series_(std::move(series)), outcome_(&outcome) {
  series_.call.wait_list = {};
}

core::Block SeriesJob::whole() const {
  return {.start = {}, .size = {.m = count_of(series_), .n = 1}};
}

std::optional<plan::Tiling> SeriesJob::tiling(const core::Block& region,
                                              std::span<plan::Member> members) {
  Call envelope = envelope_of(series_);
  envelope.batch.count = region.size.m;
  plan::HostBatch batch = SeriesMover(series_, true, true).sizes();
  batch.problem = problem_of(envelope);
  batch.most_per_tile = std::min(region.size.m, most_per_tile);
  batch.overwrites_c = overwrites_c(series_.call);
  for (plan::Member& member : members) {
    if (!member.works_in_place) continue;
    const Index longest = longest_in_place(series_, batch.most_per_tile, *member.device);
    member.works_in_place = longest > 0;
    if (longest > 0) batch.most_per_tile = longest;
  }
  return plan::tiling_for(batch, members);
}

std::unique_ptr<Feed> SeriesJob::feed(const core::Block& /*region*/, const plan::Tiling& tiling,
                                      const plan::Route& route, Station& station,
                                      const plan::Member& member, CopyThreads& threads) {
  SeriesMover mover(series_, !route.reads_in_place, !route.writes_in_place);
  const std::vector slot_sizes(static_cast<std::size_t>(route.tile_slots),
                               mover.share_out(tiling.tile_rows));
  return std::make_unique<SeriesFeed>(series_, mover, slot_sizes, unfinished_.emplace_back(),
                                      station, member, threads);
}

void SeriesJob::note_stored(const core::Block& region) {
  outcome_->note_done(series_, region.start.m, region.size.m);
}

void SeriesJob::note_unfinished_tiles() {
  for (const std::optional<Outcome>& tile : unfinished_) {
    if (tile) outcome_->note_done(*tile);
  }
}

} // namespace gemmsmith::execute
