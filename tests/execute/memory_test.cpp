#include "support/spy.hpp"
#include "support/trial.hpp"

#include <malloc.h>

namespace gemmsmith::test {
namespace {

using testing::Each;

TEST(Memory, ScratchOfQueuedCallsStaysUnderTheLimit) {
  constexpr std::uint64_t limit = 1U << 20U;
  constexpr Index largest = 404;
  const Context context("", {.memory_limit = limit});
  const DeviceMatrix ones(context, largest, largest, 1);
  const DeviceMatrix c(context, largest, largest, 0);
  execute::Engine& engine = engine_of(context);
  const kernels::Kernel packing = kernel_named("cpu");

  // Nothing runs until all are queued, and each needs more scratch than the one before.
  cl::UserEvent gate(engine.queue().context);
  const std::array wait_for{gate()};
  const Spy spy;
  for (Index size = 8; size <= largest; size += 4) {
    const core::Problem problem = core::dense_problem(Type::f32, {.m = size, .n = size, .k = size});
    engine.replay(problem,
                  plan::plan_with(packing, problem, engine.device(), engine.budget().scratch));
    const View a = row_major(ones.pointer(), size, size);
    gemm(context, a, a, row_major(c.pointer(), size, size),
         {.wait_for = std::span{wait_for}.first(size == 8 ? 1 : 0)});
  }
  gate.setStatus(CL_COMPLETE);
  engine.queue().commands.finish();
  EXPECT_THAT(c.read(), Each(largest));
  EXPECT_GT(spy.bytes->peak, 0U);
  EXPECT_LE(spy.bytes->peak, limit);
}

TEST(Memory, WithoutRoomForScratchAPlanThatNeedsNoneRuns) {
  const Context context("", {.memory_limit = 16});
  const DeviceMatrix ones(context, 40, 40, 1);
  const DeviceMatrix c(context, 40, 40, 0);
  const Spy spy;
  gemm(context, ones.view(), ones.view(), c.view()).wait();
  EXPECT_THAT(c.read(), Each(40));
  EXPECT_EQ(spy.allocations, 0);
}

TEST(Memory, HostOperandsLargerThanTheLimitGoInPanels) {
  constexpr std::uint64_t limit = 64U << 10U;
  const Context context("", {.memory_limit = limit});
  const Placement rows{.gap = 3, .trailing = 5, .on_host = true};
  const Placement columns{.by_columns = true, .step = -1, .on_host = true};
  const Shape shape{.m = 128, .n = 96, .k = 512};
  {
    const Spy spy;
    EXPECT_TRUE(passes({.shape = shape, .a = rows, .b = columns, .out = rows, .beta = 2}, context));
    EXPECT_TRUE(
        passes({.shape = shape, .a = rows, .b = rows, .out = columns, .c_input = rows, .beta = -1},
               context));
    EXPECT_LE(spy.bytes->peak, limit);
  }
  EXPECT_TRUE(passes({.shape = shape, .a = rows, .c_input = columns, .beta = 3}, context));
  EXPECT_TRUE(
      passes({.shape = shape, .b = rows, .out = rows, .c_input = Placement{}, .beta = 3}, context));
}

TEST(Memory, ScatteredHostOperandLargerThanTheBounceBufferIsWhole) {
  const Placement gapped{.gap = 1, .on_host = true};
  EXPECT_TRUE(passes({.shape = {.m = 1100, .n = 1001, .k = 2}, .out = gapped, .beta = 1}));
}

TEST(Memory, LimitTooSmallForOneElementIsAnError) {
  const Context context("", {.memory_limit = 16});
  const Trial trial{.shape = {.m = 2, .n = 2, .k = 2}, .a = {.on_host = true}};
  EXPECT_THAT(error_of([&] { passes(trial, context); }, Status::out_of_memory),
              HasSubstr("memory limit"));
}

TEST(Memory, SteadyLoopAllocatesAndCompilesNothing) {
  const Placement host{.on_host = true};
  const Trial trial{.shape = {.m = 64, .n = 64, .k = 64}, .a = host, .b = host, .out = host};
  ASSERT_TRUE(passes(trial));
  const Spy spy;
  for (int round = 0; round < 5; ++round) ASSERT_TRUE(passes(trial));
  EXPECT_EQ(spy.allocations, 0);
  EXPECT_EQ(spy.compilations, 0);
}

TEST(Memory, StaysFlatOverAHundredContexts) {
  const Placement host{.on_host = true};
  const auto heap_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      EXPECT_TRUE(
          passes({.shape = {.m = 256, .n = 256, .k = 4}, .a = host, .out = host}, Context{}));
    }
    const struct mallinfo2 heap = ::mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const std::size_t before = heap_after(5);
  // One leaked staging buffer a round would be 26 MB, and one leaked program several.
  EXPECT_LT(heap_after(100), before + (2U << 20U));
}

TEST(Memory, ContextGivesBackEveryReferenceToTheCallersQueue) {
  const runtime::Queue queue = runtime::open_queue(engine_of(shared_context()).queue().device);
  const auto references = [&queue] {
    return std::pair{queue.context.getInfo<CL_CONTEXT_REFERENCE_COUNT>(),
                     queue.commands.getInfo<CL_QUEUE_REFERENCE_COUNT>()};
  };
  const auto before = references();
  EXPECT_TRUE(passes({.shape = {.m = 16, .n = 16, .k = 16}, .a = {.on_host = true}},
                     Context{queue.commands()}));
  // A driver's own threads may let go of their last command a moment later.
  for (int tries = 0; tries < 500 && references() != before; ++tries) ::usleep(10'000);
  EXPECT_EQ(references(), before);
}

} // namespace
} // namespace gemmsmith::test
