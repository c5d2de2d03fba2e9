// tests/python/test_algorithms.py holds their errors to NumPy's results, on larger operands.
#include "support/random_trials.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

namespace gemmsmith::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;

constexpr core::Method sparse{.algorithm = Algorithm::sparse};

constexpr core::Method strassen(int levels) {
  return {.algorithm = Algorithm::strassen, .levels = levels};
}

/// Fails the launch with that number.
void fail_once(Spy& spy, int launch) {
  spy.launch_status = [launch](int earlier) {
    return earlier == launch ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
  };
}

TEST(Sum, AddsInPlaceWhateverTheAlignmentAndTheStrides) {
  constexpr Index pitch = 48, rows = 5, cols = 21;
  const runtime::Queue& queue = engine_of(shared_context()).queue();
  const DeviceMatrix memory(shared_context(), 2 * rows, pitch, 0);
  std::vector<float> numbers(2 * rows * pitch);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  for (const auto [shift, step] : {std::array<Index, 2>{0, 1}, {1, 1}, {0, 2}}) {
    runtime::upload(queue, memory.buffer(), 0, std::as_bytes(std::span{numbers}));
    const auto block = [&](Index offset, Index col_stride) {
      return execute::Operand{.buffer = memory.buffer()(),
                              .layout = {.offset = offset,
                                         .rows = rows,
                                         .cols = cols,
                                         .row_stride = pitch,
                                         .col_stride = col_stride}};
    };
    const execute::Operand a = block(shift, step), c = block(rows * pitch + shift, 1);
    engine_of(shared_context()).algorithms().with_workbench({}, [&](execute::Workbench& bench) {
      bench.add({.alpha = -3, .beta = 1, .a = a, .c = c, .out = c});
      runtime::wait_for(bench.sequence().event());
    });
    std::vector<float> expected = numbers;
    for (Index i = 0; i < rows * cols; ++i) {
      const auto at = [i](const execute::Operand& of) {
        return static_cast<std::size_t>(core::position(of.layout, i / cols, i % cols));
      };
      expected[at(c)] -= 3 * numbers[at(a)];
    }
    EXPECT_EQ(memory.read(), expected);
  }
}

TEST(Strassen, IsExactAtAnyDepthShapeAndPlacement) {
  Dice dice(9);
  for (int turn = 0; turn < 12; ++turn) {
    Trial trial = random_trial(dice);
    trial.type = Type::f32;
    trial.accuracy = Accuracy::strict;
    trial.method = strassen(turn % 4);
    trial.shape = {.m = dice.between(8, 70), .n = dice.between(8, 70), .k = dice.between(8, 70)};
    trial.a.on_host = trial.out.on_host = turn % 3 == 0;
    EXPECT_TRUE(passes(trial)) << "turn " << turn;
  }
}

TEST(Strassen, TakesComplexNumbersEpiloguesAndBatches) {
  const Shape shape{.m = 37, .n = 42, .k = 29};
  EXPECT_TRUE(passes({.type = Type::c64,
                      .method = strassen(2),
                      .shape = shape,
                      .a = {.by_columns = true},
                      .alpha = {2, -1},
                      .beta = {0, 1},
                      .conjugate_a = true}));
  EXPECT_TRUE(passes({.output_type = Type::f16,
                      .method = strassen(1),
                      .shape = shape,
                      .out = {.by_columns = true},
                      .beta = 1,
                      .bias = Bias{.is_column = true},
                      .activation = Activation::relu}));
  EXPECT_TRUE(passes({.method = strassen(1),
                      .shape = shape,
                      .batch = {.kind = Batch::Kind::varied, .count = 3, .gap = 8}}));
}

TEST(Strassen, ShapeThatCannotBeHalvedSoOftenTakesFewerLevels) {
  EXPECT_TRUE(passes({.method = strassen(5), .shape = {.m = 40, .n = 3, .k = 40}}));
  for (const Shape& shape : {Shape{.m = 1, .n = 9, .k = 9}, Shape{.m = 9, .n = 9, .k = 0}}) {
    EXPECT_TRUE(passes({.method = strassen(1), .may_give_way = true, .shape = shape, .beta = 2}));
  }
}

TEST(Strassen, GoesInPanelsWithinTheMemoryLimit) {
  constexpr Index limit = 2 << 20;
  const Context context{engine_of(shared_context()).queue().commands(), {.memory_limit = limit}};
  // The last panels are one row and one column.
  EXPECT_TRUE(
      passes({.method = strassen(2), .shape = {.m = 257, .n = 257, .k = 48}, .beta = 2}, context));
  const Index workspace = engine_of(context).pool().bytes_of(runtime::Pool::Purpose::workspace);
  EXPECT_THAT(workspace, AllOf(testing::Gt(0), testing::Le(limit / 16)));
}

