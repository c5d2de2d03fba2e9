// Many products in one call: strided, listed and grouped.
#include "support/property.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"

#include <numeric>
#include <random>

namespace gemmsmith::test {
namespace {

using Kind = Batch::Kind;
using testing::Each;
using testing::EndsWith;

constexpr std::array kinds{Kind::strided, Kind::listed, Kind::varied};

/// Small integers, in a buffer or on the host.
class Array {
 public:
  Array(const Context& context, Index size, bool on_host = false)
      : values_(static_cast<std::size_t>(size)), device_(context, 1, size, 0), on_host_(on_host) {
    std::mt19937 random(static_cast<unsigned>(size));
    for (float& value : values_) value = static_cast<float>(random() % 7) - 3;
    runtime::upload(engine_of(context).queue(), device_.buffer(), 0,
                    std::as_bytes(std::span{values_}));
  }

  View view(Index offset, Index rows, Index cols, Index row_stride, Index col_stride = 1) {
    const DevicePointer<float> start{.buffer = device_.buffer()(),
                                     .offset = static_cast<std::size_t>(offset)};
    return on_host_ ? strided(values_.data() + offset, rows, cols, row_stride, col_stride)
                    : strided(start, rows, cols, row_stride, col_stride);
  }

  [[nodiscard]] std::vector<float> read() const { return on_host_ ? values_ : device_.read(); }

