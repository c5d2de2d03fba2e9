#include "plan/tiling.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "plan/regions.hpp"
#include "plan/routes.hpp"
#include "plan/tile_search.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace gemmsmith::plan {
namespace {

/// A call that copies no more than this gains nothing from overlap.
constexpr double small_call_bytes = 2e6;
/// Nor does one that takes no longer than this gain from sharing.
constexpr double small_call_seconds = 1e-3;
/// What a member must add to the speed of those that are much faster. A CPU also takes the cores
/// that copy for them.
constexpr double least_gain = 0.04, least_gain_of_cpu = 0.08;
/// Of two predicted times, one is not surely the longer unless by this factor.
constexpr double clearly_longer = 1.08;
/// How far a member's part may be from its share without counting against a tiling.
constexpr double share_tolerance = 0.01;

Tiling one_tile(const HostProduct& product) {
  const auto [m, n, k] = product.problem.shape;
  return {.rows = m, .cols = n, .tile_rows = m, .tile_cols = n, .routes = {}};
}

Tiling one_tile(const HostBatch& batch) {
  const Index count = batch.problem.batch.count;
  return {.rows = count, .cols = 1, .tile_rows = count, .tile_cols = 1, .routes = {}};
}

/// The route for all of a call in one pass, if there is room.
std::optional<Route> whole_route(const HostProduct& product, const Bidder& bidder) {
  const Shape& shape = product.problem.shape;
  std::optional<Route> route = bare_route(product, one_tile(product), bidder, shape.k);
  if (route) route->kernel_seconds = bidder.clock->seconds(shape);
  return route;
}

std::optional<Route> whole_route(const HostBatch& batch, const Bidder& bidder) {
  const std::optional<Bid> bid = bid_for(batch, one_tile(batch), {}, bidder);
  return bid ? std::optional{bid->route} : std::nullopt;
}

/// That cross a link in the busier direction, if nothing is sent twice.
double least_traffic(const HostProduct& product) {
  const core::Types& types = product.problem.types;
  const auto bytes = [](const std::optional<core::Layout>& layout, Type type) {
    if (!layout) return 0.0;
    return static_cast<double>(layout->rows) * static_cast<double>(layout->cols) *
           core::size_of(type);
  };
  const HostOperands& host = product.on_host;
  return std::max(bytes(host.a, types.operand) + bytes(host.b, types.operand) +
                      bytes(host.c, types.addend),
                  bytes(host.out, types.output));
}

double least_traffic(const HostBatch& batch) {
  return batch.shared_bytes + static_cast<double>(batch.problem.batch.count) *
                                  std::max(batch.input_bytes, batch.output_bytes);
}

/// Whether the member has room for the smallest tile.
bool has_room(const HostProduct& product, const Bidder& bidder) {
  const Index k = product.problem.shape.k;
  const Tiling smallest = with_tiles(one_tile(product), 1, 1);
  return bare_route(product, smallest, bidder, std::min<Index>(k, 1)) ||
         bare_route(product, smallest, bidder, k);
}

bool has_room(const HostBatch& batch, const Bidder& bidder) {
  return bid_for(batch, with_tiles(one_tile(batch), 1, 1), {}, bidder).has_value();
}

double single_pass_seconds(const Route& route, const Bidder& bidder) {
  const TileSeconds tile = tile_seconds(route, *bidder.member->device, bidder.pace);
  return tile.a + tile.b + tile.input + tile.multiply + tile.download;
}

void normalise_parts(std::span<Bidder> team) {
  // A user's shares may have any size.
  const double largest = std::ranges::max(team, {}, &Bidder::part).part;
  double total = 0;
  for (const Bidder& bidder : team) total += bidder.part / largest;
  for (Bidder& bidder : team) bidder.part = bidder.part / largest / total;
}

/// Leaves out those that would add too little to the members of more than twice their speed.
void keep_the_worthwhile(std::vector<Bidder>& team) {
  const std::vector<Bidder> all = team;
  std::erase_if(team, [&](const Bidder& bidder) {
    double much_faster = 0;
    for (const Bidder& other : all) much_faster += other.part > 2 * bidder.part ? other.part : 0;
    const double least = bidder.member->device->is_cpu ? least_gain_of_cpu : least_gain;
    return bidder.part <= least * much_faster;
  });
  normalise_parts(team);
}

/// Without the slowest and those that are nearly as slow. If that is all, just the fastest.
std::vector<Bidder> without_the_slowest(std::vector<Bidder> team) {
  const auto [slowest, fastest] = std::ranges::minmax(team, {}, &Bidder::part);
  const double bar = 1.25 * slowest.part;
  std::erase_if(team, [bar](const Bidder& bidder) { return bidder.part <= bar; });
  if (team.empty()) team.push_back(fastest);
  return team;
}

/// What a member is given to begin with.
struct Task {
  Bidder bidder;
  Bid bid;
  double part = 0, tiles = 0;
};

double seconds_for(const Task& task) {
  return task.tiles > 0 ? task.bid.timing.ends + task.tiles * task.bid.timing.period : 0;
}

struct Balance {
  double seconds = HUGE_VAL;
  std::vector<Bidder> team; ///< those that have time for a tile, with parts that end together
};

/// How a call goes if tiles move from those that have too many to those that have too few.
Balance balance_of(std::vector<Task> tasks) {
  double tiles = 0, unbalanced = 0;
  for (Task& task : tasks) {
    Timing& timing = task.bid.timing;
    // Tiles are whole, so on average a member stands idle for half of one at the end. One that is
    // far slower than was guessed holds up the call with its very first.
    timing.ends += (task.bidder.pace.is_measured ? 0.5 : 2.5) * timing.period;
    // Where two regions meet, both members need the same panels.
    const TileSeconds tile =
        tile_seconds(task.bid.route, *task.bidder.member->device, task.bidder.pace);
    timing.ends += (tile.a + tile.b) / 2;
    tiles += task.tiles;
    unbalanced = std::max(unbalanced, seconds_for(task));
  }
  const auto first_done = [](const Task& task) {
    return task.bid.timing.ends + task.bid.timing.period / 2;
  };
  std::ranges::sort(tasks, {}, first_done);
  double seconds = HUGE_VAL, rate = 0;
  std::size_t count = 0;
  for (; count < tasks.size() && first_done(tasks[count]) < seconds; ++count) {
    const Timing& timing = tasks[count].bid.timing;
    rate += 1 / timing.period;
    tiles += timing.ends / timing.period;
    seconds = tiles / rate;
  }

  // A tile that moves needs its panels sent again, which takes back some of the gain.
  Balance balance{.seconds = start_overhead + (seconds + std::max(seconds, unbalanced)) / 2,
                  .team = {}};
  balance.team.reserve(count);
  for (Task& task : std::span{tasks}.first(count)) {
    task.bidder.part = (seconds - task.bid.timing.ends) / task.bid.timing.period;
    balance.team.push_back(task.bidder);
  }
  std::ranges::sort(balance.team, {}, &Bidder::member);
  return balance;
}

/// Whether one's estimates serve for the other.
bool are_alike(const Member& one, const Member& other) {
  const auto key = [](const Member& member) {
    const DeviceTraits& device = *member.device;
    return std::tie(device.name, device.platform, device.compute_units, device.clock_mhz,
                    member.works_in_place, member.constraints.excluded);
  };
  return key(one) == key(other);
}

/// Chooses the members and the tiling for a HostProduct or a HostBatch.
template <class Job>
class Tiler {
 public:
  Tiler(const Job& job, std::span<const Member> members) : job_(job), members_(members) {}

