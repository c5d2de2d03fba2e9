#include "support/random_trials.hpp"
#include "support/spy.hpp"

#include <regex>
#include <thread>

namespace gemmsmith::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Placement host{.on_host = true};
constexpr std::uint64_t tight = 48U << 10U;

Trial on_host(Trial trial) {
  trial.a.on_host = trial.b.on_host = trial.out.on_host = true;
  if (trial.c_input) trial.c_input->on_host = true;
  if (trial.bias) trial.bias->on_host = true;
  return trial;
}

/// C = A * B + 2 * C on small integers, `count` times over, for tests that look at C after a
/// failure, or need more arithmetic than a trial can check.
class Accumulation {
 public:
  explicit Accumulation(Shape shape, Index count = 1)
      : shape_(shape), count_(count), a_(size(shape.m * shape.k)), b_(size(shape.k * shape.n)),
        c_(size(shape.m * shape.n)) {
    for (Index i = 0; float& value : a_) value = of_row(i++ / shape.k);
    for (Index i = 0; float& value : b_) value = of_column(i++ % shape.n);
  }

  Result run(const Context& context, GemmOptions options = {}) {
    for (Index i = 0; float& value : c_) value = old_value(i++);
    options.beta = 2;
    const auto [m, n, k] = shape_;
    const auto view = [this](std::vector<float>& values, Index rows, Index cols) {
      const View one = row_major(values.data(), rows, cols);
      return count_ > 1 ? one.batched(count_, rows * cols) : one;
    };
    return gemm(context, view(a_, m, k), view(b_, k, n), view(c_, m, n), options);
  }

  /// Of one product: those that `message` calls done are, and the others are as they were.
  [[nodiscard]] Index count_done_as_said(const std::string& message) const {
    std::vector<bool> is_done(c_.size());
    const std::regex block(R"(C\[(\d+):(\d+), (\d+):(\d+)\])");
    for (std::sregex_iterator at(message.begin(), message.end(), block), end; at != end; ++at) {
      const auto number = [&](std::size_t i) { return std::stol(at->str(i)); };
      for (Index row = number(1); row < number(2); ++row) {
        std::fill_n(is_done.begin() + row * shape_.n + number(3), number(4) - number(3), true);
      }
    }
    EXPECT_TRUE(holds(is_done)) << message;
    return std::ranges::count(is_done, true);
  }

  [[nodiscard]] bool is_done() const { return holds(std::vector(c_.size(), true)); }
  [[nodiscard]] std::size_t input_bytes() const {
    return (a_.size() + b_.size() + c_.size()) * sizeof(float);
  }
  [[nodiscard]] Index elements() const { return std::ssize(c_); }

 private:
  static float of_row(Index row) { return static_cast<float>(row % 7 + 1); }
  static float of_column(Index col) { return static_cast<float>(col % 5 + 1); }
  static float old_value(Index position) { return static_cast<float>(position % 11); }

  [[nodiscard]] std::size_t size(Index each) const {
    return static_cast<std::size_t>(each * count_);
  }

  [[nodiscard]] bool holds(const std::vector<bool>& is_done) const {
    for (Index i = 0; const float value : c_) {
      const float product =
          of_row(i / shape_.n) * of_column(i % shape_.n) * static_cast<float>(shape_.k);
      if (value !=
          (is_done[static_cast<std::size_t>(i)] ? product + 2 * old_value(i) : old_value(i)))
        return false;
      ++i;
    }
    return true;
  }

  Shape shape_;
  Index count_;
  std::vector<float> a_, b_, c_;
};

constexpr Shape many_tiles{.m = 192, .n = 160, .k = 128};

cl_context context_of(const Context& context, std::size_t device) {
  return context.raw()->team.engine(device).queue().context();
}

auto failing_from(int first, cl_int status = CL_OUT_OF_RESOURCES) {
  return [=](int earlier) { return earlier >= first ? status : CL_SUCCESS; };
}

TEST(Streaming, EveryKindOfProductWorksUnderALimit) {
  const Shape deep{.m = 32, .n = 32, .k = 1024};
  const Context context = copying_context({.memory_limit = tight});
  for (const Trial& trial : {
           Trial{.type = Type::f16,
                 .shape = deep,
                 .c_input = host,
                 .beta = 1,
                 .bias = Bias{},
                 .activation = Activation::relu},
           Trial{.type = Type::c64, .shape = {.m = 64, .n = 64, .k = 32}, .conjugate_b = true},
           Trial{
               .accuracy = Accuracy::strict, .shape = many_tiles, .bias = Bias{.is_column = true}},
           Trial{.accuracy = 1e-3, .shape = many_tiles, .beta = 2},
           Trial{.shape = many_tiles, .alpha = 0, .beta = 2},
       }) {
    EXPECT_TRUE(passes(on_host(trial), context));
  }
  EXPECT_LE(context.memory_use().peak_bytes, tight);
}

