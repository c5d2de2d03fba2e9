#include "plan/scheduler.hpp"

#include "plan/panel_cache.hpp"
#include "plan/regions.hpp"
#include "plan/route_time.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace gemmsmith::plan {
namespace {

/// When each stage of a device is done with the tiles so far.
struct Stages {
  double upload = 0, multiply = 0, download = 0;
};

Stages later_by(const Stages& stages, double seconds) {
  return {.upload = stages.upload + seconds,
          .multiply = stages.multiply + seconds,
          .download = stages.download + seconds};
}

struct Taken {
  Tile tile;
  double when = 0;
  bool sends_a = false, sends_b = false;
};

} // namespace

/// A member's tiles, and the forecast of when it will have stored them.
class Scheduler::Worker {
 public:
  Worker(std::size_t index, const Member& member, const Route& route, const Tiling& tiling,
         std::span<const Stretch> region)
      : index_(index), device_(member.device), route_(route),
        extent_(extent_of(tiling, route.part)),
        down_(static_cast<double>(tiling.rows) / static_cast<double>(tiling.tile_rows)),
        across_(static_cast<double>(tiling.cols) / static_cast<double>(tiling.tile_cols)),
        a_lines_(lines_in(route.a_slots)), b_lines_(lines_in(route.b_slots)) {
    for (const Stretch& stretch : region) add(stretch);
    set_pace(member.pace);
  }

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] bool is_dropped() const { return is_dropped_; }
  [[nodiscard]] bool is_busy() const { return !under_way_.empty(); }
  [[nodiscard]] bool is_measured() const { return is_measured_; }
  [[nodiscard]] Index waiting() const { return waiting_; }
  /// The seconds that each further tile adds, on average.
  [[nodiscard]] double period() const { return period_; }

  /// There must be one waiting.
  [[nodiscard]] Tile upcoming() const { return first_tile(region_.front()); }

  /// Up to `count` of the tiles that it would come to last.
  [[nodiscard]] Stretch far_end(Index count) const {
    const Stretch& last = region_.back();
    const Index size = count_of(last);
    if (count >= size) return last;
    const Index cols = core::ceil_div(size, last.rows), rows = count / cols;
    // Whole rows, if that leaves both parts the more compact.
    if (rows > 0 && last.rows > cols) {
      const Stretch below = cut_below(last, last.rows - rows).second;
      if (count_of(below) > 0) return below;
    }
    return cut_after(last, size - count).second;
  }

  void give_up(const Stretch& far_end) {
    Stretch& last = region_.back();
    last = far_end.rows < last.rows ? cut_below(last, last.rows - far_end.rows).first
                                    : cut_after(last, count_of(last) - count_of(far_end)).first;
    if (count_of(last) == 0) region_.pop_back();
    waiting_ -= count_of(far_end);
  }

  void add(const Stretch& stretch) {
    region_.push_back(stretch);
    waiting_ += count_of(stretch);
    open_band();
  }

  Tile take(double now) {
    const Taken taken = as_taken(upcoming(), now);
    region_.front() = cut_after(region_.front(), 1).second;
    --waiting_;
    open_band();
    if (a_lines_) a_lines_->use({.line = taken.tile.row}, taken_count_);
    if (b_lines_) b_lines_->use({.line = taken.tile.col}, taken_count_);
    ++taken_count_;
    under_way_.push_back(taken);
    forecast();
    return taken.tile;
  }

  void note_stored(double now) {
    const Stages expected = after(stored_, under_way_.front());
    stored_ = later_by(expected, now - expected.download);
    under_way_.pop_front();
    forecast();
  }

  void set_pace(const Pace& pace) {
    is_measured_ = pace.is_measured;
    seconds_ = tile_seconds(route_, *device_, pace);
    period_ = timing_of(route_, extent_, *device_, pace).period;
    forecast();
  }

  void drop() {
    is_dropped_ = true;
    for (const Taken& taken : under_way_) {
      add({.first_row = taken.tile.row, .begin = taken.tile.col, .end = taken.tile.col + 1});
    }
    under_way_.clear();
  }

  /// When it would store `tile`, if that were the next that it took.
  [[nodiscard]] double would_store(const Tile& tile, double now) const {
    // A tile that is overdue is expected to take as long again.
    const double overdue = is_busy() ? std::max(now - oldest_due_, 0.0) : 0;
    return after(later_by(ahead_, 2 * overdue), as_taken(tile, now)).download;
  }

  /// When it would store the last of the tiles that are waiting for it.
  [[nodiscard]] double would_finish(double now) const {
    if (is_dropped_) return HUGE_VAL;
    return would_store(upcoming(), now) + static_cast<double>(waiting_ - 1) * period_;
  }

 private:
  /// Which rows or columns have all of their panels on the device; none if not even one can.
  [[nodiscard]] std::optional<PanelCache> lines_in(int slots) const {
    if (slots < route_.passes) return std::nullopt;
    return PanelCache(static_cast<int>(slots / route_.passes));
  }

  /// Makes the first stretch one that has tiles, and is no higher than a band.
  void open_band() {
    while (!region_.empty()) {
      const Stretch first = region_.front();
      if (count_of(first) == 0) {
        region_.pop_front();
      } else if (first.rows > route_.band_rows) {
        const Index bands = core::ceil_div(first.rows, route_.band_rows);
        const auto [band, rest] = cut_below(first, core::ceil_div(first.rows, bands));
        region_.pop_front();
        if (count_of(rest) > 0) region_.push_front(rest);
        region_.push_front(band);
      } else {
        return;
      }
    }
  }

  [[nodiscard]] Taken as_taken(const Tile& tile, double now) const {
    return {.tile = tile,
            .when = now,
            .sends_a = !a_lines_ || !a_lines_->holds({.line = tile.row}),
            .sends_b = !b_lines_ || !b_lines_->holds({.line = tile.col})};
  }

  [[nodiscard]] Stages after(const Stages& before, const Taken& taken) const {
    const double height = std::min(down_ - static_cast<double>(taken.tile.row), 1.0);
    const double width = std::min(across_ - static_cast<double>(taken.tile.col), 1.0);
    const double panels =
        (taken.sends_a ? height * seconds_.a : 0) + (taken.sends_b ? width * seconds_.b : 0);
    const double multiply = height * width * seconds_.multiply;
    const auto passes = static_cast<double>(route_.passes);
    const double free = route_.tile_slots == 1 ? before.download : before.upload;
    const double begun = std::max(free, taken.when) + height * width * seconds_.input;
    const double multiplied =
        std::max(std::max(before.multiply, begun + panels / passes) + multiply,
                 begun + panels + multiply / passes);
    return {.upload = begun + panels,
            .multiply = multiplied,
            .download = std::max(before.download, multiplied) + height * width * seconds_.download};
  }

  void forecast() {
    ahead_ = stored_;
    for (const Taken& taken : under_way_) ahead_ = after(ahead_, taken);
    if (is_busy()) oldest_due_ = after(stored_, under_way_.front()).download;
  }

  std::size_t index_;
  const DeviceTraits* device_;
  Route route_;
  Extent extent_;
  double down_, across_; ///< the output's size in tiles, with fractions for those at the edges
  std::optional<PanelCache> a_lines_, b_lines_;

  std::deque<Stretch> region_; ///< the tiles that wait for it, in order
  std::deque<Taken> under_way_;
  Index waiting_ = 0, taken_count_ = 0;
  bool is_dropped_ = false, is_measured_ = false;

  TileSeconds seconds_;
  double period_ = 0;
  Stages stored_, ahead_; ///< after the tiles that are stored, and after those under way too
  double oldest_due_ = 0;
};

