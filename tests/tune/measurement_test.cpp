#include "io/element.hpp"
#include "tune/reference.hpp"
#include "tune/timing.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

namespace gemmsmith::test {
namespace {

using core::Index;
using Number = std::complex<double>;

/// Of a case in c128 or f64.
std::vector<Number> numbers(Type type, std::span<const std::byte> bytes) {
  std::vector<double> parts(bytes.size() / sizeof(double));
  io::read_values(type, bytes, parts);
  if (type == Type::f64) return {parts.begin(), parts.end()};
  std::vector<Number> pairs;
  for (std::size_t i = 0; i < parts.size(); i += 2) pairs.emplace_back(parts[i], parts[i + 1]);
  return pairs;
}

std::vector<Number> plain_product(const tune::Workload& workload, const core::Epilogue& epilogue) {
  const tune::Case& spec = workload.spec();
  const auto [m, n, k] = spec.shape;
  const auto a = numbers(spec.types.operand, workload.a());
  const auto b = numbers(spec.types.operand, workload.b());
  const auto bias = numbers(spec.types.operand, workload.bias(epilogue).bytes());
  std::vector<Number> c;
  for (Index i = 0; i < spec.batch * m * n; ++i) {
    const Index matrix = i / n / m, row = i / n % m, col = i % n;
    Number& sum = c.emplace_back(bias.begin()[epilogue.bias_is_column ? row : col]);
    for (Index step = 0; step < k; ++step) {
      sum += a.begin()[matrix * m * k + core::position(workload.a_layout(), row, step)] *
             b.begin()[matrix * k * n + core::position(workload.b_layout(), step, col)];
    }
  }
  return c;
}

TEST(Timing, SummaryIsTheMedianAndTheSpread) {
  const tune::Timing timing = tune::summarise({6, 1, 2});
  EXPECT_EQ(timing.seconds, 2);
  EXPECT_DOUBLE_EQ(timing.cv, std::sqrt(7.0) / 3);
}

TEST(Timing, ContestantsTakeTurns) {
  std::string order;
  const auto noting = [&order](char name) {
    return [&order, name](int calls) { order.append(static_cast<std::size_t>(calls), name); };
  };
  const std::vector<tune::Contestant> contestants{{.batch = noting('a'), .calls = 2},
                                                  {.batch = noting('b'), .calls = 1}};
  EXPECT_EQ(tune::race(contestants, {.samples = 3}).size(), 2U);
  EXPECT_EQ(order, "aabaabaab");
  order.clear();
  tune::race(contestants, {.samples = 2, .lead_in = 1});
  EXPECT_EQ(order, "aaaabbaaaabb");
}

TEST(Workload, PassesAPlainLoopAndFailsOneWrongElement) {
  constexpr std::size_t m = 30, n = 200, k = 500;
  const tune::Workload workload({.shape = {.m = m, .n = n, .k = k}, .trans_a = true});
  std::vector<float> a(m * k), b(k * n), c(m * n);
  std::memcpy(a.data(), workload.a().data(), workload.a().size());
  std::memcpy(b.data(), workload.b().data(), workload.b().size());
  for (std::size_t i = 0; i < m * n; ++i) {
    for (std::size_t step = 0; step < k; ++step) c[i] += a[step * m + i / n] * b[step * n + i % n];
  }
  const auto judge = [&] { return tune::Reference(workload).judge(std::as_bytes(std::span{c})); };
  EXPECT_TRUE(judge().correct);
  EXPECT_GT(judge().error, 1e-7);
  EXPECT_LT(judge().error, 1e-6);

  c.back() += 0.01F;
  EXPECT_FALSE(judge().correct);
  c.back() = NAN;
  EXPECT_FALSE(judge().correct);
}

TEST(Workload, FailsOneWrongElementInAnyProductOfAComplexBatch) {
  const tune::Workload workload({.types = core::types_for(Type::c128),
                                 .shape = {.m = 3, .n = 4, .k = 5},
                                 .trans_b = true,
                                 .batch = 6});
  for (const bool is_column : {false, true}) {
    const core::Epilogue epilogue{.bias = Type::c128, .bias_is_column = is_column};
    const tune::Reference reference(workload, epilogue);
    std::vector<Number> c = plain_product(workload, epilogue);
    const auto bytes = std::as_bytes(std::span{c});
    EXPECT_TRUE(reference.judge(bytes).correct);
    EXPECT_FALSE(tune::Reference(workload).judge(bytes).correct);
    for (Number& element : c) {
      const Number right = std::exchange(element, element + Number{0, 1e-9});
      EXPECT_FALSE(reference.judge(bytes).correct);
      element = right;
    }
  }
}

TEST(Workload, FailsAnotherActivationAndAnElementThatWasNeverWritten) {
  const tune::Workload workload(
      {.types = core::types_for(Type::f64), .shape = {.m = 70, .n = 50, .k = 9}, .batch = 3});
  core::Epilogue epilogue{.bias = Type::f64, .activation = Activation::gelu};
  std::vector<double> c;
  for (const Number sum : plain_product(workload, epilogue)) {
    c.push_back(sum.real() / 2 * (1 + std::erf(sum.real() / std::numbers::sqrt2)));
  }
  const auto bytes = std::as_bytes(std::span{c});
  const tune::Reference reference(workload, epilogue);
  EXPECT_TRUE(reference.judge(bytes).correct);
  epilogue.activation = Activation::gelu_tanh;
  EXPECT_FALSE(tune::Reference(workload, epilogue).judge(bytes).correct);
  for (std::size_t at = 1; at < 20; ++at) {
    const double right = std::exchange(c[at], 1e30);
    EXPECT_FALSE(reference.judge(bytes).correct);
    c[at] = right;
  }
}

TEST(Workload, HoldsTheWholeResultToATolerance) {
  constexpr std::size_t m = 50, n = 60;
  const tune::Workload workload({.shape = {.m = m, .n = n, .k = 1}});
  std::vector<float> a(m), b(n), c(m * n);
  std::memcpy(a.data(), workload.a().data(), workload.a().size());
  std::memcpy(b.data(), workload.b().data(), workload.b().size());
  for (std::size_t i = 0; i < m * n; ++i) c[i] = 1.001F * a[i / n] * b[i % n];
  const auto bytes = std::as_bytes(std::span{c});
  EXPECT_FALSE(tune::Reference(workload).judge(bytes).correct);
  EXPECT_FALSE(tune::Reference(workload).judge(bytes, 0.9e-3).correct);
  EXPECT_TRUE(tune::Reference(workload).judge(bytes, 1.1e-3).correct);
}

} // namespace
} // namespace gemmsmith::test
