// Bias, activations, converted outputs and complex numbers, as the interface promises them.
#include "io/element.hpp"
#include "support/trial.hpp"

#include <cmath>
#include <limits>

namespace gemmsmith::test {
namespace {

using namespace std::complex_literals;
using testing::ElementsAre;

constexpr Shape small{.m = 9, .n = 14, .k = 5};

/// Too little memory for any of a deep product's operands.
Context cramped_context() { return copying_context({.memory_limit = 2 << 10}); }

Trial deep_host_trial(Type type) {
  return {.type = type,
          .shape = {.m = 5, .n = 6, .k = 300},
          .a = {.on_host = true},
          .b = {.on_host = true},
          .out = {.on_host = true}};
}

TEST(Epilogue, ABiasLiesEitherWayAnywhere) {
  for (unsigned bits = 0; bits < 16; ++bits) {
    const auto has = [bits](unsigned bit) { return (bits >> bit & 1U) != 0; };
    Trial trial{.shape = small,
                .out = {.by_columns = has(0)},
                .beta = has(3) ? 1 : 0,
                .bias = Bias{.is_column = has(1),
                             .type = Type::bf16,
                             .stride = has(3) ? -2 : 1,
                             .offset = 1,
                             .on_host = has(2)},
                .activation = Activation::relu,
                .plan = using_kernel(kernel_named("plain"))};
    if (has(2)) trial.plan = {};
    EXPECT_TRUE(passes(trial));
    trial.alpha = 0;
    EXPECT_TRUE(passes(trial));
  }
}

TEST(Epilogue, FollowsOnlyTheLastPartOfK) {
  const Context context = cramped_context();
  for (const Type output : {Type::f32, Type::f16}) {
    Trial trial = deep_host_trial(Type::f32);
    trial.output_type = output;
    trial.beta = 2;
    trial.bias = {.on_host = true};
    trial.activation = Activation::relu;
    EXPECT_TRUE(passes(trial, context));
  }
}

/// activation(values), in place, by a product with k = 0.
template <class Real>
std::vector<Real> apply(Activation activation, std::vector<Real> values) {
  const Real* const none = nullptr;
  gemm(shared_context(), row_major(none, 1, 0), row_major(none, 0, std::ssize(values)),
       row_major(values.data(), 1, std::ssize(values)), {.beta = 1, .activation = activation});
  return values;
}

template <class Real>
void expect_formula(Activation activation) {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> inputs;
  for (const Real size :
       {Real{0}, Limits::min() * 4, Real{0x1p-60}, Real{0x1p-12}, Real{87}, Real{89}, Real{104},
        Real{800}, Real{0x1p50}, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    inputs.insert(inputs.end(), {size, -size});
  }
  for (int i = -2000; i <= 2000; ++i) inputs.push_back(static_cast<Real>(i) / 101);

  const std::vector<Real> outputs = apply(activation, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    SCOPED_TRACE(fmt::format("{} of {} is {}", core::name_of(activation), inputs[i], outputs[i]));
    const long double expected = activated(activation, inputs[i]);
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(outputs[i]));
    } else if (std::isinf(expected) || inputs[i] == 0) {
      ASSERT_EQ(outputs[i], expected);
      ASSERT_EQ(std::signbit(outputs[i]), std::signbit(expected));
    } else {
      ASSERT_LE(std::abs(outputs[i] - expected),
                activation_allowance(activation, inputs[i], type_of<Real>));
    }
  }
}

TEST(Epilogue, EveryActivationFollowsItsFormulaEverywhere) {
  for (const Activation activation : std::span{core::all_activations}.subspan(1)) {
    expect_formula<float>(activation);
  }
  if (!tested_device().has_f64) return;
  expect_formula<double>(Activation::gelu);
  expect_formula<double>(Activation::gelu_tanh);
}

template <class Narrow>
void expect_one_rounding(double half_ulp) {
  // By way of f32, the first two would become ties, and go to the even neighbour.
  const std::array values{1 + half_ulp + 0x1p-40, 1 + 3 * half_ulp - 0x1p-40, 1 + half_ulp, -1e300};
  const double* const none = nullptr;
  std::array<Narrow, 4> narrow{};
  gemm(shared_context(), row_major(none, 1, 0), row_major(none, 0, 4),
       row_major(narrow.data(), 1, 4), {.beta = 1, .c_input = row_major(values.data(), 1, 4)});
  std::array<double, 4> rounded{};
  io::read_values(type_of<Narrow>, std::as_bytes(std::span{narrow}), rounded);
  EXPECT_THAT(rounded, ElementsAre(1 + 2 * half_ulp, 1 + 2 * half_ulp, 1,
                                   -std::numeric_limits<double>::infinity()));
}

TEST(Epilogue, ConvertsWithOneRounding) {
  if (!tested_device().has_f64) GTEST_SKIP() << "the device has no f64";
  expect_one_rounding<Float16>(0x1p-11);
  expect_one_rounding<BFloat16>(0x1p-8);
  EXPECT_TRUE(passes({.output_type = Type::f64,
                      .c_input_type = Type::f16,
                      .shape = small,
                      .c_input = Placement{},
                      .beta = 0.5,
                      .exact = false}));
}

TEST(Epilogue, AToleranceIsCheckedBeforeTheActivation) {
  // Every sum is 1 - 3, and only its check can tell that from the zero that is stored.
  const Context& context = shared_context();
  const DeviceMatrix a(context, 40, 8, 0.125), b(context, 8, 30, 1), bias(context, 1, 30, -3),
      c(context, 40, 30, 7);
  const Result result =
      gemm(context, a.view(), b.view(), c.view(),
           {.bias = bias.view(), .activation = Activation::relu, .accuracy = 1e-3});
  result.wait();
  EXPECT_LT(result.error_estimate().value_or(1), 1e-6);
  EXPECT_THAT(c.read(), testing::Each(0));

  // Every device that has f64 has a shortcut for it, in which these small integers stay exact.
  if (!tested_device().has_f64) return;
  EXPECT_TRUE(passes({.type = Type::f64,
                      .output_type = Type::f32,
                      .accuracy = 1e-3,
                      .shape = {.m = 200, .n = 180, .k = 64},
                      .bias = Bias{.is_column = true, .type = Type::f64},
                      .activation = Activation::relu}));
}

TEST(Epilogue, BadOnesAreNamed) {
  std::array<float, 32> reals{};
  std::array<std::complex<float>, 8> complexes{};
  const View a = row_major(reals.data(), 2, 2), c = row_major(&reals[8], 2, 2);
  const View z = row_major(complexes.data(), 2, 2), w = row_major(&complexes[4], 2, 2);
  const auto refusal = [](const View& in, const View& out, const GemmOptions& options = {}) {
    return error_of([&] { gemm(shared_context(), in, in, out, options); });
  };
  EXPECT_THAT(refusal(a, c, {.bias = a}),
              HasSubstr("the bias is 2 by 2, but must be 1 by 2 or 2 by 1"));
  EXPECT_THAT(refusal(a, c, {.bias = row_major(&reals[11], 1, 2)}),
              HasSubstr("C shares elements with the bias"));
  EXPECT_THAT(refusal(a, c, {.bias = row_major(complexes.data(), 1, 2)}),
              HasSubstr("A is f32 but the bias is c64"));
  gemmsmith_gemm_options options = gemmsmith_default_gemm_options();
  options.activation = 7;
  EXPECT_EQ(gemmsmith_gemm(shared_context().raw(), &a.raw(), &a.raw(), &c.raw(), &options, nullptr),
            GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_THAT(gemmsmith_error_message(), HasSubstr("activation is 7"));
  EXPECT_THAT(refusal(z, c), HasSubstr("A is c64 but C is f32"));
  EXPECT_THAT(refusal(z, w, {.activation = Activation::relu}),
              HasSubstr("the activation is relu, but c64"));
  EXPECT_THAT(refusal(z, View{w.conjugated().raw()}), HasSubstr("C is conjugated"));
  EXPECT_THAT(refusal(z, w, {.beta = 1, .c_input = z.conjugated()}),
              HasSubstr("c_input is conjugated"));
  // Half an element past A's last.
  const auto* const straddling = reinterpret_cast<const float*>(complexes.data()) + 7;
  EXPECT_THAT(refusal(z, View{gemmsmith_host_view(GEMMSMITH_C64, straddling, 2, 2, 2, 1)}),
              HasSubstr("C shares elements with A"));
}

TEST(Complex, TakesScalarsConjugatesAndABias) {
  const Trial trial{.type = Type::c64,
                    .shape = small,
                    .out = {.by_columns = true},
                    .alpha = 2.0 - 1i,
                    .beta = 3i,
                    .conjugate_a = true,
                    .bias = Bias{},
                    .exact = false};
  EXPECT_TRUE(passes(trial));
  // There is no check for it, and so no shortcut.
  Trial tolerant = trial;
  tolerant.accuracy = 1e-2;
  EXPECT_TRUE(passes(tolerant));
}

TEST(Complex, HostOperandsKeepTheirConjugationInPanels) {
  const bool has_f64 = tested_device().has_f64;
  Trial trial = deep_host_trial(has_f64 ? Type::c128 : Type::c64);
  trial.output_type = Type::c64;
  trial.a.step = -2;
  trial.alpha = 1i;
  trial.conjugate_b = true;
  EXPECT_TRUE(passes(trial, cramped_context()));
}

TEST(Complex, APackedConjugateStaysOneAndNeedsOnlyItsPartsAligned) {
  const Context& context = shared_context();
  alignas(8) const std::array<float, 3> parts{0, 1, 2};
  const ConstView z{gemmsmith_host_view(GEMMSMITH_C64, &parts[1], 1, 1, 1, 1)};
  const PreparedOperand packed = pack(context, z.conjugated(), Side::right);
  EXPECT_EQ(packed.error(), 0);
  std::complex<float> product;
  gemm(context, z, packed.view(), row_major(&product, 1, 1));
  EXPECT_EQ(product, 5.0F);
  gemm(context, z, packed.view().conjugated(), row_major(&product, 1, 1));
  EXPECT_EQ(product, std::complex(-3.0F, 4.0F));
}

} // namespace
} // namespace gemmsmith::test
