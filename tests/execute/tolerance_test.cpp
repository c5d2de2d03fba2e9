#include "core/text.hpp"
#include "io/element.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"

#include <cmath>
#include <random>
#include <thread>

namespace gemmsmith::test {
namespace {

using testing::ElementsAre;

/// Dense and row major.
struct Matrix {
  Index rows = 0, cols = 0;
  std::vector<double> values;

  [[nodiscard]] double at(Index row, Index col) const {
    return values[static_cast<std::size_t>(row * cols + col)];
  }
};

Matrix random_matrix(Index rows, Index cols, unsigned seed, double scale = 1) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-scale, scale);
  Matrix matrix{.rows = rows,
                .cols = cols,
                .values = std::vector<double>(static_cast<std::size_t>(rows * cols))};
  for (double& value : matrix.values) value = uniform(random);
  return matrix;
}

struct Product {
  Matrix a, b, c;
  double alpha = 1, beta = 0;
};

constexpr Shape usual{.m = 72, .n = 88, .k = 200};

Product random_product(const Shape& shape = usual, double beta = 0) {
  return {.a = random_matrix(shape.m, shape.k, 1),
          .b = random_matrix(shape.k, shape.n, 2),
          .c = random_matrix(shape.m, shape.n, 3),
          .beta = beta};
}

/// Each odd step of k all but cancels the one before, which takes away four digits.
Product cancelling_product(const Shape& shape = usual, double beta = 0) {
  Product product = random_product(shape, beta);
  std::vector<double>&a = product.a.values, &b = product.b.values;
  for (std::size_t i = 1; i < a.size(); i += 2) a[i] = 1e-4 * a[i] - a[i - 1];
  for (Index step = 1; step < shape.k; step += 2) {
    std::copy_n(b.begin() + (step - 1) * shape.n, shape.n, b.begin() + step * shape.n);
  }
  for (double& value : product.c.values) value *= 1e-4;
  return product;
}

double relative_error(const Product& p, const std::vector<double>& result) {
  long double errors = 0, squares = 0;
  for (Index i = 0; i < std::ssize(result); ++i) {
    const Index row = i / p.c.cols, col = i % p.c.cols;
    long double sum = 0;
    for (Index step = 0; step < p.a.cols; ++step)
      sum += static_cast<long double>(p.a.at(row, step)) * p.b.at(step, col);
    const long double exact = p.alpha * sum + p.beta * p.c.at(row, col);
    errors += std::pow(result[static_cast<std::size_t>(i)] - exact, 2);
    squares += exact * exact;
  }
  return static_cast<double>(std::sqrt(errors / squares));
}

cl::Buffer upload(const runtime::Queue& queue, std::span<const std::byte> bytes) {
  cl::Buffer buffer = runtime::allocate(queue, std::ssize(bytes));
  runtime::upload(queue, buffer, 0, bytes);
  return buffer;
}

struct Outcome {
  Precision precision = Precision::f32;
  double estimate = 0; ///< -1 without one
  double error = 0;
  std::vector<double> values;
};

enum class Where : std::uint8_t { device, host };

/// In f64, in place.
Outcome multiply(const Product& product, Accuracy accuracy,
                 const Context& context = shared_context(), Where where = Where::device) {
  const runtime::Queue queue = runtime::sibling_queue(engine_of(context).queue());
  Product copy = product;
  std::vector<cl::Buffer> buffers;
  const auto view = [&](Matrix& matrix) {
    if (where == Where::host) return row_major(matrix.values.data(), matrix.rows, matrix.cols);
    buffers.push_back(upload(queue, std::as_bytes(std::span{matrix.values})));
    return row_major(DevicePointer<double>{.buffer = buffers.back()()}, matrix.rows, matrix.cols);
  };
  const View a = view(copy.a), b = view(copy.b), c = view(copy.c);
  const Result result =
      gemm(context, a, b, c, {.alpha = product.alpha, .beta = product.beta, .accuracy = accuracy});
  result.wait();
  std::vector<double>& values = copy.c.values;
  if (where == Where::device)
    runtime::download(queue, buffers.back(), 0, std::as_writable_bytes(std::span{values}));
  return {.precision = result.precision(),
          .estimate = result.error_estimate().value_or(-1),
          .error = relative_error(product, values),
          .values = values};
}

