#include "plan/routes.hpp"

#include "kernels/common/traffic.hpp"
#include "plan/tile_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gemmsmith::plan {
namespace {

using core::Layout;

constexpr int most_slots = 64;
constexpr int most_tile_slots = 8;
/// Of a tile. The host pins as much to copy one, and in place must keep as much of a file in
/// memory.
constexpr double most_output_bytes = 0x1p28;
/// A buffer over the host's memory begins and ends at a page.
constexpr double page_bytes = 4096;
/// A device that cannot reach blocks of this side in place does better to copy them.
constexpr Index least_side_in_place = 128;

/// Sizes are doubles, since broadcast operands can have more bytes than an Index counts.
double bytes_of(Index rows, Index cols, Type type) {
  return static_cast<double>(rows) * static_cast<double>(cols) * core::size_of(type);
}

double padded(double bytes) {
  return std::ceil(bytes / core::widest_load_bytes) * core::widest_load_bytes;
}

Type bias_type(const Problem& problem) {
  return problem.epilogue.bias.value_or(problem.types.output);
}

/// What a tile's slot holds, in bytes.
struct TileContents {
  double c = 0, out = 0, carry = 0, bias = 0;
  bool c_is_in_out = false;
};

TileContents contents_of(const HostProduct& product, const Tiling& tiling, const Route& route) {
  const Problem& problem = product.problem;
  const HostOperands& host = product.on_host;
  const core::Types& types = problem.types;
  const auto bytes = [&](Type type) { return bytes_of(tiling.tile_rows, tiling.tile_cols, type); };
  TileContents contents;
  if (host.c && !route.reads_in_place) contents.c = bytes(types.addend);
  if (host.out && !route.writes_in_place) contents.out = bytes(types.output);
  if (route.depth < problem.shape.k && core::needs_carry(types)) {
    contents.carry = bytes(core::total_type(types));
  }
  if (host.bias && !route.reads_in_place) {
    contents.bias = bytes_of(host.bias->row_stride != 0 ? tiling.tile_rows : 1,
                             host.bias->col_stride != 0 ? tiling.tile_cols : 1, bias_type(problem));
  }
  contents.c_is_in_out = contents.out > 0 && types.addend == types.output;
  return contents;
}

double slot_bytes_for(const TileContents& contents) {
  return (contents.c_is_in_out ? 0 : padded(contents.c)) + padded(contents.out) +
         padded(contents.carry) + padded(contents.bias);
}

/// Whether one buffer can span each operand's share of a block.
struct Reachable {
  bool inputs, output;
};

Reachable reachable(const HostProduct& product, const Shape& block, const DeviceTraits& device) {
  // Blocks of one array share a buffer: at worst A, B, the bias and the output. Once a pass has
  // overwritten C, it is too late to find that buffer too large and to copy instead.
  const Index most_bytes = device.max_allocation_bytes / (product.overwrites_c ? 4 : 1);
  const auto spans = [&](const std::optional<Layout>& layout, Index rows, Index cols, Type type) {
    return !layout || bytes_of(rows - 1, std::abs(layout->row_stride), type) +
                              bytes_of(cols - 1, std::abs(layout->col_stride), type) +
                              core::size_of(type) + 2 * page_bytes <=
                          static_cast<double>(most_bytes);
  };
  const auto [m, n, k] = block;
  const HostOperands& host = product.on_host;
  const core::Types& types = product.problem.types;
  return {.inputs = spans(host.a, m, k, types.operand) && spans(host.b, k, n, types.operand) &&
                    spans(host.c, m, n, types.addend) &&
                    spans(host.bias, m, n, bias_type(product.problem)),
          .output = spans(host.out, m, n, types.output)};
}

/// What the member leaves in place, whatever the tiles.
Reachable in_place(const HostProduct& product, const Member& member) {
  if (!member.works_in_place) return {};
  Shape modest = product.problem.shape;
  for (const auto axis : core::axes) modest.*axis = std::min(modest.*axis, least_side_in_place);
  return reachable(product, modest, *member.device);
}

Index room_left(const Route& route, const Member& member) {
  return member.staging_bytes - bytes_of_slots(route);
}

/// Raises `slots` towards `wanted` as far as there is room, and says whether it got there.
bool grow(Route& route, int Route::* slots, Index slot_bytes, double wanted, const Member& member) {
  if (route.*slots == 0) return true;
  const Index room = slot_bytes > 0 ? room_left(route, member) / slot_bytes : most_slots;
  const auto most = static_cast<double>(std::min<Index>(route.*slots + room, most_slots));
  route.*slots = std::max(route.*slots, static_cast<int>(std::min(wanted, most)));
  return route.*slots >= wanted;
}

/// One slot serves a tile that is wholly in place: a second would only claim work early.
void add_tile_slots(Route& route, double wanted, const Member& member) {
  if (route.reads_in_place) wanted = std::min(wanted, route.output_bytes > 0 ? 2.0 : 1.0);
  grow(route, &Route::tile_slots, route.tile_slot_bytes, wanted, member);
}

/// Slots count as time, so that memory is not taken for nothing. A link that is not known may be
/// poor.
Timing wary_timing(const Route& route, const Extent& extent, const Bidder& bidder) {
  constexpr double seconds_per_byte_held = 2e-12;
  const DeviceTraits& device = *bidder.member->device;
  Timing timing = timing_of(route, extent, device, bidder.pace);
  if (bidder.pace.bytes_per_second == 0 && !route.reads_in_place) {
    const auto [chance, bytes_per_second] = poor_link(device);
    Pace poor = bidder.pace;
    poor.bytes_per_second = bytes_per_second;
    const Timing worse = timing_of(route, extent, device, poor);
    timing = {.ends = std::lerp(timing.ends, worse.ends, chance),
              .period = std::lerp(timing.period, worse.period, chance)};
  }
  timing.ends += seconds_per_byte_held * static_cast<double>(bytes_of_slots(route));
  return timing;
}

/// The best of the ways to share out the room: to stream both operands, to hold some or all of one
/// row's panels of A, to hold all of B, or to hold as high a band of A as fits.
Bid with_best_slots(Route bare, const Extent& extent, const Bidder& bidder) {
  const Member& member = *bidder.member;
  const auto passes = static_cast<double>(bare.passes);
  const double rows = std::ceil(extent.rows), cols = std::ceil(extent.cols), tiles = rows * cols;
  const auto hold_a = [&](Route& route, double panels) {
    return grow(route, &Route::a_slots, route.a_slot_bytes, std::min(panels, rows * passes),
                member);
  };
  const auto hold_b = [&](Route& route, double panels) {
    return grow(route, &Route::b_slots, route.b_slot_bytes, std::min(panels, cols * passes),
                member);
  };
  // One to come back, one to multiply and one to fill. Tiles that are small beside their panels
  // need more, for the next panel to travel while they are multiplied.
  const double panels_over_tile =
      passes * static_cast<double>(std::max(bare.a_slot_bytes, bare.b_slot_bytes)) /
      static_cast<double>(std::max<Index>(bare.tile_slot_bytes, 1));
  const double tiles_ahead = std::min<double>(3 + std::floor(panels_over_tile), most_tile_slots);
  Bid best{.route = bare, .timing = {.ends = HUGE_VAL}};
  const auto weigh = [&](Route route) {
    add_tile_slots(route, std::min(tiles, tiles_ahead), member);
    // A third panel evens out the jitter of the other two.
    hold_b(route, 3);
    hold_a(route, 3);
    const Timing timing = wary_timing(route, extent, bidder);
    if (seconds_for(timing, extent) < seconds_for(best.timing, extent)) {
      best = {.route = route, .timing = timing};
    }
  };

  // With no panels of A to hold, any band will do.
  if (bare.a_slots == 0 && bare.b_slots >= passes) bare.band_rows = static_cast<Index>(rows);
  Route streaming = bare;
  const bool can_stream = hold_b(streaming, 2) && hold_a(streaming, 2);
  weigh(streaming);
  if (!can_stream || tiles == 1 || bare.a_slots + bare.b_slots == 0) return best;

  Route row_held = streaming;
  if (cols > 1 && !hold_a(row_held, passes)) {
    row_held = streaming;
    Route partly_held = streaming;
    add_tile_slots(partly_held, 2, member);
    hold_b(partly_held, 3);
    hold_a(partly_held, passes);
    weigh(partly_held);
  }
  if (row_held.a_slots > streaming.a_slots) weigh(row_held);
  if (rows == 1) return best;
  if (hold_b(row_held, cols * passes)) weigh(row_held);

  Route banded = streaming;
  add_tile_slots(banded, std::min(tiles, 4.0), member);
  if (!hold_b(banded, 2 * passes)) return best;
  Route highest = banded;
  hold_a(highest, rows * passes);
  const double most_rows = bare.a_slots > 0 ? std::floor(highest.a_slots / passes) : rows;
  if (most_rows < 2) return best;
  const double band_rows = std::ceil(rows / std::ceil(rows / most_rows));
  banded.band_rows = static_cast<Index>(band_rows);
  hold_a(banded, band_rows * passes);
  weigh(banded);
  return best;
}

/// Passes that are too long count as slower than they are.
double impatience(double pass_seconds) {
  const double excess = std::max(pass_seconds / longest_pass_seconds, 1.0);
  return excess * excess;
}

Timing operator*(const Timing& timing, double factor) {
  return {.ends = timing.ends * factor, .period = timing.period * factor};
}

} // namespace

