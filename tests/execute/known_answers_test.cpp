#include "support/spy.hpp"
#include "support/trial.hpp"

namespace gemmsmith::test {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::Not;

/// A matrix kernel, and a cache that starts empty.
class KnownAnswers : public testing::Test {
 protected:
  /// `band_factor` makes another config that relies on the same.
  void require(int band_factor = 1) const {
    const auto problem = core::dense_problem(Type::f16, {.m = 512, .n = 512, .k = 512});
    kernels::Kernel kernel = kernel_;
    const auto parameters = kernel.family->parameters();
    const auto band = std::ranges::find(parameters, "band", &kernels::Parameter::name);
    kernel.config.at(static_cast<std::size_t>(band - parameters.begin())) *= band_factor;
    execute::KnownAnswers(engine_of(shared_context()).queue().device,
                          runtime::DiskCache(cache_.path()))
        .require(using_kernel(kernel)(problem), problem);
  }

 private:
  kernels::Kernel kernel_ = matrix_kernels(Type::f16).front();
  TemporaryFolder cache_;
  ScopedVariable folder_{"GEMMSMITH_CACHE_DIR", cache_.path()};
};

TEST_F(KnownAnswers, PassIsReachedOnceAndThenReadFromTheCache) {
  Spy spy;
  require();
  EXPECT_GT(spy.launches.exchange(0), 0);
  EXPECT_LE(spy.bytes->peak, static_cast<std::size_t>(plan::probe_bytes));
  require();
  EXPECT_EQ(spy.launches, 0);
}

TEST_F(KnownAnswers, ErrorOfTheDriverIsNotKept) {
  Spy spy;
  spy.breaks_build = [](std::string_view) { return true; };
  const auto fault = [this] { return error_of([this] { require(); }, Status::device_error); };
  EXPECT_THAT(fault(), AllOf(HasSubstr("failed its probe"), HasSubstr("compiling failed")));
  spy.breaks_build = {};
  EXPECT_NO_THROW(require());
}

TEST_F(KnownAnswers, ShortageOfMemoryIsNoVerdict) {
  Spy spy;
  spy.largest_allocation = 0;
  EXPECT_THAT(error_of([this] { require(); }, Status::device_error), HasSubstr("no room"));
  spy.largest_allocation = SIZE_MAX;
  spy.breaks_build = [](std::string_view) { return true; };
  EXPECT_THAT(error_of([this] { require(); }, Status::device_error), HasSubstr("compiling"));
}

TEST_F(KnownAnswers, WrongResultRulesOutThatConfigForGoodAndNoOther) {
  Spy spy;
  spy.miscompiles = {.from = "scaled(p->alpha", .to = "scaled(-p->alpha"};
  const auto fault = [this] { return error_of([this] { require(2); }, Status::device_error); };
  EXPECT_THAT(fault(), HasSubstr("the result is wrong"));
  spy.miscompiles.reset();
  spy.launches = 0;
  EXPECT_THAT(fault(), HasSubstr("the result is wrong"));
  EXPECT_EQ(spy.launches, 0);
  EXPECT_NO_THROW(require());
}

// Where there are no matrix units, their kernels fail to compile. Elsewhere they are made wrong.
TEST_F(KnownAnswers, DeviceThatLacksWhatItClaimsFallsBackWithOneWarning) {
  runtime::Queue queue = runtime::open_queue(engine_of(shared_context()).queue().device);
  core::DeviceTraits& claimed = queue.device.traits;
  if (!claimed.features.contains(core::Feature::mma)) {
    claimed.architecture = core::ArchitectureId::nvidia_volta;
    claimed.features = {core::Feature::mma};
    claimed.matrix_version = 80;
  }
  const Context context(queue.commands());
  execute::Team team(queue);
  const DeviceMatrix c(context, 512, 512, 0);
  const std::vector ones(std::size_t{512} * 512, Float16{0x3c00});
  const cl::Buffer a = runtime::allocate(queue, std::ssize(ones) * 2);
  runtime::upload(queue, a, 0, std::as_bytes(std::span{ones}));

  Spy spy;
  // As if the hardware had another layout of fragments.
  spy.miscompiles = {.from = "own % 4 * 2 + pair", .to = "(own ^ 1) % 4 * 2 + pair"};
  const core::Layout square = core::dense_rows(512, 512);
  const execute::Operand out{.buffer = c.buffer()(), .layout = square};
  const execute::Completion done = team.multiply({.types = core::types_for(Type::f16, Type::f32),
                                                  .a = {.buffer = a(), .layout = square},
                                                  .b = {.buffer = a(), .layout = square},
                                                  .c = out,
                                                  .out = out});
  runtime::wait_for(done.event);
  EXPECT_THAT(c.read(), Each(512));
  EXPECT_THAT(done.plan->summary, testing::StartsWith("tiled"));
  EXPECT_THAT(spy.warnings, testing::ElementsAre(HasSubstr("failed its probe")));
}

TEST(Features, ThoseThatAreTurnedOffAreNeverPlanned) {
  if (!tested_device().features.contains(core::Feature::mma)) {
    GTEST_SKIP() << "it needs an NVIDIA GPU from Ampere on";
  }
  const ScopedVariable setting("GEMMSMITH_DISABLE", "all");
  const Context context(shared_context().queue());
  EXPECT_THAT(engine_of(context).device().features, IsEmpty());
  const DeviceMatrix ones(context, 2048, 2048, 1);
  const DeviceMatrix c(context, 2048, 2048, 0);
  EXPECT_THAT(gemm(context, ones.view(), ones.view(), c.view()).plan(), Not(HasSubstr("mma")));
  EXPECT_THAT(gemm(shared_context(), ones.view(), ones.view(), c.view()).plan(), HasSubstr("mma"));
  engine_of(context).queue().commands.finish();
}

} // namespace
} // namespace gemmsmith::test
