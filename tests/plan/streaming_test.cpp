// Tilings and the scheduler, under the simulator's clock.
#include "bench/simulator.hpp"
#include "plan/panel_cache.hpp"
#include "plan/route_time.hpp"
#include "plan/scheduler.hpp"
#include "support/helpers.hpp"
#include "support/property.hpp"
#include "support/traits.hpp"

#include <set>

namespace gemmsmith::test {
namespace {

using bench::simulate;
using bench::SimulatedCall;
using bench::SimulatedDevice;
using core::DeviceTraits;
using core::Index;
using core::Shape;
using core::size_of;
using Devices = std::vector<SimulatedDevice>;

constexpr double x16 = 12e9, x1 = 0.4e9;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): members point to them
const DeviceTraits polaris = rx580(), hopper = h100(), cpu = cpu_with_vectors_of(8);

DeviceTraits cpu_with(int cores, Index max_allocation_bytes = cpu.max_allocation_bytes) {
  DeviceTraits traits = cpu;
  traits.compute_units = cores;
  traits.max_allocation_bytes = max_allocation_bytes;
  return traits;
}

plan::HostProduct product_of(const Shape& shape,
                             const core::Types& types = core::types_for(Type::f32)) {
  core::Problem problem = core::dense_problem(types, shape);
  problem.accuracy = Accuracy::strict;
  return bench::host_product(problem);
}

plan::HostProduct cube(Index side) { return product_of({.m = side, .n = side, .k = side}); }

SimulatedDevice device_of(const DeviceTraits& traits, double link = x16, double slowness = 1) {
  SimulatedDevice device = bench::simulated_device(traits);
  device.bytes_per_second = link;
  device.slowness = slowness;
  return device;
}

plan::Member member_of(const DeviceTraits& traits) { return device_of(traits).member; }

plan::Tiling tiling_alone(const plan::HostProduct& product, const plan::Member& member) {
  return plan::tiling_for(product, {&member, 1});
}

plan::Route route_of(const plan::Tiling& tiling, std::size_t member = 0) {
  EXPECT_TRUE(tiling.routes[member]);
  return tiling.routes[member].value_or(plan::Route{});
}

/// When speeds are known. Each device has run alone, since a team's first call may leave some out.
SimulatedCall warm_call(const plan::HostProduct& product, Devices devices) {
  for (SimulatedDevice& device : devices) simulate(cube(4096), {&device, 1});
  simulate(product, devices);
  return simulate(product, devices);
}

double part_done_by(const SimulatedCall& call, std::size_t member) {
  const plan::Tiling& tiling = call.tiling;
  Index elements = 0;
  for (const auto [row, col] : call.work[member].stored) {
    elements += std::min(tiling.tile_rows, tiling.rows - row * tiling.tile_rows) *
                std::min(tiling.tile_cols, tiling.cols - col * tiling.tile_cols);
  }
  return static_cast<double>(elements) / static_cast<double>(tiling.rows * tiling.cols);
}

bool stores_each_tile_once(const SimulatedCall& call) {
  const Index down = tiles_down(call.tiling), across = tiles_across(call.tiling);
  std::set<Index> seen;
  for (const SimulatedCall::Work& work : call.work) {
    for (const auto [row, col] : work.stored) {
      const bool is_inside = row >= 0 && row < down && col >= 0 && col < across;
      if (!is_inside || !seen.insert(row * across + col).second) return false;
    }
  }
  return std::ssize(seen) == down * across;
}

/// Fewer cases than usual, since each plans and simulates a call.
bool holds_in(int cases, const auto& property) {
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = std::min(params.maxSuccess, cases);
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  if (result.is<rc::detail::SuccessResult>()) return true;
  rc::detail::printResultMessage(result, std::cerr);
  return false;
}

Index up_to_bits(Index least, Index most) {
  const Index top = Index{1} << between(least, most);
  return between(core::ceil_div(top, 2), top);
}

bool by_chance(Index one_in) { return between(1, one_in) == 1; }

plan::HostProduct random_product(Index most_bits) {
  const std::array all_types{core::types_for(Type::f32), core::types_for(Type::f16),
                             core::types_for(Type::f16, Type::f32), core::types_for(Type::c128)};
  const Shape shape{.m = up_to_bits(0, most_bits),
                    .n = up_to_bits(0, most_bits),
                    .k = by_chance(20) ? 0 : up_to_bits(0, most_bits)};
  plan::HostProduct product = product_of(shape, all_types[static_cast<std::size_t>(between(0, 3))]);
  if (by_chance(2)) {
    product.problem.reads_c = true;
    product.on_host.c = product.on_host.out;
    product.overwrites_c = by_chance(2);
  }
  if (by_chance(3)) {
    product.problem.epilogue.bias = product.problem.types.output;
    product.on_host.bias = {.rows = shape.m, .cols = shape.n, .col_stride = 1};
  }
  product.has_tolerance = by_chance(4);
  return product;
}

Devices random_devices(Index least_limit_bits) {
  static const DeviceTraits small_cpu = cpu_with(2, Index{1} << 20);
  const std::array kinds{&polaris, &hopper, &cpu, &small_cpu};
  const bool is_fixed = by_chance(3);
  Devices devices(static_cast<std::size_t>(between(1, 5)));
  for (SimulatedDevice& device : devices) {
    const DeviceTraits& kind = *kinds[static_cast<std::size_t>(by_chance(2) ? 0 : between(1, 3))];
    device = device_of(kind, 1e8 * static_cast<double>(up_to_bits(0, 8)),
                       static_cast<double>(up_to_bits(0, 5)));
    device.member.staging_bytes = up_to_bits(least_limit_bits, 33);
    device.member.works_in_place = kind.is_cpu && !by_chance(4);
    if (is_fixed) device.member.share = between(0, 4);
  }
  return devices;
}

void check_slots(const plan::HostProduct& product, const plan::Tiling& tiling,
                 const plan::Route& route, const plan::Member& member) {
  const core::Types& types = product.problem.types;
  const auto [m, n, k] = product.problem.shape;
  const Index rows = tiling.tile_rows, cols = tiling.tile_cols, element = size_of(types.operand);
  const Index largest = member.device->max_allocation_bytes;
  RC_ASSERT(rows >= 1 && rows <= m && cols >= 1 && cols <= n);
  RC_ASSERT(route.depth <= k && route.passes * route.depth >= k);
  RC_ASSERT(rows * cols * size_of(types.output) <= Index{256} << 20);
  RC_ASSERT(bytes_of_slots(route) <= member.staging_bytes);
  RC_ASSERT(std::max({route.a_slot_bytes, route.b_slot_bytes, route.tile_slot_bytes}) <= largest);
  RC_ASSERT(route.tile_slots >= 1 &&
            std::max({route.a_slots, route.b_slots, route.tile_slots}) <= 64);
  RC_ASSERT(member.works_in_place || !(route.reads_in_place || route.writes_in_place));
  if (k > 0 && route.reads_in_place) {
    RC_ASSERT(((rows - 1) * k + route.depth) * element + 8192 <= largest);
    RC_ASSERT(((route.depth - 1) * n + cols) * element + 8192 <= largest);
  } else if (k > 0) {
    RC_ASSERT(route.a_slots > 0 && route.a_slot_bytes >= rows * route.depth * element);
    RC_ASSERT(route.b_slots > 0 && route.b_slot_bytes >= route.depth * cols * element);
  }

  const plan::TilePlaces places = plan::tile_places(product, tiling, route);
  std::vector<std::pair<Index, Index>> contents;
  const auto holds = [&](Index place, Index count, Type type) {
    contents.emplace_back(place, place + count * size_of(type));
  };
  if (route.writes_in_place) {
    RC_ASSERT(((rows - 1) * n + cols) * size_of(types.output) + 8192 <= largest);
  } else {
    holds(places.out, rows * cols, types.output);
  }
  const bool c_is_out = !route.writes_in_place && types.addend == types.output;
  if (product.on_host.c && !route.reads_in_place && !c_is_out)
    holds(places.c, rows * cols, types.addend);
  if (route.depth < k && needs_carry(types)) holds(places.carry, rows * cols, total_type(types));
  if (product.on_host.bias && !route.reads_in_place) holds(places.bias, cols, types.output);
  std::ranges::sort(contents);
  Index end = 0;
  for (const auto& [first, last] : contents) {
    RC_ASSERT(first >= end && first % core::widest_load_bytes == 0);
    end = last;
  }
  RC_ASSERT(end <= places.end && places.end <= route.tile_slot_bytes);
}

TEST(Tiling, SlotsHoldTheirOperandsWithinEveryLimit) {
  EXPECT_TRUE(holds_in(150, [] {
    const plan::HostProduct product = random_product(26);
    std::vector<plan::Member> members;
    for (const SimulatedDevice& device : random_devices(8)) members.push_back(device.member);
    const plan::Tiling tiling = plan::tiling_for(product, members);
    int routes = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::optional<plan::Route>& route = tiling.routes[i];
      if (!route) continue;
      ++routes;
      check_slots(product, tiling, *route, members[i]);
      if (product.overwrites_c && members.size() > 1) RC_ASSERT(!route->writes_in_place);
    }
    RC_ASSERT(routes > 0);
  }));
}