KernelClock::KernelClock(const Problem& problem, const DeviceTraits& device)
    : problem_(problem), device_(&device) {}

KernelClock::KernelClock(const HostProduct& product, const Member& member)
    : KernelClock(product.problem, *member.device) {
  if (!in_place(product, member).inputs) {
    const auto copied = [&](const Layout& lines) {
      return core::access_of(
          core::dense_operand(lines.rows, lines.cols, core::is_column_major(lines)),
          problem_.types.operand);
    };
    if (product.on_host.a) problem_.a = copied(*product.on_host.a);
    if (product.on_host.b) problem_.b = copied(core::transposed(*product.on_host.b));
  }
  find_kernel(member.constraints);
}

KernelClock::KernelClock(const HostBatch& batch, const Member& member)
    : KernelClock(batch.problem, *member.device) {
  find_kernel(member.constraints);
}

void KernelClock::find_kernel(const Constraints& constraints) {
  // The sample is one launch, which is the quickest to plan, yet fills any device.
  constexpr Index side = 2048;
  const auto [m, n, k] = problem_.shape;
  const Index rows = std::min(m, side * side / std::min(n, side));
  const Index cols = std::min(n, side * side / std::min(m, side));
  const Index depth = std::min(k, side * side / std::min(std::max(m, n), side));
  Problem sample = problem_;
  sample.shape = {.m = rows, .n = cols, .k = depth};
  sample.batch.count = std::clamp<Index>(side * side / (rows * cols), 1, sample.batch.count);
  const std::vector<Candidate> found = candidates(sample, *device_, constraints);
  if (!found.empty()) kernel_ = found.front().plan.steps.front().kernel;
}

