#include "tune/reference.hpp"
#include "tune/timing.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

namespace gemmsmith::test {
namespace {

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
