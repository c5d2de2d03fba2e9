#include "api/arguments.hpp"
#include "execute/preparation.hpp"
#include "execute/validate.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"
#include "tune/hard_inputs.hpp"

namespace gemmsmith::test {
namespace {

using namespace tune;
using testing::ElementsAre;

constexpr Shape usual{.m = 72, .n = 136, .k = 200};

/// Packed for split products, also where the planner would have no use for that.
PreparedOperand split(const ConstView& matrix, Side side) {
  PreparedOperand operand = pack(shared_context(), matrix, side);
  execute::pack_operand(engine_of(shared_context()), operand.raw()->prepared, side,
                        Precision::split_f16);
  return operand;
}

struct Outcome {
  Matrix c;
  int launches;
};

/// a * b + 1 by a matrix kernel, in panels of at most `panel`.
Outcome product(const ConstView& a, const ConstView& b, std::optional<Shape> panel = {}) {
  execute::Engine& engine = engine_of(shared_context());
  Matrix c = filled(a.raw().rows, b.raw().cols, 1);
  const DeviceMatrix on_device(shared_context(), c.rows, c.cols, 1);
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.beta.real = 1;
  const execute::Call call = api::read_call(&a.raw(), &b.raw(), &on_device.view().raw(), &options);
  const core::Problem problem = execute::problem_of(execute::validated(call, engine.queue()));
  engine.replay(problem, using_kernel(matrix_kernels(Type::f32).back(), panel)(problem));
  const Spy spy;
  runtime::wait_for(shared_context().raw()->team.multiply(call).event);
  c.values = on_device.read();
  return {.c = c, .launches = spy.launches};
}

ConstView block(const ConstView& whole, Index row, Index col, Index rows, Index cols) {
  gemmsmith_view view = whole.raw();
  view.offset += static_cast<std::size_t>(row * view.row_stride + col * view.col_stride);
  view.rows = rows;
  view.cols = cols;
  return ConstView{view};
}

Matrix block(const Matrix& whole, Index row, Index col, Index rows, Index cols) {
  return {rows, cols, [&](Index i, Index j) { return whole.at(row + i, col + j); }};
}

double share_of_bound(const Operands& operands, const Matrix& c) {
  return errors_of(operands, filled(c.rows, c.cols, 1), c).share_of_bound;
}

TEST(Prepared, GivesTheBitsOfPackingAtEachCallWithOneLaunchFewer) {
  for (const char* name : {"outliers", "spread over 2^60", "large meets zero"}) {
    const Operands operands = hard_input(name).make(usual);
    const PackOptions copy_only{.accuracy = Accuracy::strict};
    const PreparedOperand a = pack(shared_context(), operands.a.view(), Side::left, copy_only);
    const PreparedOperand b = pack(shared_context(), operands.b.view(), Side::right, copy_only);
    const PreparedOperand split_a = split(a.view(), Side::left),
                          split_b = split(b.view(), Side::right);

    const Outcome neither = product(a.view(), b.view());
    const Outcome both = product(split_a.view(), split_b.view());
    EXPECT_LE(share_of_bound(operands, neither.c), 1);
    EXPECT_EQ(product(a.view(), split_b.view()).c.values, neither.c.values);
    EXPECT_EQ(product(split_a.view(), b.view()).c.values, neither.c.values);
    EXPECT_EQ(both.c.values, neither.c.values);
    EXPECT_EQ(both.launches, neither.launches - 1);
  }
}

TEST(Prepared, PanelsAndBlocksFindTheirPartOfThePackedForm) {
  const Operands whole = hard_input("scaled lines").make({.m = 136, .n = 200, .k = 300});
  const PreparedOperand a = split(whole.a.view(), Side::left),
                        b = split(whole.b.view(), Side::right);
  EXPECT_LE(
      share_of_bound(whole, product(a.view(), b.view(), Shape{.m = 64, .n = 128, .k = 128}).c), 1);

  // Only a block that is cut at whole steps of k can use it.
  for (const auto& [first_k, depth, launches] :
       {std::tuple{32, 160, 2}, {160, 140, 2}, {36, 160, 3}, {32, 164, 3}}) {
    const Outcome part =
        product(block(a.view(), 7, first_k, 50, depth), block(b.view(), first_k, 12, depth, 88));
    EXPECT_LE(share_of_bound({.a = block(whole.a, 7, first_k, 50, depth),
                              .b = block(whole.b, first_k, 12, depth, 88)},
                             part.c),
              1);
    EXPECT_EQ(part.launches, launches);
  }
}

TEST(Prepared, LinesBesideABlockDoNotChangeItsBits) {
  Operands operands = random_operands(usual, -1, 1);
  const PreparedOperand b = split(operands.b.view(), Side::right);
  const auto first_rows = [&] {
    return product(block(split(operands.a.view(), Side::left).view(), 0, 0, 40, usual.k), b.view())
        .c.values;
  };
  const std::vector<float> before = first_rows();
  operands.a.at(41, 0) = NAN;
  EXPECT_EQ(first_rows(), before);
}

TEST(Prepared, ServesEitherSideEveryModeAndHostPartners) {
  const Operands operands = random_operands({.m = 150, .n = 150, .k = 150}, -1, 1);
  const PreparedOperand b = split(operands.b.view(), Side::right);
  const Matrix zeros = filled(150, 150, 0);
  Matrix c = zeros;
  gemm(shared_context(), operands.a.view(), b.view(), c.view(), {.accuracy = Accuracy::strict});
  EXPECT_LE(errors_of(operands, zeros, c).share_of_bound, 1);
  gemm(shared_context(), b.view().transposed(), operands.a.view().transposed(),
       c.view().transposed());
  EXPECT_LE(errors_of(operands, zeros, c).share_of_bound, 1);
  EXPECT_LE(share_of_bound({.a = operands.b, .b = operands.b}, product(b.view(), b.view()).c), 1);
}

TEST(Prepared, HoldsItsOwnCopyAndOutlivesItsContext) {
  std::vector<BFloat16> weights{{0x3f80}, {0x4000}, {0x4040}, {0x4080}}; // 1, 2, 3, 4
  const std::vector<BFloat16> row{{0x3f80}, {0x4120}};                   // 1, 10
  const PreparedOperand b =
      pack(Context{shared_context().queue()}, col_major(weights.data(), 2, 2), Side::right);
  weights.assign(4, {});
  std::vector<float> c(2);
  gemm(shared_context(), row_major(row.data(), 1, 2), b.view(), row_major(c.data(), 1, 2));
  EXPECT_THAT(c, ElementsAre(21, 43));
}

TEST(Prepared, PacksWhereLargeProductsWouldAndOnlyThere) {
  const Matrix weights = filled(512, 512, 1);
  const auto form = [&](Accuracy accuracy) -> std::optional<Precision> {
    const auto packed = pack(shared_context(), weights.view(), Side::right, {.accuracy = accuracy})
                            .raw()
                            ->prepared.packed;
    return packed ? std::optional{packed->precision} : std::nullopt;
  };
  const bool is_hopper = tested_device().features.contains(core::Feature::wgmma);
  EXPECT_EQ(form(Accuracy::strict), std::nullopt);
  if (!is_hopper && tested_device().features.contains(core::Feature::mma)) return;
  EXPECT_EQ(form(Accuracy::full), is_hopper ? std::optional{Precision::split_f16} : std::nullopt);
  EXPECT_EQ(form(1e-3), is_hopper ? std::optional{Precision::f16} : std::nullopt);
}

TEST(Prepared, EmptyMatrixIsFine) {
  const float* const nothing = nullptr;
  const PreparedOperand b = pack(shared_context(), row_major(nothing, 0, 2), Side::right);
  std::vector<float> c{5, 5};
  gemm(shared_context(), row_major(nothing, 1, 0), b.view(), row_major(c.data(), 1, 2));
  EXPECT_THAT(c, ElementsAre(0, 0));
}

TEST(Prepared, MisuseIsRefusedByName) {
  Matrix square = filled(4, 4, 1);
  const PreparedOperand b = pack(shared_context(), square.view(), Side::right);
  const auto multiplying = [&](const gemmsmith_view& view,
                               const Context& context = shared_context()) {
    return error_of([&] { gemm(context, ConstView{view}, ConstView{view}, square.view()); });
  };
  EXPECT_THAT(
      error_of([&] { gemm(shared_context(), square.view(), square.view(), View{b.view().raw()}); }),
      HasSubstr("can only be read"));
  EXPECT_THAT(multiplying(b.view().raw(), Context{}), HasSubstr("another OpenCL context"));
  EXPECT_THAT(multiplying(block(b.view(), 1, 0, 4, 4).raw()), HasSubstr("reaches elements"));
  EXPECT_THAT(multiplying(gemmsmith_operand_view(nullptr)), HasSubstr("type is 0"));
  gemmsmith_view changed = b.view().raw();
  changed.type = GEMMSMITH_F16;
  EXPECT_THAT(multiplying(changed), HasSubstr("prepared as f32"));

  const auto packing = [](const ConstView& matrix, Side side, Status status) {
    return error_of([&] { pack(shared_context(), matrix, side); }, status);
  };
  const float* const data = square.values.data();
  // NOLINTNEXTLINE(*-EnumCastOutOfRange, *-enum-*)
  EXPECT_THAT(packing(square.view(), static_cast<Side>(0), Status::invalid_argument),
              HasSubstr("side is 0"));
  EXPECT_THAT(packing(strided(data, -1, 4, 4, 1), Side::left, Status::invalid_argument),
              HasSubstr("-1 by 4"));
  EXPECT_THAT(
      packing(strided<const float>(nullptr, 4, 4, 4, 1), Side::left, Status::invalid_argument),
      HasSubstr("the matrix needs"));
  EXPECT_THAT(packing(strided(data, Index{1} << 40, Index{1} << 40, 0, 0), Side::left,
                      Status::out_of_memory),
              HasSubstr("allocate at once"));
}

} // namespace
} // namespace gemmsmith::test
