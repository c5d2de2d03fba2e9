#include "kernels/projection/projection.hpp"
#include "plan/check_space.hpp"
#include "plan/shortcut.hpp"
#include "support/helpers.hpp"
#include "support/property.hpp"
#include "support/traits.hpp"

namespace gemmsmith::test {
namespace {

const plan::Constraints roomy{.scratch_budget = 1 << 28};

core::Problem cube(Type type, core::Index size) {
  return core::dense_problem(type, {.m = size, .n = size, .k = size});
}

TEST(Shortcut, OnlyKernelsOfItsPrecisionAreCandidates) {
  const core::Problem in_f32 = core::with_shortcut(cube(Type::f64, 4096), Precision::f32);
  const kernels::Kernel best =
      plan::candidates(in_f32, rx580(), roomy).at(0).plan.steps.at(0).kernel;
  EXPECT_EQ(kernels::label(best), "tiled 128x128x8/8x8");

  const core::Problem in_tf32 = core::with_shortcut(cube(Type::f32, 4096), Precision::tf32);
  EXPECT_TRUE(plan::candidates(in_tf32, rx580(), roomy).empty());
  EXPECT_THAT(error_of([&] { plan::plan_with(best, in_tf32, rx580(), 0); }),
              HasSubstr("multiplies in f32, not tf32"));
}

std::optional<Precision> chosen(const core::Problem& problem, Accuracy accuracy) {
  return plan::first_attempt(problem, accuracy, rx580(), roomy).shortcut;
}

TEST(Shortcut, IsTakenWhereItsTypicalErrorLeavesTheMargin) {
  const core::Problem problem = cube(Type::f64, 4096);
  EXPECT_EQ(chosen(problem, 1e-3), Precision::f32);
  EXPECT_EQ(chosen(problem, 3e-6), Precision::f32);
  EXPECT_EQ(chosen(problem, 2e-6), std::nullopt);
  EXPECT_EQ(chosen(cube(Type::f64, 1024), 2e-6), Precision::f32);
  EXPECT_EQ(chosen(problem, Accuracy::full), std::nullopt);
}

TEST(Shortcut, IsNotTakenWhereNoKernelIsFaster) {
  EXPECT_EQ(chosen(cube(Type::f32, 4096), 0.1), std::nullopt);
  EXPECT_EQ(chosen(cube(Type::f16, 4096), 0.1), std::nullopt);

  // With nothing but the last resort left in f32.
  const core::Problem problem = cube(Type::f64, 4096);
  plan::Constraints constraints = roomy;
  for (const plan::Candidate& candidate :
       plan::candidates(core::with_shortcut(problem, Precision::f32), rx580(), roomy)) {
    const kernels::Kernel& kernel = candidate.plan.steps.front().kernel;
    if (kernel.family != kernels::families().back()) constraints.excluded.push_back(kernel);
  }
  EXPECT_TRUE(plan::faster_shortcuts(problem, rx580(), constraints).empty());
}

TEST(Shortcut, OfElevenBitsServesATenthOfAPercentUnlessKIsHuge) {
  const auto choice = [](core::Index k, double tolerance) {
    const core::Problem problem = core::dense_problem(Type::f32, {.m = 64, .n = 64, .k = k});
    const auto chosen = plan::choose_shortcut(plan::conceivable_shortcuts(problem), tolerance);
    return chosen ? std::optional{chosen->precision} : std::nullopt;
  };
  EXPECT_EQ(choice(8192, 1e-3), Precision::f16);
  EXPECT_EQ(choice(8192, 5e-4), std::nullopt);
  EXPECT_EQ(choice(1'000'000, 1e-3), std::nullopt);
}

TEST(CheckSpace, HoldsEveryProjectionOfEveryPanelWithinItsBudget) {
  namespace projection = kernels::projection;
  EXPECT_TRUE(rc::check([] {
    const core::DeviceTraits device = *rc::gen::elementOf(all_described_devices());
    const auto extent = [] { return between(1, core::Index{1} << between(0, 24)); };
    const core::Index budget = core::Index{1} << between(17, 28);
    const auto space = plan::check_space({.m = extent(), .n = extent(), .k = extent()}, Type::f64,
                                         between(0, 1) == 1, device, budget);
    if (!space) RC_FAIL("there is room for small panels");
    const auto [m, n, k] = space->panel;     // NOLINT(bugprone-unchecked-optional-access)
    const plan::CheckSpace& places = *space; // NOLINT(bugprone-unchecked-optional-access)
    RC_ASSERT(places.bytes <= budget);
    for (const auto& [rows, cols] : {std::pair{k, n}, {m, k}, {m, n}}) {
      const core::Layout edge =
          core::dense_operand(between(1, rows), between(1, cols), between(0, 1) == 1);
      RC_ASSERT(projection::slicing_for(edge, device).slices * projection::sketch_size(edge.rows) <=
                places.tentative - places.slices);
    }
  }));
}

} // namespace
} // namespace gemmsmith::test