TEST(Release, RandomHostProductsAreRightOnAnyTeamUnderAnyLimit) {
  const std::array queues{shared_context().queue(), shared_context().queue()};
  const std::array contexts{copying_context({.memory_limit = 6U << 10U}),
                            copying_context({.memory_limit = tight, .shares = {2, 1, 1}}, 3),
                            Context(queues, {.memory_limit = tight, .shares = {1, 1}})};
  for (unsigned seed = 0; seed < 2 * config_count(); ++seed) {
    Dice dice(seed);
    Trial trial = random_trial(dice);
    if (dice.flip()) add_features(trial, seed, dice);
    trial.shape = {.m = dice.between(1, 90), .n = dice.between(1, 90), .k = dice.between(0, 200)};
    trial = on_host(trial);
    if (dice.between(0, 4) == 0) (dice.flip() ? trial.b : trial.out).on_host = false;
    EXPECT_TRUE(passes(trial, contexts.at(seed % contexts.size())));
  }
}

TEST(Streaming, OperandsThatFitTravelOnce) {
  Accumulation product({.m = 1536, .n = 1280, .k = 32});
  const Context context = copying_context({.memory_limit = 8U << 20U});
  product.run(context);
  const Spy spy;
  EXPECT_THAT(product.run(context).plan(), HasSubstr("tiles of"));
  EXPECT_TRUE(product.is_done());
  EXPECT_EQ(spy.bytes_written, product.input_bytes());
  EXPECT_EQ(spy.bytes_read, static_cast<std::size_t>(product.elements()) * sizeof(float));
}

TEST(Streaming, DeviceThatSharesTheHostsMemoryCopiesNothing) {
  if (!tested_device().is_cpu) GTEST_SKIP() << "it needs a CPU";
  const Spy spy;
  Accumulation one(many_tiles), batch({.m = 16, .n = 16, .k = 16}, 40);
  one.run(shared_context());
  batch.run(shared_context());
  EXPECT_TRUE(one.is_done());
  EXPECT_TRUE(batch.is_done());
  EXPECT_EQ(spy.bytes_written + spy.bytes_read, 0U);
}

TEST(Streaming, MemoryThatADeviceCannotReachIsCopied) {
  Accumulation product(many_tiles);
  product.run(shared_context());
  Spy spy;
  spy.refuses_windows = true;
  product.run(shared_context());
  EXPECT_TRUE(product.is_done());
  EXPECT_GE(spy.bytes_written, product.input_bytes());
  EXPECT_THAT(spy.warnings, IsEmpty());
}

TEST(Streaming, ComplexNumbersThatStraddleTwoPlacesAreRight) {
  using Complex = std::complex<float>;
  alignas(2 * sizeof(float)) std::array<float, 7> memory{0, 1, 2, 3, 4, 0, 0};
  auto* const numbers = reinterpret_cast<Complex*>(&memory[1]);
  gemm(shared_context(), row_major(numbers, 1, 1), row_major(numbers + 1, 1, 1),
       row_major(numbers + 2, 1, 1));
  EXPECT_EQ(numbers[2], Complex(-5, 10));
}

TEST(Streaming, FailedAllocationShrinksThePanels) {
  const Context context = copying_context();
  Accumulation one(many_tiles), batch({.m = 16, .n = 16, .k = 16}, 40);
  Spy spy;
  spy.only_in = context_of(context, 0);
  spy.device_bytes = 40'000;
  spy.largest_allocation = 10'000;
  one.run(context);
  batch.run(context);
  EXPECT_TRUE(one.is_done());
  EXPECT_TRUE(batch.is_done());
  EXPECT_THAT(spy.warnings, testing::Contains(HasSubstr("smaller panels")).Times(1));

  context.trim();
  spy.largest_allocation = 0;
  EXPECT_THAT(error_of([&] { one.run(context); }, Status::out_of_memory), HasSubstr("has no room"));
  EXPECT_EQ(one.count_done_as_said(""), 0);
}

TEST(Streaming, ShortageMidwayShrinksThePanelsOfWhatIsLeft) {
  const Context context = copying_context({.memory_limit = 4 * tight});
  Accumulation product(many_tiles);
  Spy spy;
  spy.read_status = [](int earlier) {
    return earlier == 1 ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
  };
  product.run(context);
  EXPECT_TRUE(product.is_done());
  EXPECT_THAT(spy.warnings, ElementsAre(HasSubstr("smaller panels")));
}