/// Lies between what f32 sums give on random data and on cancelling data. No 16-bit shortcut is
/// near.
constexpr double tolerance = 1e-5;

void expect_hit(const Outcome& outcome) {
  EXPECT_THAT(outcome.precision, testing::AnyOf(Precision::f32, Precision::split_f16));
  EXPECT_GT(outcome.error, 1e-9);
  EXPECT_LT(outcome.error, tolerance);
  EXPECT_NEAR(outcome.estimate / outcome.error, 1, 0.3);
}

void expect_full(const Outcome& outcome) {
  EXPECT_EQ(outcome.precision, Precision::f64);
  EXPECT_LT(outcome.error, 1e-10);
  EXPECT_THAT(outcome.estimate, AllOf(testing::Gt(0), testing::Lt(1e-10)));
}

class Tolerance : public testing::Test {
 protected:
  void SetUp() override {
    if (!tested_device().has_f64) GTEST_SKIP() << "the device has no f64";
    for (const Shape& shape :
         {usual, Shape{.m = 48, .n = 48, .k = 40}, Shape{.m = 256, .n = 96, .k = 200}}) {
      const core::Problem small = core::dense_problem(Type::f64, shape);
      if (!plan::first_attempt(small, tolerance, tested_device(), {.scratch_budget = 1 << 20})
               .shortcut) {
        GTEST_SKIP() << "small products are no faster in f32 on this device";
      }
    }
  }
};

TEST_F(Tolerance, RandomDataTakesTheShortcutAndItsErrorIsEstimated) {
  Product product = random_product();
  product.alpha = -0.3;
  expect_hit(multiply(product, tolerance));
}

TEST_F(Tolerance, WithoutOneThereIsAPrecisionButNoEstimate) {
  const Outcome outcome = multiply(random_product(), Accuracy::full);
  EXPECT_EQ(outcome.precision, Precision::f64);
  EXPECT_EQ(outcome.estimate, -1);
}

TEST_F(Tolerance, OneThatNoShortcutShouldMeetGetsTheFullResultAndItsEstimate) {
  expect_full(multiply(random_product(), 1e-9));
}

TEST_F(Tolerance, MissGivesTheBitsOfFull) {
  for (const double beta : {0.0, 0.7}) {
    const Product product = cancelling_product(usual, beta);
    const Outcome outcome = multiply(product, tolerance);
    expect_full(outcome);
    EXPECT_EQ(outcome.values, multiply(product, Accuracy::full).values);
  }
}

TEST_F(Tolerance, HitInPlaceAddsTheOldCOnce) {
  expect_hit(multiply(random_product(usual, 0.7), tolerance));
}

TEST_F(Tolerance, DataBeyondTheShortcutsRangeMisses) {
  for (const double scale : {1e-200, 1e200}) {
    Product product = random_product();
    product.a = random_matrix(usual.m, usual.k, 1, scale);
    const Outcome outcome = multiply(product, tolerance);
    EXPECT_LT(outcome.error, tolerance);
    EXPECT_LT(outcome.estimate, tolerance);
  }
}

TEST_F(Tolerance, NanIsAMissAndZeroIsAHit) {
  Product product = random_product();
  product.a.values[5] = NAN;
  const Outcome spoiled = multiply(product, tolerance);
  EXPECT_EQ(spoiled.precision, Precision::f64);
  EXPECT_TRUE(std::isnan(spoiled.estimate));

  std::ranges::fill(product.a.values, 0);
  const Outcome zero = multiply(product, tolerance);
  EXPECT_NE(zero.precision, Precision::f64);
  EXPECT_EQ(zero.estimate, 0);
}

