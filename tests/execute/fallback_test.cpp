#include "core/text.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"

namespace gemmsmith::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

Trial accumulating() { return {.shape = {.m = 40, .n = 36, .k = 32}, .alpha = 2, .beta = 3}; }

TEST(Fallback, KernelsThatDoNotBuildGiveWayWithOneWarning) {
  const TemporaryFolder cache;
  const ScopedVariable folder("GEMMSMITH_CACHE_DIR", cache.path());
  const Context context;
  Spy spy;
  spy.breaks_build = [](std::string_view source) { return core::contains(source, "TILE_M"); };
  EXPECT_TRUE(passes(accumulating(), context));
  const int compilations = spy.compilations;
  EXPECT_TRUE(passes({.shape = {.m = 44, .n = 40, .k = 36}}, context));
  EXPECT_EQ(spy.compilations, compilations);
  EXPECT_TRUE(passes({.shape = {.m = 41, .n = 37, .k = 35}}, context));
  EXPECT_THAT(spy.warnings, ElementsAre(AllOf(HasSubstr("using plain in place of"),
                                              HasSubstr("compiling failed"))));
}

TEST(Fallback, KernelThatStopsLaunchingGivesWayBeforeCIsTouched) {
  const Context context;
  ASSERT_TRUE(passes(accumulating(), context));
  Spy spy;
  spy.launch_status = [](int earlier) { return earlier == 0 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  EXPECT_TRUE(passes(accumulating(), context));
  EXPECT_TRUE(passes(accumulating(), context));
  EXPECT_THAT(spy.warnings, ElementsAre(HasSubstr("CL_OUT_OF_RESOURCES")));
}

TEST(Fallback, WhenNoKernelLaunchesTheFirstCauseIsReportedAndNoneIsBlamed) {
  const Context context;
  const DeviceMatrix ones(context, 8, 8, 1);
  const DeviceMatrix c(context, 8, 8, 7);
  const auto multiply = [&] {
    return gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1});
  };
  const std::string usual = multiply().plan();
  Spy spy;
  spy.launch_status = [](int) { return CL_OUT_OF_RESOURCES; };
  EXPECT_THAT(error_of(multiply, Status::device_error),
              AllOf(HasSubstr(usual), HasSubstr("CL_OUT_OF_RESOURCES")));

  spy.launch_status = {};
  const Result later = multiply();
  later.wait();
  EXPECT_EQ(later.plan(), usual);
  EXPECT_THAT(c.read(), Each(7 + 8 + 8));
  EXPECT_THAT(spy.warnings, IsEmpty());
}

TEST(Fallback, ScratchThatCannotBeAllocatedGivesWay) {
  const Context context;
  const DeviceMatrix ones(context, 200, 200, 1);
  const DeviceMatrix c(context, 200, 200, 0);
  const core::Problem problem = core::dense_problem(Type::f32, {.m = 200, .n = 200, .k = 200});
  engine_of(context).replay(problem, using_kernel(kernel_named("cpu"))(problem));
  Spy spy;
  spy.largest_allocation = 0;
  for (int round = 0; round < 2; ++round) gemm(context, ones.view(), ones.view(), c.view()).wait();
  EXPECT_THAT(c.read(), Each(200));
  EXPECT_THAT(spy.warnings, ElementsAre(HasSubstr("has no room")));
}

TEST(Fallback, NoPlanTakesOverOnceWholeTilesAreStoredAheadOfTheirReduction) {
  const Context context;
  const DeviceMatrix ones(context, 32, 32, 1);
  const DeviceMatrix c(context, 32, 32, 7);
  core::Problem problem = core::dense_problem(Type::f32, {.m = 32, .n = 32, .k = 32});
  problem.reads_c = true;
  const kernels::Kernel kernel =
      kernel_named("tiled:tile_m=16,tile_n=16,wave_m=16,wave_n=16,thread_m=4,thread_n=4,vector_"
                   "width=4,slices=2,round=3");
  engine_of(context).replay(problem, using_kernel(kernel)(problem));
  Spy spy;
  spy.launch_status = [](int earlier) { return earlier == 1 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  EXPECT_THAT(error_of([&] { gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1}); },
                       Status::device_error),
              HasSubstr("partly stored"));
  engine_of(context).queue().commands.finish();
  EXPECT_THAT(c.read(), Each(testing::AnyOf(7, 7 + 32)));
}

TEST(Fallback, LaterFailureSaysWhichPanelsAreDone) {
  const Context context;
  const DeviceMatrix ones(context, 8, 8, 1);
  const DeviceMatrix c(context, 8, 8, 7);
  core::Problem problem = core::dense_problem(Type::f32, {.m = 8, .n = 8, .k = 8});
  problem.reads_c = true;
  engine_of(context).replay(
      problem, using_kernel(kernel_named("plain"), Shape{.m = 2, .n = 8, .k = 4})(problem));
  Spy spy;
  spy.launch_status = [](int earlier) { return earlier == 5 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  EXPECT_THAT(error_of([&] { gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1}); },
                       Status::device_error),
              testing::EndsWith("Done: C[0:4, 0:8] C[4:6, 0:8] over k = 0:4 only"));
  engine_of(context).queue().commands.finish();
  std::vector<float> expected(64, 7);
  std::fill_n(expected.begin(), 48, 11);
  std::fill_n(expected.begin(), 32, 15);
  EXPECT_EQ(c.read(), expected);
}

} // namespace
} // namespace gemmsmith::test
