#include "kernels/common/cpu_grid.hpp"
#include "plan/planner.hpp"
#include "support/random_trials.hpp"
#include "support/traits.hpp"

namespace gemmsmith::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

core::Problem problem_like(const Trial& trial) {
  core::Problem problem = core::dense_problem(trial.type, trial.shape);
  problem.batch = {.kind = trial.batch.kind, .count = trial.batch.count};
  return problem;
}

/// A batch is never cut into panels, so on a driver that limits loops it must be small.
void shrink_to_one_launch(Trial& trial, const kernels::Kernel& kernel) {
  const int limit = core::architecture(tested_device().architecture).loop_limit;
  const auto iterations = [&] {
    return kernel.family->estimate(kernel.config, problem_like(trial), tested_device())
        .loop_iterations;
  };
  while (limit > 0 && 2 * iterations() > limit) {
    const auto longest =
        std::ranges::max(core::axes, {}, [&](auto axis) { return trial.shape.*axis; });
    ASSERT_GT(trial.shape.*longest, 2);
    trial.shape.*longest -= core::ceil_div(trial.shape.*longest, 4);
  }
}

/// These kernels' programs depend on no size or stride, so each meets every order of A and B, and
/// then operands that have no stride of 1.
void try_layouts(Trial trial, const kernels::Kernel& kernel, const Shape& most, Dice& dice) {
  SCOPED_TRACE(kernels::to_string(kernel));
  for (unsigned turn = 0; turn < 5; ++turn) {
    trial.a.by_columns = turn % 2 == 1;
    trial.b.by_columns = turn / 2 == 1;
    trial.a.step = turn == 4 ? -1 : 1;
    trial.b.step = turn == 4 ? 2 : 1;
    for (const auto axis : core::axes) {
      trial.shape.*axis =
          dice.between(turn == 0 ? 2 : std::max<Index>(most.*axis / 2, 2), most.*axis);
    }
    ASSERT_NO_FATAL_FAILURE(shrink_to_one_launch(trial, kernel));
    trial.exact = turn != 3;
    trial.seed = turn;
    trial.plan = using_kernel(kernel);
    ASSERT_TRUE(passes(trial));
  }
}

kernels::Kernel kernel_for(const Trial& trial, const RandomConfig& random_config, Dice& dice) {
  for (;;) {
    kernels::Kernel kernel = kernel_named(random_config(dice), trial.type);
    if (!kernels::objection(kernel, problem_like(trial), tested_device())) return kernel;
  }
}

/// With an output by rows, since one by columns would make A and B change places.
Trial row_major_trial(Dice& dice) {
  Trial trial = random_trial(dice);
  trial.out.by_columns = false;
  return trial;
}

TEST(Families, CpuTakesEveryFeatureInRandomConfigs) {
  for (unsigned turn = 0; turn < config_count() / 2 + 1; ++turn) {
    Dice dice(turn);
    Trial trial = row_major_trial(dice);
    add_features(trial, turn, dice);
    const auto random_config = [&](Dice& own) {
      // In turns of three against the features' seven.
      return fmt::format("cpu:prepack={:d},dynamic=0,split_k={:d},tile_m={},tile_vectors={},"
                         "vector_width={},depth={},block_m={},block_n={}",
                         turn % 3 == 2 && trial.batch.count == 1, turn % 3 == 0, own.between(1, 6),
                         own.between(1, 2), own.one_of({2, 4, 8, 16}), own.one_of({7, 32, 64}),
                         own.one_of({9, 99}), own.between(8, 40));
    };
    try_layouts(trial, kernel_for(trial, random_config, dice), {.m = 29, .n = 37, .k = 100}, dice);
  }
}

/// What `stream` is to do in one turn, beyond a bare product.
void vary_stream(Trial& trial, unsigned turn, bool large_is_a, Dice& dice) {
  core::Compression& large = large_is_a ? trial.compress_a : trial.compress_b;
  switch (turn % 12) {
    case 0: large = {.bits = 4, .block = 64}; break;
    case 2: large = {.bits = 8, .block = 32}; break;
    case 4: trial.type = Type::f16; break;
    case 9: break;
    default: {
      // The other turns, as add_features counts them.
      constexpr std::array features{0U, 1U, 0U, 3U, 0U, 6U, 5U, 4U, 0U, 0U, 1U, 2U};
      add_features(trial, features.at(turn % 12), dice);
    }
  }
}