  /// Nothing if no member has room.
  std::optional<Tiling> best() {
    if (std::optional<Tiling> tiling = as_small_call()) return tiling;
    std::deque<KernelClock> clocks;
    std::vector<Bidder> team = bidders(clocks);
    if (team.empty()) return std::nullopt;
    if (team.size() == 1) return alone(team.front());
    if (is_fixed()) return with_fixed_split(team);

    for (Bidder& bidder : team) bidder.part = 1 / least_seconds(bidder);
    const Bidder fastest = std::ranges::max(team, {}, &Bidder::part);
    return least_seconds(fastest) < small_call_seconds ? alone(fastest) : best_of(std::move(team));
  }

 private:
  [[nodiscard]] bool is_fixed() const { return members_.front().share.has_value(); }

  /// Shares that are all zero count as equal: those that had more have failed.
  [[nodiscard]] double share_of(const Member& member) const {
    const auto has_share = [](const Member& any) { return any.share.value_or(0) > 0; };
    return std::ranges::any_of(members_, has_share) ? member.share.value_or(0) : 1;
  }

  [[nodiscard]] bool is_wanted(const Member& member) const {
    return share_of(member) > 0 && core::supports(*member.device, job_.problem.types.operand);
  }

  [[nodiscard]] std::size_t index_of(const Bidder& bidder) const {
    return static_cast<std::size_t>(bidder.member - members_.data());
  }

