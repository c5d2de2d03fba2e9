// f32 as split operands: on matrix units where the device has them, and else emulated.
#include "support/spy.hpp"
#include "support/trial.hpp"
#include "tune/hard_inputs.hpp"

#include <cmath>

namespace gemmsmith::test {
namespace {

using namespace tune;
using testing::Each;
using testing::Gt;
using testing::Le;

constexpr float unwritten = -12345;

/// Whole, aligned rows, so that every test here runs the same few programs.
constexpr Shape usual{.m = 72, .n = 136, .k = 200};

using Adjust = std::function<void(plan::Step&)>;

/// a * b + beta * c by `kernel`.
Matrix product(const kernels::Kernel& kernel, const Operands& operands, Matrix c,
               const Adjust& adjust = {}, double beta = 1) {
  const auto& [a, b] = operands;
  core::Problem problem = core::dense_problem(Type::f32, {.m = a.rows, .n = b.cols, .k = a.cols});
  problem.reads_c = true;
  plan::Plan plan = plan::plan_with(kernel, problem, tested_device(), Index{1} << 30);
  if (adjust) adjust(plan.steps.front());
  const Context& context = shared_context();
  engine_of(context).replay(problem, plan);
  const Result result = gemm(context, a.view(), b.view(), c.view(), {.beta = beta});
  EXPECT_EQ(result.plan(), plan::summary(plan));
  EXPECT_EQ(result.precision(), Precision::split_f16);
  return c;
}

double norm_wise_error(const Operands& operands, const Matrix& result) {
  return errors_of(operands, filled(result.rows, result.cols, 0), result).norm_wise;
}

double share_marked(const kernels::Kernel& kernel, const Operands& operands) {
  const Matrix c = product(
      kernel, operands, filled(operands.a.rows, operands.b.cols, unwritten),
      [](plan::Step& step) { step.repair.reset(); }, 2);
  return static_cast<double>(std::ranges::count(c.values, unwritten)) /
         static_cast<double>(c.values.size());
}

TEST(Split, HardInputsKeepTheElementBound) {
  for (const kernels::Kernel& kernel : matrix_kernels(Type::f32)) {
    for (const HardInput& input : hard_inputs()) {
      if (input.has_denormals && !tested_device().has_f32_denormals) continue;
      SCOPED_TRACE(kernels::label(kernel) + ": " + input.name);
      const Operands operands = input.make(usual);
      const Matrix zeros = filled(usual.m, usual.n, 0);
      EXPECT_LE(errors_of(operands, zeros, product(kernel, operands, zeros)).share_of_bound, 1);
      // A cell that is stored twice, or never, shows in what C adds.
      const Matrix ones = filled(usual.m, usual.n, 1);
      EXPECT_LE(errors_of(operands, ones, product(kernel, operands, ones)).share_of_bound, 1);
    }
  }
}

// Tiles that are smaller than a cell, straddle cells, and hold several; whole, and cut along k.
TEST(Split, TiledRepairStoresOnlyTheMarkedCells) {
  const kernels::Kernel kernel = matrix_kernels(Type::f32).back();
  const Matrix ones = filled(usual.m, usual.n, 1);
  for (const char* tile :
       {"tile_m=12,tile_n=24,wave_m=12,wave_n=24,thread_m=6,thread_n=6,vector_width=2",
        "tile_m=32,tile_n=64,wave_m=32,wave_n=32,thread_m=8,thread_n=4,vector_width=4,"
        "slices=3,round=5"}) {
    const Adjust tiled = [&](plan::Step& step) {
      step.repair = kernel_named(fmt::format("tiled:{},tile_k=8,unroll=4,overlap=0", tile));
    };
    for (const char* name : {"Inf and NaN", "triangular", "ever larger meets zero"}) {
      const Operands operands = hard_input(name).make(usual);
      EXPECT_LE(errors_of(operands, ones, product(kernel, operands, ones, tiled)).share_of_bound, 1)
          << tile << ": " << name;
    }
  }
}

// For Oclgrind, so it is small and skips the probe. Each buffer ends with its last element.
TEST(Split, StaysInsideTightBuffers) {
  const runtime::Queue& queue = engine_of(shared_context()).queue();
  Operands operands = random_operands({.m = 19, .n = 37, .k = 129}, -1, 1);
  operands.b.at(128, 36) = INFINITY;
  const Matrix ones = filled(19, 37, 1);
  std::vector<cl::Buffer> buffers;
  const auto uploaded = [&](const Matrix& matrix) {
    const auto bytes = std::as_bytes(std::span{matrix.values});
    runtime::upload(queue, buffers.emplace_back(runtime::allocate(queue, std::ssize(bytes))), 0,
                    bytes);
    return execute::Operand{.buffer = buffers.back()(),
                            .layout = core::dense_rows(matrix.rows, matrix.cols)};
  };
  execute::Call call{
      .beta = 1, .a = uploaded(operands.a), .b = uploaded(operands.b), .c = uploaded(ones)};
  call.out = call.c;
  const core::Problem problem = execute::problem_of(call);
  const plan::Plan plan = using_kernel(matrix_kernels(Type::f32).back())(problem);
  execute::Executor executor(queue, runtime::DiskCache::from_environment(), Index{1} << 24);
  runtime::wait_for(executor.enqueue(executor.prepare(plan, problem), call, true));

  Matrix result = ones;
  runtime::download(queue, buffers.back(), 0, std::as_writable_bytes(std::span{result.values}));
  EXPECT_LE(errors_of(operands, ones, result).share_of_bound, 1);
}

TEST(Split, PositiveDataAMillionDeepKeepsTheElementBound) {
  const Shape shape{.m = 4, .n = 4, .k = 1'000'000};
  const Operands operands = random_operands(shape, 0, 1);
  const Matrix zeros = filled(shape.m, shape.n, 0);
  for (const kernels::Kernel& kernel : matrix_kernels(Type::f32)) {
    const Matrix c = product(kernel, operands, zeros);
    EXPECT_LE(errors_of(operands, zeros, c).share_of_bound, 1);
    EXPECT_LE(norm_wise_error(operands, c),
              norm_wise_error(operands, sequential_product(operands)));
  }
}

TEST(Split, RandomDataIsNoLessAccurateThanInASequentialLoop) {
  for (const kernels::Kernel& kernel : matrix_kernels(Type::f32)) {
    for (const Index k : {128, 132, 256, 2048}) {
      for (const float least : {-1.0F, 0.0F}) {
        const Operands operands = random_operands({.m = 32, .n = 64, .k = k}, least, 1);
        EXPECT_LE(norm_wise_error(operands, product(kernel, operands, filled(32, 64, 0))),
                  norm_wise_error(operands, sequential_product(operands)))
            << kernels::label(kernel) << ", k = " << k << ", from " << least;
      }
    }
  }
}

TEST(Split, OnlyWhatIsInDoubtIsLeftToTheRepair) {
  for (const kernels::Kernel& kernel : matrix_kernels(Type::f32)) {
    SCOPED_TRACE(kernels::label(kernel));
    Operands operands = random_operands(usual, -1, 1);
    EXPECT_EQ(share_marked(kernel, operands), 0);
    EXPECT_EQ(share_marked(kernel, hard_input("scaled lines").make(usual)), 0);
    EXPECT_EQ(share_marked(kernel, hard_input("rows of zeros").make(usual)), 0);
    EXPECT_EQ(share_marked(kernel, hard_input("large meets zero").make(usual)), 1);
    EXPECT_EQ(share_marked(kernel, hard_input("outliers").make(usual)), 0);
    operands.a.at(20, 7) = NAN;
    EXPECT_DOUBLE_EQ(share_marked(kernel, operands), 16.0 / usual.m);
  }
}

TEST(Split, ProductWithTheIdentityIsWithinAnUlp) {
  const Operands operands = hard_input("identity").make(usual);
  for (const kernels::Kernel& kernel : matrix_kernels(Type::f32)) {
    const Matrix c = product(kernel, operands, filled(usual.m, usual.n, 0));
    for (std::size_t i = 0; i < c.values.size(); ++i) {
      const float exact = operands.b.values[i];
      // Below 2^-15 of a column's largest, the element bound is all that holds.
      if (std::abs(exact) < 0x1p-15F) continue;
      ASSERT_LE(std::abs(c.values[i] - exact), 0x1p-23F * std::abs(exact));
    }
  }
}

TEST(Split, RepairThatDoesNotLaunchIsAnErrorOnceCHasChanged) {
  const Context context;
  const DeviceMatrix ones(context, 136, 136, 1);
  const DeviceMatrix c(context, 136, 136, 7);
  core::Problem problem = core::dense_problem(Type::f32, {.m = 136, .n = 136, .k = 136});
  problem.reads_c = true;
  engine_of(context).replay(problem, using_kernel(matrix_kernels(Type::f32).front())(problem));
  Spy spy;
  spy.launch_status = [](int earlier) { return earlier == 2 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  EXPECT_THAT(error_of([&] { gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1}); },
                       Status::device_error),
              HasSubstr("partly stored"));
  engine_of(context).queue().commands.finish();
  EXPECT_THAT(c.read(), Each(7 + 136));
}

TEST(Split, ScratchIsThePackedOperandsAndLittleMore) {
  const Context context;
  const DeviceMatrix ones(context, 256, 256, 1);
  const DeviceMatrix c(context, 256, 256, 0);
  core::Problem problem = core::dense_problem(Type::f32, {.m = 256, .n = 256, .k = 256});
  problem.reads_c = true;
  engine_of(context).replay(problem, using_kernel(matrix_kernels(Type::f32).front())(problem));
  const Spy spy;
  gemm(context, ones.view(), ones.view(), c.view(), {.beta = 1}).wait();
  constexpr std::size_t operands = sizeof(float) * 2 * 256 * 256;
  EXPECT_THAT(spy.bytes->peak.load(), AllOf(Gt(operands), Le(operands + 12'000)));
}

} // namespace
} // namespace gemmsmith::test