TEST(Tiling, SaysSoIfNotEvenOneElementOfEachOperandFits) {
  plan::Member member = member_of(polaris);
  member.staging_bytes = 48;
  EXPECT_LE(bytes_of_slots(route_of(tiling_alone(cube(100), member))), 48);
  member.staging_bytes = 47;
  EXPECT_THAT(error_of([&] { tiling_alone(cube(100), member); }, Status::out_of_memory),
              HasSubstr("too little for one element of each"));
}

TEST(Tiling, TurnsToAMemberWithoutAShareOnlyIfNoOtherHasRoom) {
  std::vector members(2, member_of(polaris));
  members[0].share = 1;
  members[1].share = 0;
  EXPECT_FALSE(plan::tiling_for(cube(64), members).routes[1]);
  members[0].staging_bytes = 0;
  EXPECT_TRUE(plan::tiling_for(cube(64), members).routes[1]);
}

TEST(Tiling, OfOneMemberOwesNothingToItsPace) {
  for (const Index side : {100, 3000, 20000}) {
    plan::Member member = member_of(polaris);
    const plan::Tiling first = tiling_alone(cube(side), member);
    member.pace = {.slowness = 300, .bytes_per_second = 1e6, .is_measured = true};
    EXPECT_TRUE(tiling_alone(cube(side), member) == first) << side;
  }
}