double KernelClock::seconds(const Shape& shape, Index count) const {
  Problem part = problem_;
  part.shape = shape;
  part.batch.count = count;
  if (shape.k < problem_.shape.k) part = core::as_pass(part, /*is_first=*/false, /*is_last=*/false);
  if (kernel_) return kernel_->family->estimate(kernel_->config, part, *device_).seconds;
  return std::max(kernels::least_seconds(part, *device_),
                  core::flops_of(part) / core::peak_flops(*device_, part.types.sum));
}

double KernelClock::whole_seconds() const {
  constexpr Index most = Index{1} << 14;
  Shape part = problem_.shape;
  double parts = 1;
  for (const auto axis : core::axes) {
    if (part.*axis <= most) continue;
    parts *= static_cast<double>(part.*axis) / most;
    part.*axis = most;
  }
  const Index count = std::min(problem_.batch.count, most);
  return seconds(part, count) * parts * static_cast<double>(problem_.batch.count) /
         static_cast<double>(count);
}

TilePlaces tile_places(const HostProduct& product, const Tiling& tiling, const Route& route) {
  const TileContents contents = contents_of(product, tiling, route);
  TilePlaces places;
  const auto place = [&places](double bytes) {
    return std::exchange(places.end, places.end + static_cast<Index>(padded(bytes)));
  };
  places.out = place(contents.out);
  places.c = contents.c_is_in_out ? places.out : place(contents.c);
  places.carry = place(contents.carry);
  places.bias = place(contents.bias);
  return places;
}

std::optional<Route> bare_route(const HostProduct& product, const Tiling& tiling,
                                const Bidder& bidder, Index depth) {
  const Member& member = *bidder.member;
  const Shape block{.m = tiling.tile_rows, .n = tiling.tile_cols, .k = depth};
  if (std::max({block.m, block.n, block.k}) > longest_side) return std::nullopt;
  const auto [inputs, output] = in_place(product, member);
  const bool may_be_redone = !bidder.is_alone || product.caller_may_redo;
  Route route{.depth = depth,
              .reads_in_place = inputs,
              .writes_in_place = output && !(may_be_redone && product.overwrites_c),
              .passes = depth > 0 ? core::ceil_div(product.problem.shape.k, depth) : 1,
              .part = bidder.part};
  if (member.works_in_place) {
    const Reachable spanned = reachable(product, block, *member.device);
    if (route.reads_in_place && !spanned.inputs) return std::nullopt;
    if (route.writes_in_place && !spanned.output) return std::nullopt;
  }

  const auto panel_bytes = [&](const std::optional<Layout>& operand, Index lines) {
    return operand && !inputs ? padded(bytes_of(lines, depth, product.problem.types.operand)) : 0;
  };
  const double a = panel_bytes(product.on_host.a, block.m);
  const double b = panel_bytes(product.on_host.b, block.n);
  const TileContents contents = contents_of(product, tiling, route);
  const double tile = slot_bytes_for(contents);
  if (a + b + tile > static_cast<double>(member.staging_bytes) ||
      std::max({a, b, tile}) > static_cast<double>(member.device->max_allocation_bytes) ||
      (product.on_host.out &&
       bytes_of(block.m, block.n, product.problem.types.output) > most_output_bytes)) {
    return std::nullopt;
  }
  route.a_slots = a > 0 ? 1 : 0;
  route.b_slots = b > 0 ? 1 : 0;
  route.a_slot_bytes = static_cast<Index>(a);
  route.b_slot_bytes = static_cast<Index>(b);
  route.tile_slot_bytes = static_cast<Index>(tile);
  route.input_bytes = contents.c + contents.bias;
  route.output_bytes = contents.out;
  return route;
}