TEST_F(Tolerance, PanelsThatHitAreKeptWhenALaterOneMisses) {
  constexpr Shape shape{.m = 256, .n = 96, .k = 200};
  const Context context = copying_context({.memory_limit = 1U << 20U});
  expect_hit(multiply(random_product(shape, 0.7), tolerance, context));

  Product product = random_product(shape, 0.7);
  product.a.values.back() = 1e60;
  product.c.values.front() = 1.0 / 3;
  const Outcome mixed = multiply(product, tolerance, context);
  const Outcome full = multiply(product, Accuracy::full, context);
  EXPECT_NE(mixed.precision, Precision::f64);
  EXPECT_NE(mixed.values.front(), full.values.front());
  for (std::size_t i = 0; i < full.values.size(); ++i) {
    ASSERT_NEAR(mixed.values[i], full.values[i], 1e-4 + 1e-12 * std::abs(full.values[i]));
  }
}

TEST_F(Tolerance, HostPanelsCombineTheirEstimatesWithinTheLimit) {
  constexpr std::uint64_t limit = 512U << 10U;
  const Context context = copying_context({.memory_limit = limit});
  const Spy spy;
  expect_hit(multiply(random_product({.m = 300, .n = 280, .k = 40}, 0.7), tolerance, context,
                      Where::host));
  expect_full(multiply(cancelling_product({.m = 300, .n = 280, .k = 40}, 0.7), tolerance, context,
                       Where::host));
  expect_full(multiply(random_product({.m = 20, .n = 20, .k = 4000}, 0.7), tolerance, context,
                       Where::host));
  EXPECT_LE(spy.bytes->peak, limit);
}

TEST_F(Tolerance, WithoutRoomForTheCheckTheResultIsFull) {
  const Outcome outcome =
      multiply(random_product(), tolerance, copying_context({.memory_limit = 64}));
  EXPECT_EQ(outcome.precision, Precision::f64);
  EXPECT_LT(outcome.error, 1e-14);
  EXPECT_EQ(outcome.estimate, -1);
}

TEST_F(Tolerance, SteadyLoopAllocatesAndCompilesNothing) {
  const Product product = random_product(usual, 0.7);
  multiply(product, tolerance, shared_context(), Where::host);
  const Spy spy;
  expect_hit(multiply(product, tolerance, shared_context(), Where::host));
  EXPECT_EQ(spy.allocations, 0);
  EXPECT_EQ(spy.compilations, 0);
}

TEST_F(Tolerance, ShortcutOrCheckThatDoesNotBuildGivesWayToFull) {
  const TemporaryFolder cache;
  const ScopedVariable folder("GEMMSMITH_CACHE_DIR", cache.path());
  for (const char* broken : {"#define REAL_BITS 32", "#define PROBES"}) {
    std::filesystem::remove_all(cache.path() / "programs");
    const Context context;
    Spy spy;
    spy.breaks_build = [broken](std::string_view source) { return core::contains(source, broken); };
    const Outcome outcome = multiply(random_product(), tolerance, context);
    EXPECT_EQ(outcome.precision, Precision::f64);
    EXPECT_LT(outcome.error, 1e-14);
    const int compilations = spy.compilations;
    multiply(random_product(), tolerance, context);
    EXPECT_EQ(spy.compilations, compilations);
    EXPECT_THAT(spy.warnings, ElementsAre(HasSubstr("computing in full")));
  }
}

TEST_F(Tolerance, ReplayChoosesTheShortcutAndTheCheckStillDecides) {
  const Context context;
  const core::Problem full = core::dense_problem(Type::f64, usual);
  const PlanMaker plain = using_kernel(kernel_named("plain"));
  engine_of(context).replay(full, plain(full));
  expect_full(multiply(random_product(), tolerance, context));

  const core::Problem in_f32 = core::with_shortcut(full, Precision::f32);
  engine_of(context).replay(in_f32, plain(in_f32));
  expect_hit(multiply(random_product(), tolerance, context));
  expect_full(multiply(random_product(), 1e-9, context));
}