struct Scheduler::Handover {
  std::size_t from = 0;
  Stretch tiles;
  double gain = 0; ///< from when the thief stores the first of them to when their owner would end
};

Scheduler::Scheduler(const Tiling& tiling, std::span<const Member> members)
    : unstored_(tiles_down(tiling) * tiles_across(tiling)),
      is_fixed_(members.front().share.has_value()) {
  const std::vector<std::vector<Stretch>> regions = regions_of(tiling);
  workers_.reserve(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const std::optional<Route>& route = tiling.routes[i]) {
      workers_.emplace_back(i, members[i], *route, tiling, regions[i]);
    }
  }
}

Scheduler::Scheduler(Scheduler&& other) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&& other) noexcept = default;
Scheduler::~Scheduler() = default;

std::optional<Tile> Scheduler::next(std::size_t member, double now) {
  Worker* const worker = worker_for(member);
  if (worker == nullptr || worker->is_dropped()) return std::nullopt;
  const bool has_rivals = !is_fixed_ && std::ranges::any_of(workers_, [&](const Worker& other) {
    return &other != worker && !other.is_dropped();
  });
  if (has_rivals && !worker->is_measured() && worker->is_busy()) return std::nullopt;
  const bool may_decline = has_rivals && !must_go_on(*worker);

  if (worker->waiting() > 0) {
    if (may_decline && others_finish_sooner(*worker, worker->upcoming(), now)) return std::nullopt;
    return worker->take(now);
  }
  const std::optional<Handover> handover = handover_to(*worker, now);
  if (!handover) return std::nullopt;
  if (may_decline &&
      (handover->gain <= 0 || others_finish_sooner(*worker, first_tile(handover->tiles), now))) {
    return std::nullopt;
  }
  workers_[handover->from].give_up(handover->tiles);
  worker->add(handover->tiles);
  return worker->take(now);
}

