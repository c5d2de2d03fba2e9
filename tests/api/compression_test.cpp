#include "io/element.hpp"
#include "support/trial_operand.hpp"

#include <cmath>
#include <limits>

namespace gemmsmith::test {
namespace {

using Limits = std::numeric_limits<float>;

std::vector<double> normal_values(Index count, Type type) {
  std::mt19937 random(1); // NOLINT(*-random-generator-seed,cert-msc*)
  std::normal_distribution<double> normal;
  std::vector<double> values(static_cast<std::size_t>(count));
  for (double& value : values) value = io::rounded_to(type, normal(random));
  return values;
}

double distance(std::span<const double> values, std::span<const double> exact) {
  long double error = 0, norm = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(static_cast<long double>(values[i]) - exact[i], 2);
    norm += std::pow(static_cast<long double>(exact[i]), 2);
  }
  return static_cast<double>(std::sqrt(error / norm));
}

/// The usual way: each block's largest magnitude becomes the largest integer.
std::vector<double> by_largest_magnitude(std::vector<double> values, const CompressOptions& form) {
  for (auto first = values.begin(); first != values.end(); first += form.block) {
    const std::span block{first, first + form.block};
    const auto [least, most] = std::ranges::minmax(block);
    const double scale = std::max(-least, most) / ((1 << (form.bits - 1)) - 1);
    for (double& value : block) value = std::round(value / scale) * scale;
  }
  return values;
}

TEST(Compression, ReportsItsTrueErrorWhichBeatsTheUsualScales) {
  const Context& context = shared_context();
  constexpr Index lines = 19, k = 512;
  for (const auto& [type, bits, block] :
       {std::tuple{Type::f32, 8, 32},
        {Type::f16, 4, 32},
        {Type::bf16, 4, 256},
        {tested_device().has_f64 ? Type::f64 : Type::f32, 8, 128}}) {
    const CompressOptions form{.bits = bits, .block = block};
    const std::vector<double> values = normal_values(lines * k, type);
    std::vector<std::byte> stored(values.size() * sizeof(double));
    io::write_values(type, values, stored);
    const ConstView matrix{
        gemmsmith_host_view(static_cast<gemmsmith_type>(type), stored.data(), k, lines, 1, k)};
    const PreparedOperand operand = compress(context, matrix, Side::right, form);

    EXPECT_NEAR(operand.error(), distance(values_of(operand, context), values), 1e-12);
    EXPECT_LT(operand.error(), distance(by_largest_magnitude(values, form), values));
    const Index bytes = lines * k * bits / 8 + lines * k / block * 2;
    EXPECT_EQ(operand.bytes(), core::round_up(bytes, 16));
  }
}

TEST(Compression, KeepsWhatItCanHoldExactlyAndPadsWithZeros) {
  const Context& context = shared_context();
  // Columns of two, whose extremes have either sign.
  const std::array<float, 6> values{4, -0.25, 0, -3.5, -2, 0};
  const PreparedOperand operand =
      compress(context, row_major(values.data(), 2, 3), Side::right, {.bits = 4});
  std::vector<double> expected(96);
  expected[0] = 4;
  expected[1] = -3.5;
  expected[32] = -0.25;
  expected[33] = -2;
  EXPECT_EQ(values_of(operand, context), expected);
  EXPECT_EQ(operand.error(), 0);
}

TEST(Compression, NeverOverflowsOrMakesDenormals) {
  const Context& context = shared_context();
  const std::array values{Limits::max(), -Limits::max(), Limits::min() * 3, Limits::denorm_min()};
  for (const int bits : {4, 8}) {
    const PreparedOperand operand =
        compress(context, row_major(values.data(), 2, 2), Side::left, {.bits = bits});
    const std::vector<double> held = values_of(operand, context);
    EXPECT_LE(std::ranges::max(held), Limits::max());
    EXPECT_GE(std::ranges::min(held), -Limits::max());
    EXPECT_LT(operand.error(), 0.1);
    EXPECT_EQ(held[32], Limits::min() * 3);
    EXPECT_EQ(held[33], 0);
  }
}

TEST(Compression, ALineLongerThanAPieceIsWhole) {
  const Context& context = shared_context();
  const Index k = (4 << 20) + 40;
  const float value = -8;
  const PreparedOperand operand =
      compress(context, strided(&value, 1, k, 0, 0), Side::left, {.bits = 4});
  const std::vector<double> held = values_of(operand, context);
  EXPECT_EQ(std::count(held.begin(), held.begin() + k, -8), k);
  EXPECT_EQ(held.back(), 0);
}

TEST(Compression, ProductsUseTheValuesThatItHolds) {
  const Shape shape{.m = 7, .n = 10, .k = 75};
  const core::Compression bytes{.bits = 8, .block = 32}, nibbles{.bits = 4, .block = 64};
  EXPECT_TRUE(passes({.shape = shape, .b = {.step = -2}, .compress_b = bytes, .exact = false}));
  // The product is transposed, which makes A the right operand.
  EXPECT_TRUE(passes({.shape = shape,
                      .a = {.on_host = true},
                      .out = {.by_columns = true},
                      .compress_a = nibbles}));
  EXPECT_TRUE(passes({.accuracy = 1e-2, .shape = shape, .compress_b = bytes, .exact = false}));
  EXPECT_TRUE(passes(
      {.shape = shape, .compress_b = bytes, .batch = {.kind = Batch::Kind::varied, .count = 5}}));
  // The memory limit cuts k, in the middle of blocks.
  EXPECT_TRUE(passes({.shape = {.m = 2, .n = 3, .k = 333},
                      .a = {.on_host = true},
                      .b = {.on_host = true},
                      .compress_b = nibbles},
                     copying_context({.memory_limit = 1 << 10})));
}

TEST(Compression, ServesOnTheOtherSideToo) {
  const Context& context = shared_context();
  constexpr Index side = 64;
  const std::vector<double> drawn = normal_values(side * side, Type::f32);
  const std::vector<float> values(drawn.begin(), drawn.end());
  const PreparedOperand operand =
      compress(context, row_major(values.data(), side, side), Side::left);
  std::vector<float> identity(values.size()), product(values.size());
  for (std::size_t i = 0; i < identity.size(); i += side + 1) identity[i] = 1;
  gemm(context, row_major(identity.data(), side, side), operand.view(),
       row_major(product.data(), side, side));
  EXPECT_EQ(std::vector<double>(product.begin(), product.end()), values_of(operand, context));
}

TEST(Compression, BadRequestsAreNamed) {
  const Context& context = shared_context();
  std::vector<float> values(std::size_t{40} * 40, 1), results(values.size());
  const View matrix = row_major(values.data(), 40, 40), c = row_major(results.data(), 40, 40);
  const auto refusal = [&](const ConstView& view, const CompressOptions& options = {},
                           Status status = Status::invalid_argument) {
    return error_of([&] { compress(context, view, Side::right, options); }, status);
  };
  EXPECT_THAT(refusal(matrix, {.bits = 5}), HasSubstr("bits is 5"));
  EXPECT_THAT(refusal(matrix, {.block = 48}), HasSubstr("block is 48"));
  const std::complex<float> z;
  EXPECT_THAT(refusal(row_major(&z, 1, 1)), HasSubstr("the matrix is c64"));
  EXPECT_THAT(refusal(row_major(static_cast<float*>(nullptr), 1, 1)),
              HasSubstr("the matrix needs"));
  EXPECT_THAT(refusal(strided(values.data(), core::max_extent, core::max_extent, 0, 0), {},
                      Status::out_of_memory),
              HasSubstr("can allocate"));

  const PreparedOperand operand = compress(context, matrix, Side::right);
  const ConstView view = operand.view();
  EXPECT_THAT(refusal(view), HasSubstr("the matrix is a compressed operand"));
  EXPECT_THAT(error_of([&] { pack(context, view, Side::left); }),
              HasSubstr("is a compressed operand"));
  EXPECT_THAT(error_of([&] { gemm(context, view, view, c); }), HasSubstr("both compressed"));
  EXPECT_THAT(error_of([&] { gemm(context, matrix, matrix, c, {.beta = 1, .c_input = view}); }),
              HasSubstr("c_input is compressed"));
  gemmsmith_view beyond = view.raw();
  beyond.offset = 25;
  EXPECT_THAT(error_of([&] { gemm(context, matrix, ConstView{beyond}, c); }),
              HasSubstr("to 2560, but its buffer holds 2560"));

  values[35 * 40 + 18] = Limits::infinity();
  EXPECT_THAT(refusal(matrix), HasSubstr("element (35, 18) is inf"));
}

} // namespace
} // namespace gemmsmith::test
