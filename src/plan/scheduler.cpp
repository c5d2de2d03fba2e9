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

/// The rows, or the columns, that have the panels for all of their passes on a device.
class HeldLines {
 public:
  HeldLines(int slots, Index passes) : room_(slots / passes), cache_(static_cast<int>(room_)) {}

  [[nodiscard]] Index room() const { return room_; }

  [[nodiscard]] Index missing(Index first, Index end) const {
    return end - first - cache_.count_of_lines(first, end);
  }

  void use(Index line) {
    if (room_ > 0) cache_.use({.line = line}, uses_++);
  }

 private:
  Index room_, uses_ = 0;
  PanelCache cache_;
};

/// What an owner keeps of a stretch, and the far end that it gives away.
using Parting = std::pair<Stretch, Stretch>;

/// Giving up to `count` tiles, from the last columns and from the last rows.
std::array<Parting, 2> partings_of(const Stretch& stretch, Index count) {
  const Parting by_columns = cut_after(stretch, std::max<Index>(count_of(stretch) - count, 0));
  const auto [first, end] = columns_of(stretch);
  const Index rows = std::min(count / (end - first), stretch.rows - 1);
  const Parting by_rows = cut_below(stretch, stretch.rows - rows);
  return {by_columns, count_of(by_rows.second) > 0 ? by_rows : by_columns};
}

} // namespace