TEST(Tiling, GivesASmallCallWholeToOneMember) {
  const std::vector members(3, member_of(polaris));
  const plan::Tiling tiling = plan::tiling_for(cube(256), members);
  EXPECT_EQ(plan::seconds_to_start(tiling, route_of(tiling)), 0);
  EXPECT_FALSE(tiling.routes[1] || tiling.routes[2]);
}

TEST(Tiling, KeepsPassesInPlaceShortEnoughToCancel) {
  const plan::Route route = route_of(tiling_alone(cube(16384), member_of(cpu)));
  EXPECT_TRUE(route.reads_in_place && route.writes_in_place);
  EXPECT_THAT(route.kernel_seconds / static_cast<double>(route.passes),
              AllOf(testing::Gt(0.05), testing::Lt(0.3)));
}

TEST(Tiling, LetsOneBufferSpanBlocksOfOneArrayIfItOverwritesC) {
  constexpr Index row_bytes = 1 << 20, most_rows = 1024;
  plan::HostProduct product = product_of({.m = 800, .n = 64, .k = 4000});
  const auto block_of = [](Index rows) {
    return core::Layout{.rows = rows, .cols = 64, .row_stride = row_bytes / 4, .col_stride = 1};
  };
  product.on_host.b = block_of(4000);
  product.on_host.c = product.on_host.out = block_of(800);
  product.overwrites_c = product.problem.reads_c = true;
  const DeviceTraits device = cpu_with(4, most_rows * row_bytes);
  const plan::Tiling tiling = tiling_alone(product, member_of(device));
  const plan::Route route = route_of(tiling);
  EXPECT_TRUE(route.reads_in_place && route.writes_in_place);
  EXPECT_LT(tiling.tile_rows + route.depth, most_rows);
}

