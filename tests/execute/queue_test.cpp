#include "support/trial.hpp"

#include <latch>
#include <thread>

namespace gemmsmith::test {
namespace {

using testing::Each;

constexpr Index size = 96;

/// Makes `context` compute dense squares in many launches, which share scratch and cut k.
void use_many_launches(const Context& context, double beta = 0) {
  core::Problem problem = core::dense_problem(Type::f32, {.m = size, .n = size, .k = size});
  problem.reads_c = beta != 0;
  const bool is_cpu = tested_device().architecture == core::ArchitectureId::cpu;
  const auto kernel =
      kernel_named(is_cpu ? "cpu:tile_m=4,tile_vectors=1,vector_width=4" : "tiled:slices=2");
  engine_of(context).replay(problem,
                            using_kernel(kernel, Shape{.m = 48, .n = 48, .k = 32})(problem));
}

cl::CommandQueue out_of_order_queue() {
  const runtime::Queue& own = engine_of(shared_context()).queue();
  cl_int status = CL_SUCCESS;
  cl::CommandQueue queue(own.context, own.device.handle, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                         &status);
  EXPECT_EQ(status, CL_SUCCESS);
  return queue;
}

bool is_complete(cl_event event) {
  return cl::Event(event, true).getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() == CL_COMPLETE;
}

void expect_event_covers_the_work(const Context& context) {
  use_many_launches(context);
  const DeviceMatrix ones(context, size, size, 1);
  for (int round = 0; round < 3; ++round) {
    const DeviceMatrix c(context, size, size, 0);
    const Result result = gemm(context, ones.view(), ones.view(), c.view());
    EXPECT_THAT(result.plan(), HasSubstr("panels"));
    cl_event event = result.event();
    ASSERT_EQ(clWaitForEvents(1, &event), CL_SUCCESS);
    EXPECT_THAT(c.read(), Each(size));
  }
}

TEST(Queue, EventCoversEveryLaunch) { expect_event_covers_the_work(Context{}); }

TEST(Queue, OutOfOrderLaunchesAreChained) {
  expect_event_covers_the_work(Context{out_of_order_queue()()});
}

TEST(Queue, OutOfOrderCallsDoNotShareScratchAtOnce) {
  const Context context{out_of_order_queue()()};
  use_many_launches(context);
  std::vector<DeviceMatrix> inputs, outputs;
  for (int i = 0; i < 12; ++i) {
    inputs.emplace_back(context, size, size, static_cast<float>(i));
    outputs.emplace_back(context, size, size, -1.0F);
  }
  std::vector<Result> results;
  results.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    results.push_back(gemm(context, inputs[i].view(), inputs[i].view(), outputs[i].view()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    results[i].wait();
    EXPECT_THAT(outputs[i].read(), Each(static_cast<float>(i * i * size)));
  }
}

TEST(Queue, OutOfOrderCallThatFailsTakesNoLaterOneWithIt) {
  if (tested_device().is_cpu) GTEST_SKIP() << "needs a GPU, since PoCL aborts when an event fails";
  const Context context{out_of_order_queue()()};
  use_many_launches(context);
  const DeviceMatrix ones(context, size, size, 1);
  for (const Algorithm algorithm : {Algorithm::classical, Algorithm::strassen}) {
    const DeviceMatrix c(context, size, size, 0);
    cl::UserEvent gate(engine_of(context).queue().context);
    const Result doomed = gemm(context, ones.view(), ones.view(), c.view(),
                               {.algorithm = algorithm, .wait_for = {&gate(), 1}});
    gate.setStatus(-1);
    error_of([&] { doomed.wait(); }, Status::device_error);
    gemm(context, ones.view(), ones.view(), c.view(), {.algorithm = algorithm}).wait();
    EXPECT_THAT(c.read(), Each(size));
  }
}

// With an empty cache, so that compiling is among the things that must not wait.
TEST(Queue, CallWaitsForItsListButTheCallerDoesNot) {
  const TemporaryFolder cache;
  const ScopedVariable folder("GEMMSMITH_CACHE_DIR", cache.path());
  const Context context;
  const DeviceMatrix ones(context, size, size, 1);
  const DeviceMatrix c(context, size, size, 5);
  cl::UserEvent gate(engine_of(context).queue().context);
  const std::array wait_for{gate()};

  const Result first =
      gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1, .wait_for = wait_for});
  const Result second = gemm(context, ones.view(), ones.view(), c.view(), {.alpha = 0, .beta = 2});
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_FALSE(is_complete(first.event()));
  gate.setStatus(CL_COMPLETE);
  second.wait();
  EXPECT_THAT(c.read(), Each(2 * (size + 5)));
}

TEST(Queue, EmptyProductStillGivesSomethingToWaitFor) {
  const DeviceMatrix ones(shared_context(), 8, 8, 1);
  const DeviceMatrix c(shared_context(), 8, 8, 0);
  const Result earlier = gemm(shared_context(), ones.view(), ones.view(), c.view());
  const std::array wait_for{earlier.event()};
  const Result empty = gemm(shared_context(), row_major(ones.pointer(), 0, 8), ones.view(),
                            row_major(c.pointer(), 0, 8), {.wait_for = wait_for});
  empty.wait();
  EXPECT_THAT(c.read(), Each(8));
}

TEST(Queue, HostOperandIsReadOnlyAfterTheWaitList) {
  const Context& context = shared_context();
  std::vector<float> a(8, 0);
  std::vector<float> c(4);
  cl::UserEvent filled(engine_of(context).queue().context);
  const std::array wait_for{filled()};
  std::atomic<bool> done = false;
  const std::jthread filler([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    done = true;
    filled.setStatus(CL_COMPLETE);
  });
  gemm(context, row_major(a.data(), 2, 2, 4), row_major(a.data(), 2, 2), row_major(c.data(), 2, 2),
       {.wait_for = wait_for});
  EXPECT_TRUE(done);
}

TEST(Queue, ThreadsShareOneContextFromItsFirstCall) {
  const Context context;
  constexpr int threads = 4;
  std::latch start(threads);
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (unsigned thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      start.arrive_and_wait();
      const Placement place{.line_multiple = 4, .on_host = thread % 2 == 0};
      for (unsigned round = 0; round < 25; ++round) {
        const Index extent = 4 * (1 + Index{round % 5} * 3);
        EXPECT_TRUE(passes({.shape = {.m = extent, .n = extent, .k = extent},
                            .a = place,
                            .b = place,
                            .out = place,
                            .seed = 100 * thread + round},
                           context));
      }
    });
  }
}

TEST(Queue, ResultOutlivesItsContext) {
  const DeviceMatrix ones(shared_context(), size, size, 1);
  const DeviceMatrix c(shared_context(), size, size, 0);
  const Result result = gemm(Context{shared_context().queue()}, ones.view(), ones.view(), c.view());
  result.wait();
  EXPECT_FALSE(result.plan().empty());
  EXPECT_THAT(c.read(), Each(size));
}

} // namespace
} // namespace gemmsmith::test