TEST(Families, StreamIsRightInRandomConfigs) {
  const bool compiles_slowly = tested_device().architecture == core::ArchitectureId::llvmpipe;
  for (unsigned turn = 0; turn < config_count() * 5 / 6 + 1; ++turn) {
    Dice dice(turn);
    Trial trial = row_major_trial(dice);
    const bool along_k = turn % 2 == 0, large_is_a = turn / 2 % 2 == 1;
    vary_stream(trial, turn, large_is_a, dice);
    const auto random_config = [&](Dice& own) {
      const Index width = turn < 4 ? own.one_of({8, 16}) : own.one_of({1, 2, 4, 8});
      const Index tile_large = own.between(1, 3);
      return fmt::format("stream:along_k={:d},large_is_a={:d},split_k={:d},vector_width={},"
                         "tile_large={},tile_small={},cached={}",
                         along_k, large_is_a, turn % 3 == 0, compiles_slowly ? 4 : width,
                         compiles_slowly ? 1 : tile_large, own.between(1, 4),
                         own.one_of({100, 400}));
    };
    // The small operand sometimes has more lines than one task takes.
    const Shape most =
        turn % 4 == 1 ? Shape{.m = 40, .n = 60, .k = 30} : Shape{.m = 6, .n = 50, .k = 150};
    try_layouts(trial, kernel_for(trial, random_config, dice),
                large_is_a ? Shape{.m = most.n, .n = most.m, .k = most.k} : most, dice);
  }
}

// Later panels then begin inside a block, and in the middle of a byte.
TEST(CpuKernels, CompressedOperandMayBeCutAnywhereAlongK) {
  for (const char* text : {"cpu:prepack=0,dynamic=0", "stream:large_is_a=0,along_k=1"}) {
    const kernels::Kernel kernel = kernel_named(text);
    EXPECT_TRUE(passes({.shape = {.m = 3, .n = 40, .k = 400},
                        .beta = 1,
                        .compress_b = {.bits = 4, .block = 32},
                        .plan = using_kernel(kernel, Shape{.m = 6, .n = 64, .k = 77})}));
  }
}

TEST(CpuKernels, StreamTakesVectorsAndLongLines) {
  const kernels::Kernel across = kernel_named("stream:large_is_a=0,along_k=0,tile_large=2");
  for (const Shape shape : {Shape{.m = 1, .n = 333, .k = 901},
                            {.m = 1, .n = 1, .k = 5000},
                            {.m = 3, .n = 9000, .k = 1}}) {
    EXPECT_TRUE(passes({.shape = shape, .beta = 2, .plan = using_kernel(across)}));
  }
}

core::Problem batch_of(const Shape& shape, Index count) {
  core::Problem problem = core::dense_problem(Type::f32, shape);
  problem.batch = {.kind = core::Batch::Kind::strided, .count = count};
  return problem;
}

std::vector<core::DeviceTraits> described_cpus() {
  core::DeviceTraits two_cores = cpu_with_vectors_of(8);
  two_cores.compute_units = 2;
  return {two_cores, cpu_with_vectors_of(16)};
}

plan::Plan best_plan(const core::Problem& problem, const core::DeviceTraits& device) {
  return plan::candidates(problem, device, {.scratch_budget = Index{1} << 28}).front().plan;
}

TEST(CpuPlans, EachKindOfShapeGetsItsKernel) {
  for (const core::DeviceTraits& device : described_cpus()) {
    const auto summary = [&](const Shape& shape, bool trans_a = false, bool trans_b = false) {
      return plan::summary(
          best_plan(core::dense_problem(Type::f32, shape, trans_a, trans_b), device));
    };
    EXPECT_THAT(summary({.m = 1, .n = 5000, .k = 3000}), StartsWith("stream B across k"));
    EXPECT_THAT(summary({.m = 3, .n = 5000, .k = 3000}, false, true),
                StartsWith("stream B along k"));
    EXPECT_THAT(summary({.m = 5000, .n = 1, .k = 3000}), StartsWith("stream A along k"));
    EXPECT_THAT(summary({.m = 5000, .n = 3, .k = 3000}, true), StartsWith("stream A across k"));
    EXPECT_THAT(summary({.m = 7, .n = 8, .k = 900'000}), EndsWith("split-k"));
    EXPECT_THAT(summary({.m = 200, .n = 200, .k = 200}), testing::MatchesRegex("cpu 6x[0-9]+"));
    EXPECT_EQ(plan::summary(best_plan(batch_of({.m = 3, .n = 3, .k = 3}, 50'000), device)),
              "cpu 4x4");
  }
}

TEST(CpuPlans, ScratchDoesNotGrowWithTheBatch) {
  for (const core::DeviceTraits& device : described_cpus()) {
    const auto scratch = [&](Index count) {
      const core::Problem problem = batch_of({.m = 90, .n = 70, .k = 2000}, count);
      return plan::scratch_bytes(best_plan(problem, device), problem, device);
    };
    EXPECT_GT(scratch(kernels::cpu_group_count(device)), 0);
    EXPECT_EQ(scratch(kernels::cpu_group_count(device)), scratch(1 << 20));
  }
}

} // namespace
} // namespace gemmsmith::test