TEST(Tiling, KeepsAllOfKUnderATolerance) {
  plan::HostProduct product = product_of({.m = 512, .n = 512, .k = 500000});
  EXPECT_GT(route_of(tiling_alone(product, member_of(hopper))).passes, 1);
  product.has_tolerance = true;
  EXPECT_EQ(route_of(tiling_alone(product, member_of(hopper))).passes, 1);
}

plan::HostBatch batch_of(Index count, Index side) {
  plan::HostBatch batch{
      .problem = cube(side).problem, .shared_bytes = 1000, .most_per_tile = count};
  batch.problem.batch = {.kind = core::Batch::Kind::strided, .count = count};
  batch.output_bytes = static_cast<double>(4 * side * side);
  batch.input_bytes = 2 * batch.output_bytes;
  batch.slot_bytes = 3 * batch.output_bytes;
  return batch;
}

TEST(Tiling, CutsABatchIntoRunsThatOverlapAndAreShared) {
  plan::HostBatch batch = batch_of(100000, 64);
  batch.most_per_tile = 500;
  for (const Index staging_bytes : {Index{1} << 30, Index{1} << 20}) {
    std::vector members(2, member_of(polaris));
    for (plan::Member& member : members) member.staging_bytes = staging_bytes;
    const plan::Tiling tiling = plan::tiling_for(batch, members).value_or(plan::Tiling{});
    ASSERT_EQ(tiling.rows, 100000);
    EXPECT_LE(tiling.tile_rows, 500);
    for (const std::size_t member : {0U, 1U}) {
      const plan::Route route = route_of(tiling, member);
      EXPECT_GE(route.tile_slot_bytes, 1000 + tiling.tile_rows * 3 * 4 * 64 * 64);
      EXPECT_LE(bytes_of_slots(route), staging_bytes);
      EXPECT_GE(route.tile_slots, 2);
      EXPECT_NEAR(route.part, 0.5, 0.01);
    }
  }
}

TEST(Tiling, LeavesProductsThatAreFewAndLargeOrDoNotFitToGoOneByOne) {
  std::vector members(2, member_of(polaris));
  EXPECT_FALSE(plan::tiling_for(batch_of(3, 4096), members));
  EXPECT_TRUE(plan::tiling_for(batch_of(3, 64), members));
  for (plan::Member& member : members) member.staging_bytes = 40000;
  EXPECT_FALSE(plan::tiling_for(batch_of(3, 64), members));
}

TEST(PanelCache, GivesUpThePanelThatWasUsedLongestAgo) {
  plan::PanelCache cache(2);
  const std::size_t first = cache.use({.line = 0}, 0).slot, second = cache.use({.line = 1}, 1).slot;
  EXPECT_NE(first, second);
  EXPECT_TRUE(cache.use({.line = 0}, 2).is_held);
  const plan::PanelCache::Use use = cache.use({.line = 2}, 3);
  EXPECT_FALSE(use.is_held);
  EXPECT_EQ(use.slot, second);
  EXPECT_EQ(use.previous_step, 1);
}

TEST(PanelCache, KeepsPartOfALineThatDoesNotFitAndStillFetchesAhead) {
  constexpr Index passes = 16;
  plan::PanelCache cache(10);
  Index held = 0;
  for (Index step = 0; step < 5 * passes; ++step) {
    const plan::PanelCache::Use use = cache.use({.line = 7, .pass = step % passes}, step);
    if (step < 2 * passes) continue;
    held += use.is_held ? 1 : 0;
    EXPECT_TRUE(use.is_held || use.previous_step < step - 1) << step;
  }
  EXPECT_GE(held, 3 * plan::PanelCache::kept(10, passes));
}

