#include "bench/crossover.hpp"
#include "plan/attempts.hpp"
#include "plan/budget.hpp"
#include "plan/panels.hpp"
#include "plan/shortcut.hpp"
#include "store/crossovers.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <fmt/format.h>

#include <cmath>

namespace gemmsmith::test {
namespace {

using core::Index;
using core::Shape;

constexpr Shape cube(Index side) { return {.m = side, .n = side, .k = side}; }

plan::Attempts attempts_on(const core::DeviceTraits& device, const Shape& shape, Accuracy accuracy,
                           double shortcut_share = 1,
                           std::span<const plan::Crossover> measured = {}) {
  const core::Problem problem = core::dense_problem(Type::f32, shape);
  const double seconds = plan::best_seconds(problem, device, {.scratch_budget = 1 << 30});
  return plan::attempts_for(problem, {}, accuracy,
                            {.classical_seconds = seconds, .shortcut_share = shortcut_share},
                            device, measured);
}

TEST(Attempts, OnlyAToleranceOnALargeProductBringsAny) {
  for (const core::DeviceTraits& device : all_described_devices()) {
    for (const Accuracy::Mode mode : core::all_accuracies) {
      EXPECT_FALSE(is_any(attempts_on(device, cube(16384), mode))) << device.name;
    }
    EXPECT_FALSE(is_any(attempts_on(device, cube(32), 1e-3))) << device.name;
  }
  EXPECT_FALSE(is_any(attempts_on(rx580(), cube(16384), 1e-9)));
  const plan::Attempts all = attempts_on(rx580(), cube(16384), 1e-3);
  EXPECT_THAT(all.sparse_below, AllOf(testing::Gt(0.01), testing::Lt(0.2)));
  EXPECT_GT(all.low_rank.most, 128);
  EXPECT_GE(plan::levels_for(cube(16384), all.strassen), 1);
}

TEST(Attempts, StrassenYieldsToAFasterShortcutATightToleranceAndAMeasurement) {
  const auto levels = [](auto... arguments) {
    return plan::levels_for(cube(16384), attempts_on(rx580(), cube(16384), arguments...).strassen);
  };
  const auto measured = [](Type type, Index side) {
    return std::array{plan::Crossover{.type = type, .accuracy = Accuracy::strict, .side = side}};
  };
  const auto early = measured(Type::f32, 2048), late = measured(Type::f32, 20000);
  const auto other_kind = measured(Type::f64, 20000);
  EXPECT_EQ(levels(1e-3, 1, early), 4);
  EXPECT_EQ(levels(1e-3, 1, late), 0);
  EXPECT_GT(levels(1e-3, 1, other_kind), 0);
  EXPECT_EQ(levels(1e-3, 0.5, early), 0);
  EXPECT_EQ(levels(2e-5, 1, early), 1);
  EXPECT_EQ(levels(1e-6, 1, early), 0);
}

TEST(Recursion, RaggedAndFlatShapesNeedMoreThanTheCrossover) {
  const plan::Depth depth{.most = 5, .crossover = 4096};
  EXPECT_EQ(plan::levels_for(cube(4096), depth), 1);
  EXPECT_EQ(plan::levels_for(cube(4097), depth), 0);
  EXPECT_EQ(plan::levels_for(cube(8192), depth), 2);
  EXPECT_EQ(plan::levels_for(cube(9000), depth), 1);
  EXPECT_EQ(plan::levels_for({.m = 65536, .n = 65536, .k = 1024}, depth), 0);
}

TEST(Recursion, PeelsThinStripsAndKeepsWithinItsBudget) {
  EXPECT_EQ(plan::core_of({.m = 4097, .n = 8192, .k = 7}, 2),
            (Shape{.m = 4096, .n = 8192, .k = 4}));
  const plan::Depth three{.least = 3, .most = 3};
  core::Problem problem = core::dense_problem(Type::f32, cube(16384));
  const auto recursion = [&](Index budget) {
    return plan::recursion_for(problem, three, budget).value_or(plan::Recursion{});
  };
  // Two quadrants, and three at each deeper level.
  EXPECT_EQ(recursion(1 << 30).workspace_bytes, (2 * 256 + 3 * 64 + 3 * 16) << 20);
  EXPECT_EQ(recursion(1 << 30).panel, cube(16384));
  problem.reads_c = true;
  EXPECT_EQ(recursion(1 << 30).panel, (Shape{.m = 8192, .n = 8192, .k = 16384}));
  EXPECT_EQ(recursion(1 << 16).levels, 0);
}

TEST(Budget, AllThatAContextMayHoldIsWithinItsLimit) {
  for (const core::DeviceTraits& device : all_described_devices()) {
    for (Index limit = 1 << 12; limit <= device.global_bytes; limit *= 3) {
      const auto [scratch, staging, checking, workspace] = plan::budget_for(device, limit);
      EXPECT_LE(2 * scratch + staging + checking + 2 * workspace, limit) << device.name;
      EXPECT_GE(workspace, std::min(limit / 32, device.max_allocation_bytes));
    }
  }
}

TEST(SparsePlans, KeepTheWatchdogsLimitEvenWithoutZeros) {
  core::Problem problem = core::dense_problem(Type::f32, cube(16384));
  problem.skips_zeros = true;
  const plan::Constraints constraints{.scratch_budget = plan::budget_for(rx580()).scratch};
  const plan::Step step = plan::candidates(problem, rx580(), constraints).at(0).plan.steps.at(0);
  EXPECT_EQ(step.kernel.family->algorithm(), Algorithm::sparse);
  // Each multiply-add loads 4 bytes, and the card's cache gives under 1 TB/s.
  EXPECT_LT(core::flops_of(step.panel) / 2 * 4 / 1e12, plan::longest_gpu_launch_seconds);
}

/// The rank at which a search ends, whose squared error at each rank is `left`.
Index final_rank(double (*left)(double), const plan::RankLimits& limits) {
  constexpr double goal = 1e-7;
  std::vector<double> curve{1};
  for (Index samples = plan::first_samples; samples > 0;) {
    for (Index i = 0; i < samples && curve.back() > goal; ++i) {
      curve.push_back(left(static_cast<double>(curve.size())));
    }
    samples = curve.back() > goal ? plan::next_samples(curve, samples, goal, limits) : 0;
  }
  return std::ssize(curve) - 1;
}

TEST(RangeFinding, GoesPastItsPatienceOnlyTowardsSuccess) {
  const plan::RankLimits limits{.most = 1600, .hopeless = 600, .patience = 136};
  EXPECT_EQ(final_rank([](double rank) { return 1 - rank / 2700; }, limits), 8);
  EXPECT_EQ(final_rank([](double rank) { return 1 - rank / 700; }, limits), 8);
  EXPECT_EQ(final_rank([](double rank) { return 1 - rank / 500; }, limits), 500);
  EXPECT_EQ(final_rank([](double rank) { return std::exp(-rank / 15); }, limits), 242);
  EXPECT_EQ(final_rank([](double rank) { return 1 / (1 + rank); }, limits), 136);
  EXPECT_EQ(final_rank([](double rank) { return std::max(1 - rank / 30, 1e-4); }, limits), 72);
}

TEST(RangeFinding, PassesOverASampleThatRepeatsAnother) {
  // Samples (2, 0), (2, 0) and (0, 3), and each probe (1, 1).
  const Index size = 3 + plan::range_probes;
  std::vector<std::array<double, 2>> rows(static_cast<std::size_t>(size), {1, 1});
  rows[0] = rows[1] = {2, 0};
  rows[2] = {0, 3};
  std::vector<double> products;
  for (const auto& one : rows) {
    for (const auto& other : rows) products.push_back(one[0] * other[0] + one[1] * other[1]);
  }
  const plan::Elimination pass =
      plan::eliminate({.products = products, .samples = 3, .precision = 1e-12}, 0);
  EXPECT_EQ(pass.accepted, 2);
  EXPECT_THAT(pass.left, testing::Pointwise(testing::DoubleNear(1e-9), {16.0, 8.0, 0.0}));
  EXPECT_DOUBLE_EQ(pass.transform[0], 0.5);
  EXPECT_DOUBLE_EQ(pass.transform[static_cast<std::size_t>(size) + 2], 1.0 / 3);
}

bench::Ladder climb_where(const std::function<bool(Index)>& wins, Index highest) {
  return bench::climb([&](Index side) -> std::optional<bench::Rung> {
    if (side > highest) return std::nullopt;
    return bench::Rung{
        .side = side, .classical_seconds = 1, .strassen_seconds = wins(side) ? 0.9 : 1};
  });
}

TEST(Crossover, IsTheFirstOfTwoWinsInARow) {
  const bench::Ladder ladder =
      climb_where([](Index side) { return side == 768 || side >= 3000; }, 1 << 20);
  EXPECT_EQ(ladder.crossover, 3072);
  EXPECT_EQ(ladder.rungs.back().side, 4096);
  EXPECT_TRUE(ladder.is_reached);

  const bench::Ladder cut_short = climb_where([](Index) { return false; }, 2048);
  EXPECT_EQ(cut_short.crossover, 4096);
  EXPECT_FALSE(cut_short.is_reached);
}

TEST(Crossover, FileOfVersion1IsReadAndOthersAreRefused) {
  const auto text = [](int version, std::string_view side) {
    return fmt::format(R"({{"format":"gemmsmith crossovers","version":{},"strassen":[)"
                       R"({{"dtype":"f64","accuracy":"strict","side":{}}}]}})",
                       version, side);
  };
  const std::vector<plan::Crossover> one{
      {.type = Type::f64, .accuracy = Accuracy::strict, .side = 96}};
  EXPECT_EQ(store::parse_crossovers(text(1, "96")), one);
  EXPECT_EQ(store::parse_crossovers("\xEF\xBB\xBF" + store::crossovers_text(one)), one);
  EXPECT_THAT(error_of([&] { store::parse_crossovers(text(2, "96")); }), HasSubstr("version 1"));
  for (const char* side : {"0", "-4", "1e30", "\"96\"", "96,"}) {
    EXPECT_THAT(error_of([&] { store::parse_crossovers(text(1, side)); }),
                testing::AnyOf(HasSubstr("side is"), HasSubstr("not JSON")));
  }
  EXPECT_THAT(error_of([] { store::parse_crossovers(std::string(60000, '[')); }),
              HasSubstr("nests deeper"));
}

} // namespace
} // namespace gemmsmith::test
