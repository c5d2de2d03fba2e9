#include "support/spy.hpp"
#include "support/trial.hpp"

#include <malloc.h>

#include <set>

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
  const Context context = copying_context({.memory_limit = limit});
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

TEST(Memory, ScatteredHostOperandOfManyPiecesIsWhole) {
  const Placement gapped{.gap = 1, .on_host = true};
  EXPECT_TRUE(passes({.shape = {.m = 1100, .n = 1001, .k = 2}, .out = gapped, .beta = 1},
                     copying_context()));
}

TEST(Memory, LimitTooSmallForOneElementIsAnError) {
  const Context context = copying_context({.memory_limit = 16});
  const Trial trial{.shape = {.m = 2, .n = 2, .k = 2}, .a = {.on_host = true}};
  EXPECT_THAT(error_of([&] { passes(trial, context); }, Status::out_of_memory),
              HasSubstr("memory limit"));
}

TEST(Memory, SteadyLoopAllocatesAndCompilesNothing) {
  const Placement host{.on_host = true};
  const auto loop = [&](const Context& context) {
    for (const Shape shape :
         {Shape{.m = 64, .n = 64, .k = 64}, Shape{.m = 128, .n = 32, .k = 96}}) {
      EXPECT_TRUE(passes({.shape = shape, .a = host, .b = host, .out = host}, context));
    }
  };
  for (const Context& context : {Context{}, copying_context()}) {
    loop(context);
    const std::uint64_t allocations = context.memory_use().allocations;
    const Spy spy;
    for (int round = 0; round < 3; ++round) loop(context);
    EXPECT_EQ(spy.allocations, 0);
    EXPECT_EQ(spy.compilations, 0);
    EXPECT_EQ(context.memory_use().allocations, allocations);
  }
}

TEST(Memory, UseIsWhatTheDriverHoldsAndTrimmingFreesIt) {
  const Placement host{.on_host = true};
  const Trial trial{.shape = {.m = 64, .n = 64, .k = 64}, .a = host, .b = host, .out = host};
  const Context context = copying_context();
  Spy spy;
  spy.only_in = engine_of(context).queue().context();
  ASSERT_TRUE(passes(trial, context));
  const MemoryUse used = context.memory_use();
  EXPECT_GE(used.bytes, sizeof(float) * 3 * 64 * 64);
  EXPECT_EQ(used.bytes, spy.bytes->alive);
  EXPECT_EQ(used.peak_bytes, spy.bytes->peak);
  EXPECT_GT(used.pinned_bytes, 0U);
  EXPECT_EQ(used.allocations, spy.allocations);

  context.trim();
  const MemoryUse trimmed = context.memory_use();
  EXPECT_EQ(trimmed.bytes + trimmed.peak_bytes + trimmed.pinned_bytes, 0U);
  // A driver's own threads may let go of their last command a moment later.
  for (int tries = 0; tries < 500 && spy.bytes->alive > 0; ++tries) ::usleep(10'000);
  EXPECT_EQ(spy.bytes->alive, 0U);
  EXPECT_TRUE(passes(trial, context));
  EXPECT_THAT(error_of([&] { return context.memory_use(1); }), HasSubstr("device is 1"));
}

TEST(Pool, KeepsWithinItsBudgetAndStopsAllocatingInALoop) {
  using Purpose = runtime::Pool::Purpose;
  runtime::Pool pool(engine_of(shared_context()).queue());
  const auto take = [&](const std::vector<Index>& sizes, Index budget) {
    std::set<cl_mem> distinct;
    for (std::size_t i = 0; const auto& lease : pool.take(Purpose::staging, sizes, budget)) {
      EXPECT_GE(lease.bytes(), sizes[i++]);
      EXPECT_TRUE(distinct.insert(lease.buffer()).second);
    }
    EXPECT_LE(pool.use().bytes, budget);
  };
  const auto loop = [&] {
    take({100, 500}, 2000);
    take({300, 300, 300}, 2000);
    take({700}, 2000);
    return pool.use().allocations;
  };
  loop();
  const Index allocations = loop();
  EXPECT_EQ(loop(), allocations);

  take({400, 400, 400, 400, 400}, 2000);
  take({50, 50}, 100);
  EXPECT_EQ(pool.use().peak_bytes, 2000);
}

TEST(Pool, NeverLendsABufferThatAQueueMayStillUse) {
  using Purpose = runtime::Pool::Purpose;
  const runtime::Queue& queue = engine_of(shared_context()).queue();
  runtime::Pool pool(queue);
  cl::UserEvent end_of_use(queue.context);
  runtime::Pool::Lease first = pool.take(Purpose::scratch, 100, 1000);
  const cl::Buffer in_use(first.buffer(), true);
  first.retire(end_of_use);
  EXPECT_NE(pool.take(Purpose::scratch, 100, 1000).buffer(), in_use());

  pool.trim();
  EXPECT_EQ(pool.use().bytes, 100);
  end_of_use.setStatus(CL_COMPLETE);
  EXPECT_EQ(pool.use().bytes, 0);
}

TEST(Pool, GivesUpWhatIsIdleForAnyPurposeBeforeItFails) {
  using Purpose = runtime::Pool::Purpose;
  runtime::Pool pool(engine_of(shared_context()).queue());
  Spy spy;
  pool.take(Purpose::checking, 800, 1000);
  spy.allocations_to_refuse = 1;
  pool.take(Purpose::scratch, 900, 1000);
  EXPECT_EQ(pool.use().bytes, 900);

  spy.largest_allocation = 600;
  const std::array<Index, 2> too_much{600, 601};
  error_of([&] { pool.take(Purpose::checking, too_much, 2000); }, Status::out_of_memory);
  EXPECT_EQ(pool.use().bytes, 0);
}

TEST(Memory, StaysFlatOverAHundredContexts) {
  const Placement host{.on_host = true};
  const auto heap_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      EXPECT_TRUE(passes({.shape = {.m = 256, .n = 256, .k = 4}, .a = host, .out = host},
                         copying_context()));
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