TEST(Streaming, SendsEachOperandOnceIfThereIsRoomAndHidesMostOfTheRest) {
  for (const Shape& shape : {Shape{.m = 8192, .n = 8192, .k = 8192},
                             {.m = 256, .n = 256, .k = 1000000},
                             {.m = 1000000, .n = 128, .k = 128},
                             {.m = 20000, .n = 1, .k = 20000}}) {
    const plan::HostProduct product = product_of(shape);
    const SimulatedDevice device = device_of(hopper, 25e9);
    const SimulatedCall call = warm_call(product, {device});
    const auto operand_bytes = static_cast<double>(4 * (shape.m + shape.n) * shape.k);
    EXPECT_EQ(call.work[0].uploaded_bytes, operand_bytes) << to_string(shape);
    const double upload = operand_bytes / 25e9;
    const double multiply = bench::resident_seconds(product.problem, device);
    const double download = static_cast<double>(4 * shape.m * shape.n) / 25e9;
    const double slowest = std::max({upload, multiply, download});
    const double hidden = upload + multiply + download - slowest;
    EXPECT_LT(call.seconds, 1.05 * slowest + 0.4 * hidden) << to_string(shape);
  }
}

TEST(Streaming, KeepsMostOfTheResidentSpeedInAQuarterOfTheMemory) {
  const plan::HostProduct product = cube(32768);
  SimulatedDevice device = bench::simulated_device(hopper, Index{3} << 30);
  device.bytes_per_second = 25e9;
  EXPECT_GT(bench::resident_seconds(product.problem, device) / warm_call(product, {device}).seconds,
            0.86);
}

TEST(Scheduler, HasEveryTileStoredOnceWhateverFails) {
  EXPECT_TRUE(holds_in(80, [] {
    const plan::HostProduct product = random_product(13);
    Devices devices = random_devices(22);
    const SimulatedCall sound = simulate(product, devices);
    RC_ASSERT(stores_each_tile_once(sound));

    for (SimulatedDevice& device : devices) {
      if (by_chance(2)) device.fails_at = sound.seconds * static_cast<double>(between(0, 10)) / 10;
    }
    const SimulatedCall call = simulate(product, devices);
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (call.tiling.routes[i] && std::isinf(devices[i].fails_at))
        RC_ASSERT(std::isfinite(call.seconds));
    }
    RC_ASSERT(stores_each_tile_once(call) == std::isfinite(call.seconds));
  }));
}

TEST(Scheduler, SharesTheTilesOfAFailedDeviceAmongTheOthers) {
  Devices devices(4, device_of(polaris));
  const double with_three = warm_call(cube(16384), {devices.begin() + 1, devices.end()}).seconds;
  devices[1].fails_at = 0.3;
  const SimulatedCall call = warm_call(cube(16384), devices);
  EXPECT_TRUE(stores_each_tile_once(call));
  EXPECT_LT(call.seconds, with_three);
}

TEST(Scheduler, LetsASlowDeviceCostAtMostFivePercentOnceSpeedsAreKnown) {
  const plan::HostProduct product = cube(20000);
  for (const Devices& fast : {Devices{device_of(polaris)}, Devices(3, device_of(polaris)),
                              Devices(2, device_of(polaris, x1))}) {
    const double without = warm_call(product, fast).seconds;
    ASSERT_GT(without, 1);
    for (const SimulatedDevice& slow :
         {device_of(polaris, x16, 4), device_of(polaris, x16, 18), device_of(polaris, x16, 300),
          device_of(polaris, x1), device_of(polaris, 0.05e9), device_of(hopper, 0.1e9, 50),
          device_of(cpu, x16, 6)}) {
      Devices all = fast;
      all.insert(all.begin(), slow);
      EXPECT_LT(warm_call(product, all).seconds, 1.05 * without)
          << fast.size() << " beside " << slow.member.device->name << ", " << slow.slowness
          << " times as slow, at " << slow.bytes_per_second;
    }
  }
}