/// A member's tiles, and the forecast of when it will have stored them.
class Scheduler::Worker {
 public:
  Worker(std::size_t index, const Member& member, const Route& route, const Tiling& tiling,
         const Stretch& region)
      : index_(index), device_(member.device), route_(route), extent_(extent_of(region, tiling)),
        down_(static_cast<double>(tiling.rows) / static_cast<double>(tiling.tile_rows)),
        across_(static_cast<double>(tiling.cols) / static_cast<double>(tiling.tile_cols)),
        a_lines_(route.a_slots, route.passes), b_lines_(route.b_slots, route.passes) {
    add(region);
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

  /// The tiles that it would come to last. There must be one waiting.
  [[nodiscard]] const Stretch& last_stretch() const { return region_.back(); }

  void give_up(const Parting& parting) {
    region_.pop_back();
    if (count_of(parting.first) > 0) region_.push_back(parting.first);
    waiting_ -= count_of(parting.second);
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
    a_lines_.use(taken.tile.row);
    b_lines_.use(taken.tile.col);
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
    return after(ahead_at(now), as_taken(tile, now)).download;
  }

  /// When it would store the last of `stretch`, if it went on with that.
  [[nodiscard]] double would_finish(const Stretch& stretch, double now) const {
    const Taken taken = as_taken(first_tile(stretch), now);
    const Stages stages = after(ahead_at(now), taken);
    const double sent =
        (taken.sends_a ? seconds_.a : 0) + (taken.sends_b ? seconds_.b : 0) + seconds_.input;
    const double multiply = seconds_.multiply / static_cast<double>(route_.passes);
    const auto later = static_cast<double>(count_of(stretch) - 1);
    if (later == 0) return stages.download;
    return std::max(stages.download + later * onward(),
                    stages.upload + upload_seconds(stretch) - sent + multiply + seconds_.download);
  }

  /// When it would store the last of its own, if it kept only `last` of its last stretch.
  [[nodiscard]] double would_finish_keeping(const Stretch& last, double now) const {
    double seconds = 0;
    for (const Stretch& own : region_) {
      const Stretch& stretch = &own == &region_.back() ? last : own;
      if (count_of(stretch) == 0) continue;
      seconds = &own == &region_.front()
                    ? would_finish(stretch, now)
                    : seconds + std::max(static_cast<double>(count_of(stretch)) * onward(),
                                         upload_seconds(stretch));
    }
    return seconds;
  }

 private:
  /// A tile that is overdue is expected to take as long again.
  [[nodiscard]] Stages ahead_at(double now) const {
    return later_by(ahead_, is_busy() ? 2 * std::max(now - oldest_due_, 0.0) : 0);
  }

  /// The seconds that a tile adds if its panels are there.
  [[nodiscard]] double onward() const {
    if (route_.tile_slots == 1) return seconds_.multiply + seconds_.download;
    return std::max(seconds_.multiply, seconds_.download);
  }

  [[nodiscard]] double upload_seconds(const Stretch& stretch) const {
    const Index tiles = count_of(stretch), bands = core::ceil_div(stretch.rows, route_.band_rows);
    const auto [first_col, end_col] = columns_of(stretch);
    Index a = tiles, b = tiles;
    if (a_lines_.room() > 0)
      a = a_lines_.missing(stretch.first_row, stretch.first_row + stretch.rows);
    if (b_lines_.room() > 0) {
      b = b_lines_.missing(first_col, end_col);
      if (b_lines_.room() < end_col - first_col) b += (bands - 1) * (end_col - first_col);
    }
    return static_cast<double>(std::min(a, tiles)) * seconds_.a +
           static_cast<double>(std::min(b, tiles)) * seconds_.b +
           static_cast<double>(tiles) * seconds_.input;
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
            .sends_a = a_lines_.missing(tile.row, tile.row + 1) > 0,
            .sends_b = b_lines_.missing(tile.col, tile.col + 1) > 0};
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
  HeldLines a_lines_, b_lines_;

  std::deque<Stretch> region_; ///< the tiles that wait for it, in order
  std::deque<Taken> under_way_;
  Index waiting_ = 0;
  bool is_dropped_ = false, is_measured_ = false;

  TileSeconds seconds_;
  double period_ = 0;
  Stages stored_, ahead_; ///< after the tiles that are stored, and after those under way too
  double oldest_due_ = 0;
};

struct Scheduler::Handover {
  std::size_t from = 0;
  Parting parting;
  double gain = 0; ///< by which the later of the two finishes before the owner would have
};

Scheduler::Scheduler(const Tiling& tiling, std::span<const Member> members)
    : unstored_(tiles_down(tiling) * tiles_across(tiling)),
      is_fixed_(members.front().share.has_value()) {
  const std::vector<Stretch> regions = regions_of(tiling);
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
  if (may_decline && (handover->gain <= 0 ||
                      others_finish_sooner(*worker, first_tile(handover->parting.second), now))) {
    return std::nullopt;
  }
  workers_[handover->from].give_up(handover->parting);
  worker->add(handover->parting.second);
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

/// The one that gains most: as a rule from whoever would finish last, and of tiles whose panels the
/// thief holds. Those of a member that was dropped come first, in lots that leave some for the
/// rest.
std::optional<Scheduler::Handover> Scheduler::handover_to(const Worker& thief, double now) const {
  std::optional<Handover> best;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    const Worker& owner = workers_[i];
    if (owner.waiting() == 0) continue;
    const Stretch& last = owner.last_stretch();
    if (owner.is_dropped()) {
      const auto partings =
          partings_of(last, core::ceil_div(owner.waiting(), std::ssize(workers_)));
      const auto seconds_each = [&](const Parting& parting) {
        return (thief.would_finish(parting.second, now) - now) /
               static_cast<double>(count_of(parting.second));
      };
      return Handover{
          .from = i, .parting = std::ranges::min(partings, {}, seconds_each), .gain = HUGE_VAL};
    }
    if (is_fixed_) continue;
    const double end = owner.would_finish_keeping(last, now);
    for (Index count = 1; count < 2 * count_of(last); count *= 2) {
      for (const Parting& parting : partings_of(last, count)) {
        const double gain = end - std::max(owner.would_finish_keeping(parting.first, now),
                                           thief.would_finish(parting.second, now));
        if (!best || gain > best->gain) best = {.from = i, .parting = parting, .gain = gain};
      }
    }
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