 private:
  std::vector<float> values_;
  DeviceMatrix device_;
  bool on_host_;
};

Trial on_host(Trial trial) {
  trial.a.on_host = trial.b.on_host = trial.out.on_host = true;
  if (trial.c_input) trial.c_input->on_host = true;
  if (trial.bias) trial.bias->on_host = true;
  return trial;
}

/// Few programs serve it, whatever its other fields.
Trial plain_trial(const Batch& batch) {
  return {.shape = {.m = 5, .n = 7, .k = 6},
          .batch = batch,
          .plan = using_kernel(kernel_named("plain"))};
}

TEST(Batches, EveryKindIsRightOnTheDeviceAndOnTheHost) {
  for (const Kind kind : kinds) {
    Trial trial{.shape = {.m = 13, .n = 9, .k = 11},
                .a = {.offset = 3, .gap = 1},
                .alpha = 2,
                .beta = -1,
                .batch = {.kind = kind, .count = 37, .gap = 3}};
    EXPECT_TRUE(passes(trial));
    EXPECT_TRUE(passes(on_host(trial)));
    trial.b.on_host = true;
    EXPECT_TRUE(passes(trial));
  }
}

TEST(Batches, TakeAnyLayoutAndShareAnyInput) {
  for (const Kind kind : kinds) {
    for (unsigned bits = 0; bits < 32; ++bits) {
      const auto has = [bits](unsigned bit) { return (bits >> bit & 1U) != 0; };
      Trial trial = plain_trial({.kind = kind,
                                 .count = 6,
                                 .gap = 2,
                                 .shares_a = has(0),
                                 .shares_b = has(1),
                                 .shares_c_input = has(2),
                                 .shares_bias = has(3)});
      trial.a = {.by_columns = has(1), .step = has(2) ? -2 : 1};
      trial.out = {.by_columns = has(4), .gap = 1};
      trial.c_input = {.by_columns = has(0)};
      trial.beta = 3;
      // Along the rows of the product as it runs, so that one program serves.
      trial.bias = {.is_column = has(4), .stride = has(0) ? -3 : 1};
      trial.seed = bits;
      EXPECT_TRUE(passes(trial));
    }
  }
}

TEST(Batches, HostMatricesOfAnyLayoutGoInPartsThatFitTheLimit) {
  Spy spy;
  spy.largest_allocation = 8 << 10;
  const Context context = copying_context({.memory_limit = 16 << 10});
  for (const Kind kind : kinds) {
    for (const bool shares : {false, true}) {
      const int before = spy.launches;
      EXPECT_TRUE(passes(on_host({.shape = {.m = 3, .n = 4, .k = 5},
                                  .a = {.by_columns = true, .step = -1},
                                  .b = {.gap = 2},
                                  .out = {.step = 2},
                                  .c_input = Placement{.by_columns = true},
                                  .beta = 2,
                                  .bias = Bias{.stride = 2},
                                  .batch = {.kind = kind,
                                            .count = 200,
                                            .gap = 1,
                                            .shares_b = shares,
                                            .shares_bias = shares}}),
                         context));
      EXPECT_LE(spy.launches - before, 50);
    }
    // The later kinds have tables, which a driver may free some time after their launches.
    if (kind == Kind::strided) {
      EXPECT_LE(spy.bytes->peak, 16U << 10);
    }
  }
  EXPECT_THAT(spy.warnings, testing::IsEmpty());
  // Here even one product is too large.
  EXPECT_TRUE(passes(
      on_host({.shape = {.m = 30, .n = 30, .k = 30}, .batch = {.kind = Kind::listed, .count = 2}}),
      context));
}

TEST(Release, RandomBatchesOnTheHostAndTheDeviceAreRight) {
  const std::array contexts{copying_context({.memory_limit = 3 << 10}),
                            copying_context({.memory_limit = 1 << 20})};
  EXPECT_TRUE(rc::check([&] {
    const auto coin = [] { return between(0, 1) == 1; };
    const auto placement = [&] {
      return Placement{.by_columns = coin(),
                       .offset = between(0, 2),
                       .gap = between(0, 1),
                       .step = coin() ? 1 : -2,
                       .on_host = coin()};
    };
    Trial trial{.accuracy = Accuracy::strict,
                .shape = {.m = between(1, 4), .n = between(1, 4), .k = between(0, 4)},
                .a = placement(),
                .b = placement(),
                .out = placement(),
                .beta = static_cast<double>(between(0, 2)),
                .batch = {.kind = kinds.at(static_cast<std::size_t>(between(0, 2))),
                          .count = between(1, 20),
                          .gap = between(0, 1),
                          .shares_a = coin(),
                          .shares_b = coin(),
                          .shares_c_input = coin(),
                          .shares_bias = coin()}};
    if (coin()) trial.c_input = placement();
    if (coin()) trial.bias = {.is_column = coin(), .stride = coin() ? 1 : -1, .on_host = coin()};
    const testing::AssertionResult result = passes(trial, contexts.at(coin() ? 1 : 0));
    if (!result) RC_FAIL(result.message());
  }));
}

TEST(Batches, ZeroDepthOnlyScales) {
  for (const Kind kind : kinds) {
    Trial trial = plain_trial({.kind = kind, .count = 4});
    trial.alpha = 0;
    trial.beta = 2;
    EXPECT_TRUE(passes(trial));
  }
}

TEST(Batches, MatricesThatContinueEachOtherBecomeOneProduct) {
  for (const bool shares_b : {true, false}) {
    for (const Index side : {1, 5}) {
      Trial trial = plain_trial(
          {.kind = Kind::strided, .count = 6, .shares_a = !shares_b, .shares_b = shares_b});
      (shares_b ? trial.shape.m : trial.shape.n) = side;
      trial.b.by_columns = trial.out.by_columns = !shares_b;
      trial.plan = [&, plain = trial.plan](const core::Problem& problem) {
        EXPECT_FALSE(core::is_batched(problem));
        EXPECT_EQ(problem.shape.m, 6 * side);
        return plain(problem);
      };
      EXPECT_TRUE(passes(trial));
    }
  }
}

/// Heads interleave in each row of A and C. B has no outer axis, and runs backwards.
void expect_heads(Index outer, Index heads, bool is_on_host) {
  const Context& context = shared_context();
  const Index m = 3, d = 2, row = heads * d, size = outer * m * row;
  Array a(context, size, is_on_host), b(context, heads * d * d, is_on_host),
      c(context, size, is_on_host);
  const auto by_heads = [&](Array& array) {
    return array.view(0, m, d, row).batched(heads, d).batched(outer, m * row);
  };
  gemm(context, by_heads(a), b.view((heads - 1) * d * d, d, d, d).batched(heads, -d * d),
       by_heads(c))
      .wait();

  const std::vector<float> x = a.read(), y = b.read();
  std::vector<float> expected;
  for (Index i = 0; i < size; ++i) {
    const float* const left = x.data() + i - i % d;
    const float* const right = y.data() + (heads - 1 - i % row / d) * d * d + i % d;
    expected.push_back(left[0] * right[0] + left[1] * right[d]);
  }
  EXPECT_EQ(c.read(), expected);
}

TEST(Batches, AxesBroadcastAndInterleave) {
  expect_heads(4, 3, false);
  expect_heads(4, 3, true);
  expect_heads(2, 1100, false);
}

TEST(Batches, EmptyOnesSucceedAndTouchNothing) {
  const Context& context = shared_context();
  const View none = row_major(static_cast<float*>(nullptr), 2, 2);
  EXPECT_EQ(gemm(context, none, none, none.batched(0, 4).batched(3, 0)).plan(), "nothing to do");
  gemm(context, std::span<const Product>{}).wait();
}

TEST(Batches, OutputsMayNotAliasButInputsMay) {
  const Context& context = shared_context();
  const DeviceMatrix ones(context, 4, 4, 1), c(context, 16, 4, 0);
  const View first = row_major(c.pointer(), 4, 4);
  const auto refusal = [&](const ConstView& a, const View& out, const GemmOptions& options = {}) {
    return error_of([&] { gemm(context, a, ones.view(), out, options); });
  };
  EXPECT_THAT(refusal(ones.view(), first.batched(4, 0)),
              HasSubstr("with batch stride 0) share elements"));
  EXPECT_THAT(refusal(ones.view(), first.batched(4, 15)), HasSubstr("share elements"));
  const std::array<Index, 3> offsets{32, 0, 17}, apart{0, 16, 32}, crossed{48, 48, 16};
  EXPECT_EQ(refusal(ones.view(), first.batched(offsets)),
            "C in product 2 shares elements with C in product 0");
  EXPECT_EQ(refusal(first.batched(crossed), first.batched(apart)),
            "C in product 1 shares elements with A in product 2");
  EXPECT_THAT(refusal(first, first.batched(2, 16)), HasSubstr("C shares elements with A"));
  EXPECT_THAT(refusal(ones.view(), first.batched(2, 16), {.beta = 1, .c_input = first}),
              HasSubstr("without being the same view"));
  const std::array group{Product{.a = ones.view(), .b = ones.view(), .c = first},
                         Product{.a = ones.view(), .b = first, .c = ones.view()}};
  EXPECT_THAT(error_of([&] { gemm(context, group); }), HasSubstr("shares elements with"));
  EXPECT_THAT(c.read(), Each(0));

  gemm(context, ones.view().batched(4, 0), ones.view(), first.batched(4, 16)).wait();
  EXPECT_THAT(c.read(), Each(4));
}

TEST(Batches, BadOnesAreNamed) {
  const Context& context = shared_context();
  const DeviceMatrix ones(context, 4, 4, 1), c(context, 16, 4, 0);
  const View a = ones.view(), first = row_major(c.pointer(), 4, 4);
  const auto refusal = [&](const ConstView& left, const View& out) {
    return error_of([&] { gemm(context, left, a, out); });
  };
  EXPECT_THAT(refusal(a.batched(3, 0), first.batched(4, 16)),
              HasSubstr("A's batch is (3) and C's is (4)"));
  EXPECT_THAT(refusal(a.batched(3, 0), first), HasSubstr("A's batch is (3) and C's is ()"));
  EXPECT_THAT(refusal(a, first.batched(-1, 16)), HasSubstr("C's batch is (-1)"));
  EXPECT_THAT(refusal(a, first.batched(5, 16)),
              HasSubstr("reaches elements 0 to 79, but its buffer holds 64"));
  EXPECT_THAT(refusal(a.batched(2, -1), first.batched(2, 16)),
              HasSubstr("reaches elements -1 to 15"));
  EXPECT_THAT(refusal(a.batched(4, INT64_MAX / 2), first.batched(4, 16)),
              HasSubstr("A's batch stride is 4611686018427387903, which overflows"));
  EXPECT_THAT(refusal(a, first.batched(1 << 30, 16).batched(1 << 30, 0)),
              HasSubstr("at most 2^40"));
  const std::array<Index, 2> far{0, INT64_MAX};
  EXPECT_THAT(refusal(a, first.batched(far)), HasSubstr("overflows"));
  EXPECT_THAT(refusal(a.batched(far), first.batched(2, 16).batched(1 << 22, 0)),
              HasSubstr("at most 2^22"));
  gemmsmith_view many = a.raw();
  many.batch_axes = 5;
  EXPECT_THAT(refusal(ConstView{many}, first), HasSubstr("A's batch_axes is 5"));
  EXPECT_THAT(error_of([&] { pack(context, a.batched(2, 0), Side::left); }),
              HasSubstr("the matrix is a batch"));

  const std::array group{Product{.a = a, .b = a, .c = first},
                         Product{.a = a, .b = a, .c = c.view()}};
  EXPECT_THAT(error_of([&] { gemm(context, group); }), HasSubstr("in product 1: C is 16 by 4"));
  EXPECT_THAT(error_of([&] { gemm(context, group, {.bias = a}); }),
              HasSubstr("options has a bias"));
  EXPECT_THAT(c.read(), Each(0));
}

/// Rows of ones times columns of ones, of depths 0 to 6 and of very different lengths.
std::vector<Product> mixed_group(const DeviceMatrix& ones, const DeviceMatrix& c,
                                 std::vector<float>& expected) {
  std::vector<Product> group;
  for (Index i = 0; i < 70; ++i) {
    const Index m = i % 5 == 0 ? 40 : i % 3, n = 2 + i % 2, k = i % 7;
    const DevicePointer<float> start{.buffer = c.buffer()(), .offset = expected.size()};
    group.push_back({.a = row_major(ones.pointer(), m, k),
                     .b = row_major(ones.pointer(), k, n),
                     .c = i % 4 == 0 ? col_major(start, m, n) : row_major(start, m, n)});
    expected.insert(expected.end(), static_cast<std::size_t>(m * n), static_cast<float>(k));
  }
  return group;
}

TEST(Batches, OneEventCoversAMixedGroupOnAnOutOfOrderQueue) {
  const runtime::Queue& home = engine_of(shared_context()).queue();
  cl_int status = CL_SUCCESS;
  const cl::CommandQueue queue(home.context, home.device.handle,
                               CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
  if (status != CL_SUCCESS) GTEST_SKIP() << "the device has no out-of-order queues";
  const Context context(queue());
  const DeviceMatrix ones(context, 40, 6, 1), c(context, 1, 2000, -1);
  std::vector<float> expected;
  const std::vector<Product> group = mixed_group(ones, c, expected);
  expected.resize(2000, -1);

  cl::UserEvent gate(home.context);
  const std::array wait_for{gate()};
  const Result result = gemm(context, group, {.accuracy = Accuracy::strict, .wait_for = wait_for});
  const cl::Event done(result.event(), /*retainObject=*/true);
  EXPECT_GT(runtime::query<CL_EVENT_COMMAND_EXECUTION_STATUS>(done), CL_COMPLETE);
  gate.setStatus(CL_COMPLETE);
  result.wait();
  EXPECT_EQ(c.read(), expected);
}

TEST(Batches, ALongListOfInterleavedOutputsTakesFewLaunchesAndRepeatsWithOneTable) {
  const Context& context = shared_context();
  constexpr Index count = 1 << 14;
  const DeviceMatrix ones(context, 2, 2, 1), c(context, 2, 2 * count, 0);
  std::vector<Index> offsets;
  offsets.reserve(count);
  for (Index i = 0; i < count; ++i) offsets.push_back(i * 77 % count * 2);
  const View blocks = row_major(c.pointer(), 2, 2, 2 * count).batched(offsets);
  const auto add = [&] { return gemm(context, ones.view(), ones.view(), blocks, {.beta = 1}); };
  add();
  {
    const Spy spy;
    add();
    add().wait();
    EXPECT_LE(spy.launches, 8);
    EXPECT_EQ(spy.allocations, 0);
  }
  EXPECT_THAT(c.read(), Each(6));
  ++offsets[count / 2];
  EXPECT_THAT(error_of(add), HasSubstr("C in product 8192 shares elements"));
}

TEST(Batches, AFailureSaysWhichProductsAreDone) {
  // The limit leaves room for tables of four products.
  const Context context = copying_context({.memory_limit = 8 << 10});
  const DeviceMatrix ones(context, 2, 2, 1), c(context, 24, 2, 0);
  std::vector<Index> offsets(12);
  std::ranges::generate(offsets, [next = -4]() mutable { return next += 4; });
  const auto add = [&] {
    gemm(context, ones.view(), ones.view(), row_major(c.pointer(), 2, 2).batched(offsets),
         {.beta = 1})
        .wait();
  };
  add();
  Spy spy;
  spy.launch_status = [](int earlier) { return earlier < 2 ? CL_SUCCESS : CL_INVALID_OPERATION; };
  EXPECT_THAT(error_of(add, Status::device_error), EndsWith("Done: products 0:8"));
  engine_of(context).queue().commands.finish();
  std::vector<float> expected(32, 4);
  expected.resize(48, 2);
  EXPECT_EQ(c.read(), expected);
}

TEST(Batches, OneThatNoKernelTakesWholeGoesInSmallerLaunches) {
  const TemporaryFolder cache;
  const ScopedVariable variable("GEMMSMITH_CACHE_DIR", cache.path());
  const Context context;
  Spy spy;
  spy.breaks_build = [](std::string_view source) {
    return source.find("#define BATCHED 1") != std::string_view::npos;
  };
  const Trial trial{
      .shape = {.m = 2, .n = 2, .k = 2}, .beta = 1, .batch = {.kind = Kind::strided, .count = 3}};
  EXPECT_TRUE(passes(trial, context));
  const int compilations = spy.compilations;
  EXPECT_TRUE(passes(trial, context));
  EXPECT_EQ(spy.compilations, compilations);
  EXPECT_THAT(spy.warnings, testing::ElementsAre(HasSubstr("in smaller launches")));
}

TEST(Batches, TinyOnesAreNotCheckedUnderATolerance) {
  const Context& context = shared_context();
  const DeviceMatrix ones(context, 16, 4, 1), c(context, 16, 4, 0);
  const View each = row_major(ones.pointer(), 4, 4).batched(4, 16);
  const Result result =
      gemm(context, each, each, row_major(c.pointer(), 4, 4).batched(4, 16), {.accuracy = 1e-2});
  result.wait();
  EXPECT_EQ(result.error_estimate(), std::nullopt);
  EXPECT_THAT(c.read(), Each(4));
}

TEST(Batches, LargeOnesAreCheckedUnderATolerance) {
  const Context& context = shared_context();
  const Index side = tested_device().is_cpu ? 512 : 4096, area = side * side;
  const DeviceMatrix ones(context, 2 * side, side, 1), c(context, 2 * side, side, 0);
  const auto both = [&](const DeviceMatrix& matrix) {
    return row_major(matrix.pointer(), side, side).batched(2, area);
  };
  const Result result = gemm(context, both(ones), both(ones), both(c), {.accuracy = 1e-2});
  result.wait();
  EXPECT_LT(result.error_estimate().value_or(1), 1e-2);
  EXPECT_EQ(std::ranges::count(c.read(), static_cast<float>(side)), 2 * area);
}

} // namespace
} // namespace gemmsmith::test