TEST(Strassen, OldCOutlivesAFailureAtAnyLaunch) {
  const Trial trial{
      .method = strassen(1), .may_give_way = true, .shape = {.m = 9, .n = 9, .k = 9}, .beta = 2};
  ASSERT_TRUE(passes(trial));
  for (int launch = 0;; ++launch) {
    const Context context{engine_of(shared_context()).queue().commands()};
    ASSERT_TRUE(passes(trial, context));
    Spy spy;
    fail_once(spy, launch);
    EXPECT_TRUE(passes(trial, context)) << "launch " << launch;
    if (spy.launches <= launch) break;
    EXPECT_EQ(spy.warnings.size(), 1);
  }
}

TEST(Sparse, KernelsListLongRowsAndCopyB) {
  EXPECT_TRUE(passes({.method = sparse,
                      .density = 0.1,
                      .shape = {.m = 3, .n = 72, .k = 2100},
                      .b = {.line_multiple = 8}}));
  EXPECT_TRUE(passes({.method = sparse,
                      .density = 0.5,
                      .shape = {.m = 33, .n = 37, .k = 19},
                      .b = {.by_columns = true},
                      .beta = 2}));
}

TEST(Families, SparseIsExactAtAnyDensityAndInAllItsConfigs) {
  Dice dice(10);
  for (unsigned turn = 0; turn < 14; ++turn) {
    Trial trial = random_trial(dice);
    trial.type = Type::f32;
    trial.method = sparse;
    trial.density = dice.one_of<double>({0, 0.02, 0.3, 1});
    trial.shape = {.m = dice.between(1, 70), .n = dice.between(1, 300), .k = dice.between(1, 200)};
    trial.b.on_host = trial.out.on_host = turn % 3 == 0;
    // Each is another program to compile.
    if (turn < std::min(config_count() / 2, 7U)) add_features(trial, turn, dice);
    EXPECT_TRUE(passes(trial)) << "turn " << turn;
  }
}

TEST(Sparse, GoesInPanelsWhereTheListsHaveNoRoom) {
  const Context context{engine_of(shared_context()).queue().commands(), {.memory_limit = 1 << 18}};
  EXPECT_TRUE(
      passes({.method = sparse, .density = 0.1, .shape = {.m = 70, .n = 50, .k = 900}, .beta = 2},
             context));
  EXPECT_LE(context.memory_use().peak_bytes, 1 << 17);
}

TEST(Sparse, KernelThatDoesNotBuildGivesWayToTheDenseProduct) {
  const TemporaryFolder empty;
  const ScopedVariable cache("GEMMSMITH_CACHE_DIR", empty.path());
  const Context context{engine_of(shared_context()).queue().commands()};
  Spy spy;
  spy.breaks_build = [](std::string_view source) { return core::contains(source, "LIST_ITEMS"); };
  EXPECT_TRUE(
      passes({.method = sparse, .may_give_way = true, .shape = {.m = 9, .n = 9, .k = 9}}, context));
  EXPECT_THAT(spy.warnings, ElementsAre(HasSubstr("in place of sparse")));
}

TEST(Sparse, SkipsInfinitiesInBUnlessAToleranceIsChecked) {
  constexpr float inf = std::numeric_limits<float>::infinity();
  const std::array<float, 6> a{2, -0.0F, 0, 1, std::nanf(""), 0};
  const std::array<float, 2> b{3, inf};
  std::array<float, 3> c{};
  const auto multiply = [&](Accuracy accuracy) {
    return gemm(shared_context(), row_major(a.data(), 3, 2), row_major(b.data(), 2, 1),
                row_major(c.data(), 3, 1), {.accuracy = accuracy, .algorithm = Algorithm::sparse})
        .algorithm();
  };
  EXPECT_EQ(multiply(Accuracy::strict), Algorithm::sparse);
  EXPECT_THAT(c, ElementsAre(6, inf, IsNan()));
  EXPECT_EQ(multiply(1e-3), Algorithm::classical);
  EXPECT_THAT(c, ElementsAre(IsNan(), inf, IsNan()));
}

/// A matrix of a known rank, whose product with itself is small whole numbers too.
class LowRank : public testing::Test {
 protected:
  static constexpr Index side = 200, rank = 20;