  [[nodiscard]] Bidder bidder_for(const Member& member, const KernelClock& clock) const {
    const bool is_alone = members_.size() == 1;
    return {.member = &member,
            .clock = &clock,
            .pace = is_fixed() || is_alone ? Pace{} : member.pace,
            .is_alone = is_alone};
  }

  /// One tile for one member, if that is plainly best. It asks for no estimates.
  [[nodiscard]] std::optional<Tiling> as_small_call() const {
    const auto wanted =
        std::ranges::count_if(members_, [this](const Member& member) { return is_wanted(member); });
    if (wanted > 1 && is_fixed()) return std::nullopt;
    std::optional<Tiling> tiling;
    double least = wanted > 1 ? small_call_seconds : HUGE_VAL;
    for (const Member& member : members_) {
      if (!is_wanted(member)) continue;
      const KernelClock clock(job_.problem, *member.device);
      const Bidder bidder = bidder_for(member, clock);
      const std::optional<Route> route = whole_route(job_, bidder);
      if (!route || route->kernel_seconds > longest_pass_seconds / 2) continue;
      const double bytes = static_cast<double>(route->a_slot_bytes + route->b_slot_bytes) +
                           route->input_bytes + route->output_bytes;
      const double seconds = single_pass_seconds(*route, bidder);
      if (bytes > small_call_bytes || seconds >= least) continue;
      least = seconds;
      tiling = one_tile(job_);
      tiling->routes.resize(members_.size());
      tiling->routes[index_of(bidder)] = route;
    }
    return tiling;
  }

  /// Those that can take part. Their clocks are kept in `clocks`.
  std::vector<Bidder> bidders(std::deque<KernelClock>& clocks) const {
    std::vector<Bidder> team;
    for (const Member& member : members_) {
      if (!is_wanted(member)) continue;
      const auto twin = std::ranges::find_if(
          team, [&](const Bidder& other) { return are_alike(member, *other.member); });
      const Bidder bidder =
          bidder_for(member, twin != team.end() ? *twin->clock : clocks.emplace_back(job_, member));
      if (has_room(job_, bidder)) team.push_back(bidder);
    }
    return team;
  }

  /// For all of the call, with perfect overlap and room for everything.
  [[nodiscard]] double least_seconds(const Bidder& bidder) const {
    const Route whole{.kernel_seconds = bidder.clock->whole_seconds(),
                      .input_bytes = bidder.member->works_in_place ? 0 : least_traffic(job_)};
    const TileSeconds seconds = tile_seconds(whole, *bidder.member->device, bidder.pace);
    return std::max(seconds.input, seconds.multiply);
  }