TEST(Streaming, HostOutputKeepsItsOldValuesWhereItIsNotDone) {
  const Context context = copying_context({.memory_limit = tight});
  Accumulation product(many_tiles);
  product.run(context);
  for (const auto fault : {&Spy::launch_status, &Spy::read_status}) {
    Spy spy;
    product.run(context);
    const int launches = spy.launches.exchange(0), reads = spy.reads.exchange(0);
    spy.*fault = failing_from((fault == &Spy::read_status ? reads : launches) / 2);
    const Index done =
        product.count_done_as_said(error_of([&] { product.run(context); }, Status::device_error));
    EXPECT_GT(done, 0);
    EXPECT_LT(done, product.elements());
  }
}

TEST(Streaming, StoredHandlerLetsTheCallerRedoEvenWorkInPlace) {
  const Context context("", {.memory_limit = tight});
  constexpr Index m = 192, n = 160, k = 8;
  const std::vector<float> ones(m * k, 1);
  std::vector<float> c(m * n, 1), expected = c;
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.beta.real = 2;
  options.stored_user = expected.data();
  options.stored = [](const gemmsmith_block* block, void* values) {
    for (Index col = block->col; col < block->col + block->cols; ++col)
      std::fill_n(static_cast<float*>(values) + col * m + block->row, block->rows, k + 2);
  };
  const auto multiply = [&](const View& out) {
    return gemmsmith_gemm(context.raw(), &row_major(ones.data(), m, k).raw(),
                          &row_major(ones.data(), k, n).raw(), &out.raw(), &options, nullptr);
  };
  const View by_columns = row_major(c.data(), n, m).transposed();
  EXPECT_EQ(multiply(by_columns.batched(1, 0)), GEMMSMITH_INVALID_ARGUMENT);

  Spy spy;
  spy.read_status = failing_from(3);
  EXPECT_EQ(multiply(by_columns), GEMMSMITH_DEVICE_ERROR);
  EXPECT_EQ(c, expected);
  EXPECT_THAT(c, AllOf(testing::Contains(1), testing::Contains(k + 2)));
}

TEST(Streaming, ExceptionOfAnyKindStillSaysWhatIsDone) {
  const Context context = copying_context({.memory_limit = tight});
  Accumulation product(many_tiles);
  Spy spy;
  spy.read_status = [](int earlier) {
    return earlier < 3 ? CL_SUCCESS : throw std::length_error("too long");
  };
  EXPECT_GT(
      product.count_done_as_said(error_of([&] { product.run(context); }, Status::system_error)), 0);
}

TEST(Streaming, DownloadThatFailsHalfwayStoresNothingOfItsTile) {
  const Context context = copying_context();
  Accumulation product({.m = 1024, .n = 1024, .k = 2});
  product.run(context);
  Spy spy;
  spy.read_status = failing_from(1);
  EXPECT_LT(
      product.count_done_as_said(error_of([&] { product.run(context); }, Status::device_error)),
      product.elements());
}