  LowRank() {
    Dice dice(11);
    std::vector<float> factors(2 * side * rank);
    for (float& value : factors) value = static_cast<float>(dice.between(-1, 1));
    const float* const right = factors.data() + side * rank;
    gemm(shared_context(), row_major(factors.data(), side, rank), row_major(right, rank, side),
         square(matrix));
    gemm(shared_context(), square(matrix), square(matrix), square(squared),
         {.accuracy = Accuracy::strict});
  }

  static View square(std::vector<float>& values) { return row_major(values.data(), side, side); }

  /// Of `result` against `factor` times the matrix's square.
  [[nodiscard]] double error_of(const std::vector<float>& result, double factor = 1) const {
    double errors = 0, squares = 0;
    for (std::size_t i = 0; i < result.size(); ++i) {
      errors += std::pow(result[i] - factor * squared[i], 2);
      squares += std::pow(factor * squared[i], 2);
    }
    return std::sqrt(errors / squares);
  }

  /// 2 * A * A, added in place to A * A.
  Result triple(const Context& context, std::vector<float>& c) {
    c = squared;
    return gemm(context, square(matrix), square(matrix), square(c),
                {.alpha = 2, .beta = 1, .accuracy = 1e-3, .algorithm = Algorithm::low_rank});
  }

  std::vector<float> matrix = std::vector<float>(side * side), squared = matrix;
};

TEST_F(LowRank, FindsTheRankAndAddsTheOldCOnce) {
  std::vector<float> c;
  const Result result = triple(shared_context(), c);
  EXPECT_EQ(result.algorithm(), Algorithm::low_rank);
  EXPECT_THAT(result.plan(), HasSubstr("of rank 20"));
  EXPECT_LT(error_of(c, 3), 1e-4);
  EXPECT_LT(result.error_estimate().value_or(1), 1e-4);

  const Spy spy;
  std::vector<float> again;
  triple(shared_context(), again);
  EXPECT_EQ(again, c);
  EXPECT_EQ(spy.compilations, 0);
}

TEST_F(LowRank, FailedDownloadGivesWayToTheClassicalProduct) {
  const Context context{engine_of(shared_context()).queue().commands()};
  const DeviceMatrix ones(context, side, side, 1), c(context, side, side, 1);
  Spy spy;
  spy.read_status = [](int earlier) { return earlier == 1 ? CL_OUT_OF_RESOURCES : CL_SUCCESS; };
  const Result result = gemm(context, ones.view(), ones.view(), c.view(),
                             {.beta = 1, .accuracy = 1e-5, .algorithm = Algorithm::low_rank});
  result.wait();
  EXPECT_EQ(result.algorithm(), Algorithm::classical);
  EXPECT_THAT(c.read(), Each(side + 1));
  EXPECT_EQ(spy.warnings.size(), 1);
}

TEST_F(LowRank, FactorsStandInOnEitherSideOrBoth) {
  const PreparedOperand factors = factor(shared_context(), square(matrix), {.tolerance = 1e-4});
  EXPECT_EQ(factors.rank(), rank);
  EXPECT_LT(factors.error(), 1e-4);
  EXPECT_LT(factors.bytes(), side * side * sizeof(float) / 2);
  const ConstView whole = square(matrix), thin = factors.view();
  for (const auto& [a, b] : {std::pair{thin, whole}, {whole, thin}, {thin, thin}}) {
    std::vector<float> c(matrix.size());
    EXPECT_EQ(gemm(shared_context(), a, b, square(c)).algorithm(), Algorithm::low_rank);
    EXPECT_LT(error_of(c), 1e-4);
    // Through the transposed product, whose output lies by columns.
    gemm(shared_context(), b.transposed(), a.transposed(), square(c).transposed());
    EXPECT_LT(error_of(c), 1e-4);
  }
}

TEST_F(LowRank, BlocksOfFactorsServeTilesAndPanels) {
  const PreparedOperand factors = factor(shared_context(), square(matrix));
  const Context context{engine_of(shared_context()).queue().commands(), {.memory_limit = 1 << 20}};
  std::vector<float> c(matrix.size());
  for (const Index row : {Index{0}, side / 2}) {
    gemmsmith_view rows = factors.view().raw();
    rows.offset = static_cast<std::size_t>(row * side);
    rows.rows = side / 2;
    gemm(context, ConstView{rows}, square(matrix),
         row_major(c.data() + row * side, side / 2, side));
  }
  EXPECT_LT(error_of(c), 1e-3);

  gemmsmith_view diagonals = factors.view().raw();
  diagonals.rows = diagonals.cols = 8;
  ++diagonals.row_stride;
  EXPECT_THAT(test::error_of([&] {
                gemm(context, ConstView{diagonals}, row_major(matrix.data(), 8, 8),
                     row_major(c.data(), 8, 8));
              }),
              HasSubstr("must be a block of that or of its transpose"));
}