  /// It owes nothing to the member's pace.
  [[nodiscard]] Tiling alone(const Bidder& bidder) const {
    const Bidder blind{.member = bidder.member, .clock = bidder.clock, .is_alone = bidder.is_alone};
    const auto price = [&](Tiling tiling) {
      const Extent extent = extent_of(whole_stretch(tiling), tiling);
      const std::optional<Bid> bid = bid_for(job_, tiling, extent, blind);
      if (!bid) return Priced{};
      const double seconds =
          seconds_to_start(tiling, bid->route) + seconds_for(bid->timing, extent);
      tiling.routes.resize(members_.size());
      tiling.routes[index_of(bidder)] = bid->route;
      return Priced{.tiling = std::move(tiling), .seconds = seconds};
    };
    return cheapest_tiling(one_tile(job_), 1, price).tiling;
  }

  /// Until the last member is done with its own region, with no allowance for anything.
  [[nodiscard]] double plain_seconds(const Tiling& tiling) const {
    const std::vector<Stretch> regions = regions_of(tiling);
    double seconds = 0;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const std::optional<Route>& route = tiling.routes[i];
      if (!route || count_of(regions[i]) == 0) continue;
      const Extent extent = extent_of(regions[i], tiling);
      const Timing timing = timing_of(*route, extent, *members_[i].device, members_[i].pace);
      seconds = std::max(seconds, seconds_to_start(tiling, *route) + seconds_for(timing, extent));
    }
    return seconds;
  }

  /// Gives each bidder its region and its route there. Those that have no room get neither.
  // NOLINTNEXTLINE(misc-no-recursion): on ever smaller teams
  std::vector<Task> assign(Tiling& tiling, std::vector<Bidder> team) const {
    tiling.routes.assign(members_.size(), std::nullopt);
    if (team.empty()) return {};
    for (const Bidder& bidder : team) tiling.routes[index_of(bidder)] = Route{.part = bidder.part};
    const std::vector<Stretch> regions = regions_of(tiling);
    std::vector<Task> tasks;
    tasks.reserve(team.size());
    for (auto bidder = team.begin(); bidder != team.end(); ++bidder) {
      const Stretch& region = regions[index_of(*bidder)];
      const Extent extent = extent_of(region, tiling);
      const std::optional<Bid> bid = bid_for(job_, tiling, extent, *bidder);
      if (!bid) {
        team.erase(bidder);
        return assign(tiling, std::move(team));
      }
      tiling.routes[index_of(*bidder)] = bid->route;
      tasks.push_back({.bidder = *bidder,
                       .bid = *bid,
                       .part = part_of(region, tiling),
                       .tiles = count_of(region) > 0 ? extent.rows * extent.cols : 0});
    }
    return tasks;
  }

  [[nodiscard]] Priced shared_by(const std::vector<Bidder>& team) const {
    return cheapest_tiling(one_tile(job_), 4 * static_cast<double>(team.size()),
                           [&](Tiling tiling) {
                             const double seconds = balance_of(assign(tiling, team)).seconds;
                             return Priced{.tiling = std::move(tiling), .seconds = seconds};
                           });
  }

  /// Moves the parts to where all finish together. That takes steps, since a smaller region needs
  /// more traffic for each tile. Says whether they had far to go.
  bool rebalance(std::vector<Bidder>& team, Tiling tiling) const {
    constexpr int most_steps = 4;
    constexpr double near = 0.1;
    for (int step = 0; step < most_steps; ++step) {
      std::vector<Bidder> moved = balance_of(assign(tiling, team)).team;
      keep_the_worthwhile(moved);
      const auto is_near = [](const Bidder& one, const Bidder& other) {
        return std::abs(one.part - other.part) < near * one.part;
      };
      if (std::ranges::equal(team, moved, is_near)) return step > 0;
      team = std::move(moved);
    }
    return true;
  }