TEST(Streaming, ProgressRisesToOneOnTheCallingThreadAndCanCancel) {
  const Context context = copying_context({.memory_limit = tight});
  Accumulation product(many_tiles);
  product.run(context);
  // The device goes on only after each report.
  std::atomic<int> reports = 0;
  Spy spy;
  spy.read_status = [&](int earlier) {
    while (reports < std::min(earlier, 2)) std::this_thread::yield();
    return CL_SUCCESS;
  };
  std::vector<double> told;
  product.run(context, {.progress = [&, caller = std::this_thread::get_id()](double done) {
                EXPECT_EQ(std::this_thread::get_id(), caller);
                told.push_back(done);
                reports += done > 0 ? 1 : 0;
              }});
  EXPECT_TRUE(product.is_done());
  EXPECT_TRUE(std::ranges::is_sorted(told));
  EXPECT_THAT(told, testing::Contains(AllOf(testing::Gt(0), testing::Lt(1))));
  EXPECT_EQ(told.back(), 1);

  reports = spy.reads = 0;
  spy.read_status = [&](int earlier) {
    if (earlier > 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return CL_SUCCESS;
  };
  const auto cancel = [](double done) {
    if (done > 0) throw std::domain_error("enough");
  };
  EXPECT_THROW(product.run(context, {.progress = cancel}), std::domain_error);
  EXPECT_LT(product.count_done_as_said(gemmsmith_error_message()), product.elements());
  EXPECT_THAT(gemmsmith_error_message(), HasSubstr("cancelled"));
}

TEST(Team, FixedSplitFollowsItsSharesAndRepeatsItsBits) {
  const Context context = copying_context({.shares = {3, 0, 1}}, 3);
  const Shape shape{.m = 1024, .n = 512, .k = 64};
  std::vector<float> a(65536), b(32768), first(524288), again(first.size());
  for (int i = 0; float& value : a) value = std::sin(static_cast<float>(i++));
  for (int i = 0; float& value : b) value = std::cos(static_cast<float>(i++));
  const auto multiply = [&](std::vector<float>& c) {
    return gemm(context, row_major(a.data(), shape.m, shape.k),
                row_major(b.data(), shape.k, shape.n), row_major(c.data(), shape.m, shape.n));
  };
  const Result result = multiply(first);
  EXPECT_NEAR(result.share(0), 0.75, 0.1);
  EXPECT_EQ(result.share(1), 0);
  EXPECT_DOUBLE_EQ(result.share(0) + result.share(2), 1);
  EXPECT_EQ(multiply(again).plan(), result.plan());
  EXPECT_EQ(first, again);
}

TEST(Team, SharesThatMakeNoSplitAreRefused) {
  const auto refusal = [](const std::vector<double>& shares) {
    return error_of([&] { copying_context({.shares = shares}, 2); });
  };
  EXPECT_THAT(refusal({1}), HasSubstr("1 shares, but there must be 2"));
  EXPECT_THAT(refusal({1, -1}), HasSubstr("a share is -1"));
  EXPECT_THAT(refusal({1, std::nan("")}), HasSubstr("a share is nan"));
  EXPECT_THAT(refusal({0, 0}), HasSubstr("every share is 0"));
}

TEST(Team, DevicesShareAProductOrABatch) {
  const Context context = copying_context({}, 2);
  // Enough to be worth sharing.
  const Index scale = tested_device().is_cpu ? 1 : 4;
  Accumulation one({.m = 1536 * scale, .n = 1280 * scale, .k = 512 * scale});
  Accumulation batch({.m = 128, .n = 128, .k = 128}, 200 * scale * scale);
  for (Accumulation* product : {&one, &batch}) {
    // Until then, one device may do it all while the other compiles.
    bool has_shared = false;
    for (int round = 0; round < 10 && !has_shared; ++round) {
      const Result result = product->run(context);
      EXPECT_TRUE(product->is_done());
      EXPECT_DOUBLE_EQ(result.share(0) + result.share(1), 1);
      has_shared = result.share(0) > 0 && result.share(1) > 0;
    }
    EXPECT_TRUE(has_shared);
  }
}

TEST(Team, TilesOfADeviceThatFailsAreRedoneFromTheOldC) {
  for (const Index count : {1, 60}) {
    Accumulation product(count == 1 ? many_tiles : Shape{.m = 16, .n = 16, .k = 16}, count);
    for (const auto fault : {&Spy::launch_status, &Spy::read_status}) {
      const Context context = copying_context({.memory_limit = tight, .shares = {1, 1}}, 2);
      Spy spy;
      spy.only_in = context_of(context, 0);
      product.run(context);
      spy.launches = spy.reads = 0;
      product.run(context);
      const int launches = spy.launches.exchange(0), reads = spy.reads.exchange(0);
      spy.*fault = failing_from((fault == &Spy::read_status ? reads : launches) / 2);
      const Result result = product.run(context);
      result.wait();
      EXPECT_TRUE(product.is_done());
      EXPECT_THAT(result.share(0), AllOf(testing::Gt(0), testing::Lt(0.5)));
      EXPECT_EQ(product.run(context).share(0), 0);
      EXPECT_THAT(spy.warnings, testing::Contains(HasSubstr("going on without")).Times(1));
    }
  }
}

TEST(Team, AllDevicesArePickedInTurn) {
  const Context all("all");
  for (std::uint32_t rank = 0; rank <= all.device_count(); ++rank) {
    const Context one("all", {.pick = static_cast<int>(rank)});
    EXPECT_EQ(one.device_count(), 1U);
    EXPECT_EQ(one.raw()->engine.queue().device.handle(),
              all.raw()->team.engine(rank % all.device_count()).queue().device.handle());
  }
  EXPECT_THAT(error_of([&] { Context(all.queue(), {.pick = 1}); }), HasSubstr("pick"));
}

// The suite `several-devices` gives it those of PoCL and Rusticl.
TEST(Team, AllDevicesOfTheMachineShareAndAnyOneMayFail) {
  std::vector<runtime::Queue> queues;
  std::vector<cl_command_queue> handles;
  for (std::size_t i = 0; i < std::max<std::size_t>(runtime::all_devices().size(), 2); ++i) {
    queues.push_back(
        runtime::open_queue(runtime::all_devices()[i % runtime::all_devices().size()]));
    handles.push_back(queues.back().commands());
  }
  Accumulation product({.m = 512, .n = 512, .k = 32});
  for (std::size_t device = 0; device < queues.size(); ++device) {
    SCOPED_TRACE(queues[device].device.traits.name);
    const Context context(handles,
                          {.memory_limit = 8 * tight, .shares = std::vector(queues.size(), 1.0)});
    Spy spy;
    spy.only_in = context_of(context, device);
    spy.largest_allocation = 0;
    EXPECT_EQ(product.run(context).share(device), 0);
    EXPECT_TRUE(product.is_done());

    spy.largest_allocation = SIZE_MAX;
    const double share = product.run(context).share(device);
    EXPECT_NEAR(share, 1.0 / static_cast<double>(queues.size()), 0.05);
    EXPECT_TRUE(product.is_done());

    spy.launches = 0;
    spy.launch_status = failing_from(1);
    EXPECT_LT(product.run(context).share(device), share);
    EXPECT_TRUE(product.is_done());
  }
}

TEST(Team, DeviceThatWorksInPlaceAndFailsLosesNoC) {
  const std::array own{runtime::open_queue(engine_of(shared_context()).queue().device),
                       runtime::open_queue(engine_of(shared_context()).queue().device)};
  const Context context(std::array{own[0].commands(), own[1].commands()}, {.shares = {1, 0}});
  Accumulation product(many_tiles);
  product.run(context);
  Spy spy;
  spy.only_in = context_of(context, 0);
  spy.read_status = failing_from(0);
  EXPECT_EQ(product.run(context).share(1), 1);
  EXPECT_TRUE(product.is_done());
}

TEST(Team, DeviceWithoutMemoryIsLeftOutOfThatCallOnly) {
  const Context context = copying_context({.shares = {1, 1}}, 2);
  Accumulation product({.m = 1024, .n = 512, .k = 64});
  Spy spy;
  spy.only_in = context_of(context, 1);
  spy.largest_allocation = 0;
  EXPECT_EQ(product.run(context).share(0), 1);
  EXPECT_TRUE(product.is_done());
  spy.largest_allocation = SIZE_MAX;
  EXPECT_GT(product.run(context).share(1), 0);
}

TEST(Team, WhenAllFailTheErrorSaysWhatIsDoneAndALaterCallTriesAgain) {
  const Context context = copying_context({.memory_limit = tight, .shares = {1, 1}}, 2);
  Accumulation product(many_tiles);
  product.run(context);
  Spy spy;
  spy.read_status = failing_from(3);
  EXPECT_GT(
      product.count_done_as_said(error_of([&] { product.run(context); }, Status::device_error)), 0);
  spy.read_status = {};
  product.run(context);
  EXPECT_TRUE(product.is_done());
}

TEST(Team, CallWithABufferRunsOnTheFirstDeviceAndTakesAnyResultsEvent) {
  const Context context = copying_context({.shares = {0, 1}}, 2);
  const Result shared = Accumulation(many_tiles).run(context);
  EXPECT_EQ(shared.share(1), 1);
  const DeviceMatrix ones(context, 8, 8, 1);
  const std::vector<float> twos(64, 2);
  std::vector<float> c(64);
  const std::array wait_for{shared.event()};
  EXPECT_EQ(
      gemm(context, ones.view(), row_major(twos.data(), 8, 8), row_major(c.data(), 8, 8)).share(0),
      1);
  EXPECT_THAT(c, testing::Each(16));
  const DeviceMatrix out(context, 8, 8, 0);
  gemm(context, ones.view(), ones.view(), out.view(), {.wait_for = wait_for}).wait();
  EXPECT_THAT(out.read(), testing::Each(8));
}

TEST(Team, ThreadsShareItWhileOneTrims) {
  const Context context = copying_context({.memory_limit = tight, .shares = {1, 1}}, 2);
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int thread = 0; thread < 3; ++thread) {
    callers.emplace_back([&, thread] {
      Accumulation product(many_tiles);
      for (int round = 0; round < 3; ++round) {
        product.run(context);
        EXPECT_TRUE(product.is_done());
        if (thread == 0) context.trim();
      }
    });
  }
}

} // namespace
} // namespace gemmsmith::test