TEST_F(LowRank, FactorsAreRefusedWhereTheyCannotServe) {
  const Context& context = shared_context();
  EXPECT_THAT(test::error_of([&] { factor(context, square(matrix), {.max_rank = rank - 1}); }),
              HasSubstr("no factors of rank 19 or less"));
  EXPECT_THAT(test::error_of([&] { factor(context, square(matrix), {.tolerance = 0}); }),
              HasSubstr("tolerance"));
  const PreparedOperand factors = factor(context, square(matrix), {.max_rank = rank});
  std::vector<float> c(matrix.size());
  const auto refusal = [&](const GemmOptions& options) {
    return test::error_of(
        [&] { gemm(context, factors.view(), square(matrix), square(c), options); });
  };
  EXPECT_THAT(refusal({.beta = 1, .c_input = factors.view()}), HasSubstr("c_input is factored"));
  EXPECT_THAT(refusal({.algorithm = Algorithm::sparse}), HasSubstr("A is factored, which sparse"));
  EXPECT_THAT(test::error_of([&] { pack(context, factors.view(), Side::left); }),
              HasSubstr("is a factored operand"));
}

TEST(Algorithms, RefuseWhatTheyCannotTake) {
  const std::array<Float16, 1> half{};
  const float one = 1;
  float c = 7;
  const auto refusal = [&](const ConstView& operand, const GemmOptions& options) {
    return error_of(
        [&] { gemm(shared_context(), operand, operand, row_major(&c, 1, 1), options); });
  };
  const ConstView f32 = row_major(&one, 1, 1), f16 = row_major(half.data(), 1, 1);
  EXPECT_THAT(refusal(f32, {.algorithm = Algorithm::low_rank}), HasSubstr("needs a tolerance"));
  EXPECT_THAT(refusal(f16, {.accuracy = 0.1, .algorithm = Algorithm::low_rank}),
              HasSubstr("f32 or f64"));
  EXPECT_THAT(refusal(f16, {.algorithm = Algorithm::strassen}), HasSubstr("A and B are f16"));
  EXPECT_THAT(refusal(f32, {.levels = 1}), HasSubstr("only strassen has levels"));
  EXPECT_THAT(refusal(f32, {.algorithm = Algorithm::strassen, .levels = 6}),
              HasSubstr("from 0 to 5"));
  EXPECT_THAT(refusal(f32, {.algorithm = static_cast<Algorithm>(5)}), HasSubstr("algorithm is 5"));
  EXPECT_EQ(c, 7);
}

TEST(Algorithms, WaitForTheirListButNotOnTheHost) {
  const Context context{engine_of(shared_context()).queue().commands()};
  for (const Algorithm algorithm : {Algorithm::strassen, Algorithm::sparse}) {
    const DeviceMatrix a(context, 33, 33, 1), c(context, 33, 33, 0);
    cl::UserEvent gate(engine_of(context).queue().context);
    const Result result = gemm(context, a.view(), a.view(), c.view(),
                               {.algorithm = algorithm, .wait_for = {&gate(), 1}});
    EXPECT_THAT(c.read(), Each(0));
    gate.setStatus(CL_COMPLETE);
    result.wait();
    EXPECT_THAT(c.read(), Each(33));
  }
}

TEST(Algorithms, ThreadsShareTheWorkspaceOnAnOutOfOrderQueue) {
  const runtime::Queue& own = engine_of(shared_context()).queue();
  const cl::CommandQueue queue(own.context, own.device.handle,
                               CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Context context{queue()};
  const Spy spy;
  {
    std::vector<std::jthread> workers;
    for (const Index side : {40, 56, 72}) {
      workers.emplace_back([&context, side] {
        const DeviceMatrix ones(context, side, side, 1), c(context, side, side, 0);
        for (int turn = 1; turn <= 6; ++turn) {
          const bool is_checked = turn % 2 == 0;
          gemm(context, ones.view(), ones.view(), c.view(),
               {.beta = 1,
                .accuracy = is_checked ? Accuracy{1e-4} : Accuracy::strict,
                .algorithm = turn == 4 ? Algorithm::low_rank : Algorithm::strassen})
              .wait();
          EXPECT_THAT(c.read(), Each(testing::FloatNear(static_cast<float>(turn * side), 0.01F)));
        }
      });
    }
  }
  EXPECT_THAT(spy.warnings, IsEmpty());
}

} // namespace
} // namespace gemmsmith::test