std::optional<Bid> bid_for(const HostProduct& product, const Tiling& tiling, const Extent& extent,
                           const Bidder& bidder) {
  const Index k = product.problem.shape.k;
  // A cut of k brings further programs, and rounds the sums differently.
  const double drawback_of_cut = product.has_tolerance || product.wants_large_tiles ? 2 : 1.02;
  const double tiles =
      static_cast<double>(tiles_down(tiling)) * static_cast<double>(tiles_across(tiling));
  std::optional<Bid> best;
  double previous = HUGE_VAL;
  for (Index count = 1; count < 2 * std::max<Index>(k, 1); count *= 2) {
    std::optional<Route> route = bare_route(product, tiling, bidder, part_size(k, count));
    if (!route) continue;
    const double pass =
        bidder.clock->seconds({.m = tiling.tile_rows, .n = tiling.tile_cols, .k = route->depth});
    route->kernel_seconds =
        k > 0 ? pass * static_cast<double>(k) / static_cast<double>(route->depth) : pass;
    Bid bid = with_best_slots(*route, extent, bidder);
    bid.timing = bid.timing * (product.wants_large_tiles ? std::sqrt(tiles)
                                                         : impatience(pass * bidder.pace.slowness));
    const double seconds = seconds_for(bid.timing, extent);
    if (count > 1) bid.timing = bid.timing * drawback_of_cut;
    if (!best || seconds_for(bid.timing, extent) < seconds_for(best->timing, extent)) best = bid;
    // Shallower passes may yet pay, for as long as these leave no room to overlap.
    const bool is_cramped = room_left(*route, *bidder.member) < bidder.member->staging_bytes / 2;
    if (seconds > 0.995 * previous) break;
    if (!is_cramped) previous = seconds;
  }
  return best;
}

std::optional<Bid> bid_for(const HostBatch& batch, const Tiling& tiling, const Extent& extent,
                           const Bidder& bidder) {
  // A dense output is placed at a multiple of this.
  constexpr double output_padding = 128;
  const Member& member = *bidder.member;
  if (tiling.tile_rows > std::min(batch.most_per_tile, longest_side)) return std::nullopt;
  const auto count = static_cast<double>(tiling.tile_rows);
  Route route{.reads_in_place = member.works_in_place,
              .writes_in_place = member.works_in_place && (bidder.is_alone || !batch.overwrites_c),
              .part = bidder.part};
  double slot = 0;
  if (!route.writes_in_place) {
    route.output_bytes = count * batch.output_bytes;
    slot = route.output_bytes + output_padding;
  }
  if (!route.reads_in_place) {
    route.input_bytes = count * batch.input_bytes;
    slot = batch.shared_bytes + count * batch.slot_bytes;
  }
  const Index most = std::min(member.staging_bytes, member.device->max_allocation_bytes);
  if (padded(slot) > static_cast<double>(most) || route.output_bytes > most_output_bytes) {
    return std::nullopt;
  }
  route.tile_slot_bytes = static_cast<Index>(padded(slot));
  route.kernel_seconds = bidder.clock->seconds(batch.problem.shape, tiling.tile_rows);

  add_tile_slots(route, std::min(std::ceil(extent.rows), 3.0), member);
  Timing timing = wary_timing(route, extent, bidder);
  if (!route.reads_in_place) {
    const Route shared{.input_bytes = route.tile_slots * batch.shared_bytes};
    timing.ends += tile_seconds(shared, *member.device, bidder.pace).input;
  }
  return Bid{.route = route,
             .timing = timing * impatience(route.kernel_seconds * bidder.pace.slowness)};
}

void add_spare_slots(Route& route, const Tiling& tiling, const Member& member) {
  const auto panels = [&](Index lines) {
    return static_cast<double>(lines) * static_cast<double>(route.passes);
  };
  if (route.passes > most_slots) return;
  Route roomy = route;
  if (grow(roomy, &Route::a_slots, route.a_slot_bytes, panels(tiles_down(tiling)), member)) {
    route = roomy;
  }
  roomy = route;
  if (grow(roomy, &Route::b_slots, route.b_slot_bytes, panels(tiles_across(tiling)), member)) {
    route = roomy;
  }
}

} // namespace gemmsmith::plan