void Scheduler::note_stored(std::size_t member, double now) {
  worker_for(member)->note_stored(now);
  --unstored_;
}

void Scheduler::note_pace(std::size_t member, const Pace& pace) {
  if (Worker* const worker = worker_for(member)) worker->set_pace(pace);
}

void Scheduler::drop(std::size_t member) {
  if (Worker* const worker = worker_for(member)) worker->drop();
}

bool Scheduler::is_finished() const { return unstored_ == 0; }

/// From whoever would finish last, unless the thief holds the panels for the tiles of one that
/// would finish nearly as late. It takes enough for both to finish together, so as to reuse what it
/// sends.
std::optional<Scheduler::Handover> Scheduler::handover_to(const Worker& thief, double now) const {
  std::optional<Handover> best;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    const Worker& owner = workers_[i];
    if (owner.waiting() == 0 || (is_fixed_ && !owner.is_dropped())) continue;
    const double end = owner.would_finish(now);
    const double lead = end - thief.would_store(first_tile(owner.far_end(1)), now);
    const double fair = owner.is_dropped() ? static_cast<double>(owner.waiting()) /
                                                 static_cast<double>(workers_.size())
                                           : lead / (owner.period() + thief.period());
    const Stretch tiles = owner.far_end(
        static_cast<Index>(std::clamp(fair, 1.0, static_cast<double>(owner.waiting()))));
    const double gain = end - thief.would_store(first_tile(tiles), now);
    if (!best || gain > best->gain) best = {.from = i, .tiles = tiles, .gain = gain};
  }
  return best;
}

/// Whether they could store every tile that is waiting before `worker` would store this one.
bool Scheduler::others_finish_sooner(const Worker& worker, const Tile& tile, double now) const {
  const double deadline = worker.would_store(tile, now);
  double spare = 0;
  for (const Worker& other : workers_) {
    spare -= static_cast<double>(other.waiting());
    if (&other == &worker || other.is_dropped()) continue;
    spare += std::max(std::ceil((deadline - other.would_store(tile, now)) / other.period()), 0.0);
  }
  return spare >= 0;
}

/// Forecasts could leave each member waiting for another. So when all are idle, the fastest goes
/// on.
bool Scheduler::must_go_on(const Worker& worker) const {
  return std::ranges::none_of(workers_, [&](const Worker& other) {
    return other.is_busy() || (!other.is_dropped() && other.period() < worker.period());
  });
}

Scheduler::Worker* Scheduler::worker_for(std::size_t member) {
  const auto found = std::ranges::find(workers_, member, &Worker::index);
  return found != workers_.end() ? &*found : nullptr;
}

} // namespace gemmsmith::plan