TEST(Scheduler, GivesADeviceOfUnknownSpeedOneTileAtATime) {
  const std::vector members(2, member_of(polaris));
  const plan::Tiling tiling = plan::tiling_for(cube(16384), members);
  plan::Scheduler scheduler(tiling, members);
  EXPECT_TRUE(scheduler.next(0, 0));
  EXPECT_FALSE(scheduler.next(0, 0));
  scheduler.note_pace(0, {.is_measured = true});
  EXPECT_TRUE(scheduler.next(0, 0));
}

TEST(Scheduler, KeepsTheLastTilesFromADeviceThatWouldStoreThemLate) {
  std::vector members(2, member_of(polaris));
  const plan::Tiling tiling = plan::tiling_for(cube(16384), members);
  plan::Scheduler scheduler(tiling, members);
  const auto tiles = static_cast<double>(tiles_down(tiling) * tiles_across(tiling));
  scheduler.note_pace(0, {.slowness = 3 * tiles, .is_measured = true});
  EXPECT_FALSE(scheduler.next(0, 0));
  scheduler.note_pace(0, {.slowness = tiles / 3, .is_measured = true});
  EXPECT_TRUE(scheduler.next(0, 0));
}

TEST(Scheduler, BalancesDevicesWhoseEstimatesAreWrongInTheFirstCall) {
  Devices devices{device_of(polaris), device_of(polaris, x16, 3)};
  const double alone = warm_call(cube(16384), {devices[0]}).seconds;
  const SimulatedCall call = simulate(cube(16384), devices);
  EXPECT_NEAR(part_done_by(call, 1), 0.25, 0.03);
  EXPECT_LT(call.seconds, 0.82 * alone);
}

TEST(Scheduler, ScalesOnCoresInPlace) {
  const DeviceTraits core = cpu_with(1);
  for (const Index side : {3072, 6144}) {
    const auto seconds = [&](std::size_t count) {
      return warm_call(cube(side), Devices(count, device_of(core))).seconds;
    };
    EXPECT_GT(seconds(1) / seconds(2), 1.85);
    EXPECT_GT(seconds(1) / seconds(8), 7);
  }
}

// Each of four needs half of A and half of B.
TEST(Scheduler, SendsACardLittleMoreThanThePanelsOfASquareRegion) {
  for (const double link : {x16, x1}) {
    const SimulatedCall call = warm_call(cube(16384), Devices(4, device_of(polaris, link)));
    for (const SimulatedCall::Work& work : call.work) EXPECT_LT(work.uploaded_bytes, 1.15 * 0x1p30);
  }
}

TEST(Scheduler, FollowsAFixedSplitWhateverTheSpeeds) {
  for (const Index side : {64, 300, 9000}) {
    for (const std::vector<double>& shares : {std::vector{0.5, 0.5}, {0.15, 0.0, 0.6, 0.25}}) {
      Devices devices(shares.size(), device_of(polaris));
      for (std::size_t i = 0; i < shares.size(); ++i) devices[i].member.share = 7 * shares[i];
      const SimulatedCall even = simulate(cube(side), devices);
      devices.front().slowness = 40;
      devices.back().bytes_per_second = x1;
      const SimulatedCall uneven = warm_call(cube(side), devices);
      EXPECT_TRUE(uneven.tiling == even.tiling);
      for (std::size_t i = 0; i < shares.size(); ++i) {
        EXPECT_EQ(uneven.work[i].stored, even.work[i].stored);
        EXPECT_NEAR(part_done_by(even, i), shares[i], shares[i] > 0 ? 0.03 : 0) << side;
      }
    }
  }
}

TEST(Scheduler, NeedsNoListOfItsTiles) {
  std::vector members(3, member_of(polaris));
  for (plan::Member& member : members) member.staging_bytes = 4096;
  const plan::Tiling tiling = plan::tiling_for(cube(Index{1} << 28), members);
  ASSERT_GT(tiles_down(tiling) * tiles_across(tiling), Index{1} << 40);
  plan::Scheduler scheduler(tiling, members);
  scheduler.drop(1);
  EXPECT_EQ(scheduler.next(0, 0), plan::Tile{});
  EXPECT_TRUE(scheduler.next(2, 0));
}

} // namespace
} // namespace gemmsmith::test