  /// The team's slowest members take part only if the call is clearly shorter with them.
  // NOLINTNEXTLINE(misc-no-recursion): on ever smaller teams
  [[nodiscard]] Tiling best_of(std::vector<Bidder> team) const {
    keep_the_worthwhile(team);
    if (team.size() == 1) return alone(team.front());
    Priced all = shared_by(team);
    if (std::vector<Bidder> moved = team; rebalance(moved, all.tiling) && moved.size() > 1) {
      if (Priced other = shared_by(moved); other.seconds < all.seconds) all = std::move(other);
    }
    Tiling fewer = best_of(without_the_slowest(team));
    // A CPU can seem faster than cards on slow links, yet they share the traffic better without it.
    const auto is_cpu = [](const Bidder& bidder) { return bidder.member->device->is_cpu; };
    if (!is_cpu(std::ranges::min(team, {}, &Bidder::part)) && std::erase_if(team, is_cpu) > 0) {
      Tiling cards = best_of(team);
      if (plain_seconds(cards) < plain_seconds(fewer)) fewer = std::move(cards);
    }
    const auto has_route = [](const std::optional<Route>& route) { return route.has_value(); };
    if (std::ranges::count_if(all.tiling.routes, has_route) < 2 ||
        plain_seconds(all.tiling) * clearly_longer > plain_seconds(fewer)) {
      return fewer;
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      std::optional<Route>& route = all.tiling.routes[i];
      if (route) add_spare_slots(*route, all.tiling, members_[i]);
    }
    return all.tiling;
  }

  [[nodiscard]] Tiling with_fixed_split(std::vector<Bidder> team) const {
    for (Bidder& bidder : team) bidder.part = share_of(*bidder.member);
    normalise_parts(team);
    const auto price = [&](Tiling tiling) {
      const std::vector<Task> tasks = assign(tiling, team);
      if (tasks.size() < team.size()) return Priced{};
      double seconds = 0, error = 0;
      for (const Task& task : tasks) {
        seconds = std::max(seconds, seconds_for(task));
        error = std::max(error, std::abs(task.part - task.bidder.part));
      }
      // The user's shares weigh more than our idea of the time.
      const double unfairness = 1 + 50 * std::max(error - share_tolerance, 0.0);
      return Priced{.tiling = std::move(tiling),
                    .seconds = (start_overhead + seconds) * unfairness};
    };
    return cheapest_tiling(one_tile(job_), 16 * static_cast<double>(team.size()), price).tiling;
  }

  const Job& job_;
  std::span<const Member> members_;
};

} // namespace

Tiling tiling_for(const HostProduct& product, std::span<const Member> members) {
  if (std::optional<Tiling> tiling = Tiler(product, members).best()) return *std::move(tiling);
  if (members.front().share) {
    // Those with a share have no room, so the others stand in, as they would after a failure.
    std::vector<Member> all(members.begin(), members.end());
    for (Member& member : all) member.share = 1;
    if (std::optional<Tiling> tiling = Tiler(product, all).best()) return *std::move(tiling);
  }
  const Member& roomiest = *std::ranges::max_element(members, {}, [&](const Member& member) {
    return std::pair{core::supports(*member.device, product.problem.types.operand),
                     member.staging_bytes};
  });
  require_support(product.problem.types.operand, *roomiest.device);
  core::fail(Status::out_of_memory,
             "the memory limit leaves {} for host operands, too little for one element of each",
             core::format_byte_size(roomiest.staging_bytes));
}

std::optional<Tiling> tiling_for(const HostBatch& batch, std::span<const Member> members) {
  // A product that takes this long gains by being cut.
  constexpr double long_product_seconds = 4e-3;
  constexpr Index fewest_for_each_member = 4;
  const auto [m, n, k] = batch.problem.shape;
  if (std::max({m, n, k}) > longest_side) return std::nullopt;
  std::optional<Tiling> tiling = Tiler(batch, members).best();
  if (!tiling || tiling->tile_rows > 1) return tiling;

  const bool are_few = tiling->rows < fewest_for_each_member * std::ssize(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::optional<Route>& route = tiling->routes[i];
    if (!route) continue;
    const bool is_long =
        single_pass_seconds(*route, {.member = &members[i]}) > long_product_seconds;
    if (route->kernel_seconds <= longest_pass_seconds && !(are_few && is_long)) return tiling;
  }
  return std::nullopt;
}

} // namespace gemmsmith::plan
