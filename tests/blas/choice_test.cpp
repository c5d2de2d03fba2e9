// The cost model on simulated machines, and what is left for the host after a failure.
#include "adapters/blas/cost_model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

namespace gemmsmith::blas {
namespace {

constexpr double zero = 0, one = 1;
constexpr float zero_f32 = 0, one_f32 = 1;

Gemm product(Index m, Index n, Index k, Type type = Type::s) {
  return {.type = type,
          .order = Order::columns,
          .op_a = Operation::none,
          .op_b = Operation::none,
          .m = m,
          .n = n,
          .k = k,
          .alpha = type == Type::d ? static_cast<const void*>(&one) : &one_f32,
          .a = nullptr,
          .lda = m,
          .b = nullptr,
          .ldb = k,
          .beta = type == Type::d ? static_cast<const void*>(&zero) : &zero_f32,
          .c = nullptr,
          .ldc = m};
}

Gemm cube(Index side, Type type = Type::s) { return product(side, side, side, type); }

struct World {
  Machine machine;
  double host_flops, device_flops; ///< in f32
  double link_bytes;
  double f64_slowness = 2; ///< of the device
  double waking = 0;       ///< what each of the first three calls in a row on the host takes more
  CostModel model{machine};
  int host_calls_in_a_row = 0;

  /// A letter for the place of each call.
  std::string run(const Gemm& gemm, int calls) {
    const auto bytes = static_cast<double>((gemm.m * gemm.k + gemm.k * gemm.n + gemm.m * gemm.n) *
                                           size_of(gemm.type));
    const bool is_f64 = is_double(gemm.type);
    const double on_host = flops_of(gemm) / host_flops * (is_f64 ? 2 : 1);
    const double on_device =
        150e-6 + flops_of(gemm) / device_flops * (is_f64 ? f64_slowness : 1) + bytes / link_bytes;
    std::string places;
    for (int call = 0; call < calls; ++call) {
      const Place place = model.choose(gemm);
      host_calls_in_a_row = place == Place::host ? host_calls_in_a_row + 1 : 0;
      const double delay = host_calls_in_a_row <= 3 ? waking : 0;
      model.learn(gemm, place, place == Place::host ? delay + on_host : on_device);
      places += place == Place::host ? 'h' : 'd';
    }
    return places;
  }
};

World with_card(double host_flops, double device_flops, double link_bytes) {
  return {.machine = {.cores = 16, .has_gpu = true},
          .host_flops = host_flops,
          .device_flops = device_flops,
          .link_bytes = link_bytes};
}

World without_card(double host_flops) {
  return {.machine = {.cores = 4, .has_gpu = false},
          .host_flops = host_flops,
          .device_flops = 200e9,
          .link_bytes = 20e9};
}

TEST(CostModel, CallThatPaysForStartingGoesToTheCardAtOnce) {
  EXPECT_EQ(with_card(1e12, 40e12, 20e9).run(cube(8192), 4), "dddd");
}

TEST(CostModel, SmallerCallsWaitUntilTheyWouldHavePaidForIt) {
  const std::string places = with_card(1e12, 40e12, 20e9).run(cube(2048), 100);
  EXPECT_EQ(places.substr(0, 20), std::string(20, 'h'));
  EXPECT_EQ(places.substr(60), std::string(40, 'd'));
}

TEST(CostModel, CallsWithFewFlopsForEachByteStayOnTheHost) {
  World world = with_card(1e12, 40e12, 20e9);
  world.run(cube(8192), 3);
  EXPECT_EQ(world.run(product(16384, 16384, 8), 50), std::string(50, 'h'));
  EXPECT_EQ(world.run(cube(256), 50), std::string(50, 'h'));
}

TEST(CostModel, HostIsNotJudgedByTheCallsThatWokeItsThreads) {
  World world = with_card(1e12, 40e12, 50e9);
  world.waking = 7e-3;
  world.run(cube(8192), 3);
  EXPECT_EQ(world.run(cube(512), 500).substr(200), std::string(300, 'd'));
  EXPECT_EQ(world.run(cube(256), 50), std::string(50, 'h'));
}

TEST(CostModel, CallThatOnlyScalesStaysOnTheHost) {
  Gemm scaling = cube(16384);
  scaling.alpha = &zero_f32;
  EXPECT_EQ(with_card(1e12, 40e12, 20e9).run(scaling, 2), "hh");
}

TEST(CostModel, CardWithSlowF64KeepsOnlyF32) {
  World world = with_card(1e12, 5e12, 6e9);
  world.f64_slowness = 16;
  EXPECT_EQ(world.run(cube(8192, Type::d), 8), "ddhhhhhh");
  EXPECT_EQ(world.run(cube(6000, Type::d), 3), "hhh");
  EXPECT_EQ(world.run(cube(8192), 8).back(), 'd');
}

TEST(CostModel, ProcessorReplacesOnlyABlasThatProvedSlow) {
  EXPECT_EQ(without_card(200e9).run(cube(4096), 500), std::string(500, 'h'));
  EXPECT_EQ(without_card(3e9).run(cube(2048), 4), "hddd");
}

TEST(CostModel, CardThatWasBusyIsTriedAgainButSeldom) {
  World world = with_card(1e12, 0.5e12, 20e9);
  EXPECT_LE(std::ranges::count(world.run(cube(8192), 1000), 'd'), 10);
  world.device_flops = 40e12;
  EXPECT_EQ(world.run(cube(8192), 300).substr(250), std::string(50, 'd'));
}

TEST(BlocksLeft, CoverEveryElementThatIsNotDoneOnce) {
  constexpr Index side = 9;
  std::mt19937 random(1); // NOLINT(*-random-generator-seed)
  const auto below = [&random](Index end) { return static_cast<Index>(random()) % end; };
  const auto covers = [](Index row, Index col) {
    return [=](const Block& block) {
      return row >= block.row && row < block.row + block.rows && col >= block.col &&
             col < block.col + block.cols;
    };
  };
  for (std::size_t round = 0; round < 300; ++round) {
    std::vector<Block> done(round % 5);
    for (Block& block : done) {
      const Index row = below(side), col = below(side);
      block = {
          .row = row, .col = col, .rows = 1 + below(side - row), .cols = 1 + below(side - col)};
    }
    const std::vector<Block> left = blocks_left(cube(side), done);
    for (Index at = 0; at < side * side; ++at) {
      const auto has_it = covers(at / side, at % side);
      ASSERT_EQ(std::ranges::count_if(left, has_it), std::ranges::any_of(done, has_it) ? 0 : 1);
    }
  }
}

} // namespace
} // namespace gemmsmith::blas