TEST_F(Tolerance, ThreadsShareAnOutOfOrderQueue) {
  const runtime::Queue& own = engine_of(shared_context()).queue();
  const cl::CommandQueue queue(own.context, own.device.handle,
                               CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Context context{queue()};
  std::vector<std::jthread> workers;
  for (const Index m : {48, 60, 72, 84}) {
    workers.emplace_back([&context, m] {
      const Shape shape{.m = m, .n = usual.n, .k = usual.k};
      for (const Where where : {Where::device, Where::host, Where::device, Where::device}) {
        expect_hit(multiply(random_product(shape, 0.7), tolerance, context, where));
        expect_full(multiply(cancelling_product(shape, 0.7), tolerance, context, where));
      }
    });
  }
}

TEST(ToleranceArguments, OnlyANumberBetween0And1IsTaken) {
  const DeviceMatrix ones(shared_context(), 4, 4, 1);
  const DeviceMatrix c(shared_context(), 4, 4, 7);
  for (const double bad : {0.0, 1.0, -1e-3, double{INFINITY}, double{NAN}}) {
    EXPECT_THAT(error_of([&] {
                  gemm(shared_context(), ones.view(), ones.view(), c.view(), {.accuracy = bad});
                }),
                HasSubstr(fmt::format("the tolerance is {}", bad)));
  }
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.tolerance = 1e-3;
  const View in = ones.view(), out = c.view();
  const auto call = [&] {
    return gemmsmith_gemm(shared_context().raw(), &in.raw(), &in.raw(), &out.raw(), &options,
                          nullptr);
  };
  EXPECT_EQ(call(), GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_THAT(gemmsmith_error_message(),
              HasSubstr("unless accuracy is GEMMSMITH_ACCURACY_TOLERANCE"));
  EXPECT_THAT(c.read(), testing::Each(7));
}

/// A matrix in a buffer that ends with its last element, and has NaN in its gaps.
struct Stored {
  cl::Buffer buffer;
  execute::Operand operand;
};

Stored store(const Matrix& matrix, Type type, bool by_columns, bool is_aligned,
             const runtime::Queue& queue) {
  const Index pitch =
      core::round_up(by_columns ? matrix.rows : matrix.cols, 4) + (is_aligned ? 4 : 1);
  const core::Layout layout{.offset = is_aligned ? 8 : 1,
                            .rows = matrix.rows,
                            .cols = matrix.cols,
                            .row_stride = by_columns ? 1 : pitch,
                            .col_stride = by_columns ? pitch : 1};
  std::vector<double> values(
      static_cast<std::size_t>(core::position(layout, matrix.rows - 1, matrix.cols - 1) + 1), NAN);
  for (Index i = 0; i < std::ssize(matrix.values); ++i) {
    const Index row = i / matrix.cols, col = i % matrix.cols;
    values[static_cast<std::size_t>(core::position(layout, row, col))] = matrix.at(row, col);
  }
  std::vector<std::byte> bytes(values.size() * static_cast<std::size_t>(core::size_of(type)));
  io::write_values(type, values, bytes);
  const cl::Buffer buffer = upload(queue, bytes);
  return {.buffer = buffer, .operand = {.buffer = buffer(), .layout = layout}};
}

/// The estimate for a result in which every element is `error` times too large, with the kernels
/// that `architecture` would get.
double estimate_for(Type type, const Shape& shape, bool is_aligned, double scale, double error,
                    core::ArchitectureId architecture) {
  execute::Engine& engine = engine_of(shared_context());
  runtime::Queue queue = engine.queue();
  queue.device.traits.architecture = architecture;
  static auto& programs =
      *new runtime::ProgramCache(engine.queue(), runtime::DiskCache::from_environment());

  Product p{.a = random_matrix(shape.m, shape.k, 1, scale),
            .b = random_matrix(shape.k, shape.n, 2),
            .c = random_matrix(shape.m, shape.n, 3, scale),
            .alpha = 0.5,
            .beta = -2};
  for (Matrix* matrix : {&p.a, &p.b, &p.c}) {
    for (double& value : matrix->values) value = io::rounded_to(type, value);
  }
  Matrix out = p.c;
  for (Index i = 0; double& value : out.values) {
    double sum = 0;
    for (Index step = 0; step < shape.k; ++step)
      sum += p.a.at(i / shape.n, step) * p.b.at(step, i % shape.n);
    value = (p.alpha * sum + p.beta * value) * (1 + error);
    ++i;
  }
  const Type real = core::types_for(type).sum;
  const Stored a = store(p.a, type, false, is_aligned, queue),
               b = store(p.b, type, true, is_aligned, queue);
  const Stored c = store(p.c, type, true, is_aligned, queue),
               result = store(out, real, false, is_aligned, queue);
  const execute::Call call{.types = {.operand = type, .sum = real, .addend = type, .output = real},
                           .alpha = p.alpha,
                           .beta = p.beta,
                           .a = a.operand,
                           .b = b.operand,
                           .c = c.operand,
                           .out = result.operand};

  runtime::Pool pool(queue);
  execute::Prober prober(queue, programs, pool);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws, which fails the test
  prober.reserve(plan::check_space(shape, real, false, queue.device.traits, 1 << 24).value());
  prober.take_reference(call);
  return execute::relative_error(prober.measure(call));
}

/// The device's own, and on a CPU also a GPU's.
std::vector<core::ArchitectureId> architectures() {
  using enum core::ArchitectureId;
  const core::ArchitectureId own = tested_device().architecture;
  return own == cpu ? std::vector{cpu, generic_gpu} : std::vector{own};
}

// Both orders, with edges inside vectors, and rows of several slices.
constexpr Shape ragged{.m = 37, .n = 263, .k = 1027};

TEST(Projection, FindsAKnownErrorInEveryTypeOrderAndAlignment) {
  std::vector<Type> types = supported_types();
  types.push_back(Type::f16);
  for (const Type type : types) {
    for (const bool is_aligned : {true, false}) {
      SCOPED_TRACE(fmt::format("{}, aligned {}", core::name_of(type), is_aligned));
      const double error = type == Type::f64 ? 1e-11 : 1e-4;
      EXPECT_NEAR(estimate_for(type, {.m = 37, .n = 70, .k = 263}, is_aligned, 1, error,
                               tested_device().architecture) /
                      error,
                  1, 0.01);
    }
  }
}

TEST(Projection, AddsLittleNoiseAtAnyScale) {
  for (const core::ArchitectureId architecture : architectures()) {
    EXPECT_LT(estimate_for(Type::f32, ragged, true, 1, 0, architecture), 3e-7);
    for (const double scale : {1e-30, 1e30}) {
      EXPECT_NEAR(
          estimate_for(Type::f32, {.m = 9, .n = 7, .k = 5}, false, scale, 1e-3, architecture), 1e-3,
          1e-5);
    }
  }
}

TEST(Projection, ReferenceTakesALongKInPieces) {
  constexpr std::uint64_t limit = 256U << 10U;
  const Context context = copying_context({.memory_limit = limit});
  const DeviceMatrix a(context, 4, 4000, 1), b(context, 4000, 4, 1), c(context, 4, 4, 7);
  const Result result = gemm(context, a.view(), b.view(), c.view(), {.beta = 2, .accuracy = 1e-3});
  result.wait();
  EXPECT_THAT(c.read(), testing::Each(4014));
  EXPECT_EQ(result.error_estimate(), 0);
}

TEST(Projection, ChecksACallThatOnlyScales) {
  const DeviceMatrix ones(shared_context(), 5, 5, 1), c(shared_context(), 5, 5, 7);
  for (const double beta : {2, 1, 0}) {
    EXPECT_EQ(gemm(shared_context(), ones.view(), ones.view(), c.view(),
                   {.alpha = 0, .beta = beta, .accuracy = 1e-3})
                  .error_estimate(),
              0);
  }
  EXPECT_THAT(c.read(), testing::Each(0));
}

} // namespace
} // namespace gemmsmith::test
