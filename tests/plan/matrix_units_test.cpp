// When the planner takes matrix units, and when it leaves them.
#include "plan/budget.hpp"
#include "plan/planner.hpp"
#include "plan/serialise.hpp"
#include "support/helpers.hpp"
#include "support/property.hpp"
#include "support/traits.hpp"

#include <nlohmann/json.hpp>

namespace gemmsmith::test {
namespace {

using core::Index;
using testing::StartsWith;

core::Problem cube(Type type, Index size = 4096) {
  return core::dense_problem(type, {.m = size, .n = size, .k = size});
}

core::Problem strict(core::Problem problem) {
  problem.accuracy = Accuracy::strict;
  return problem;
}

plan::Candidate best(const core::Problem& problem, const core::DeviceTraits& device,
                     Index budget = Index{1} << 30) {
  return plan::candidates(problem, device, {.scratch_budget = budget}).front();
}

std::string summary(const core::Problem& problem, const core::DeviceTraits& device) {
  return plan::summary(best(problem, device).plan);
}

TEST(MatrixPlans, FullTakesTheBestUnitThatPays) {
  EXPECT_THAT(summary(cube(Type::f32), h100()), StartsWith("wgmma 128x256 (split"));
  EXPECT_EQ(summary(cube(Type::bf16), h100()), "wgmma 128x256");
  EXPECT_THAT(summary(cube(Type::f32), a100()), AllOf(StartsWith("mma"), HasSubstr("split")));
  EXPECT_THAT(summary(cube(Type::f16), rtx3090()), StartsWith("mma"));
  EXPECT_THAT(summary(cube(Type::f32), rtx3090()), StartsWith("tiled"));
  EXPECT_THAT(summary(cube(Type::f64), rtx3090()), StartsWith("tiled"));
  EXPECT_THAT(summary(cube(Type::f32, 256), h100()), StartsWith("tiled"));
  EXPECT_THAT(summary(cube(Type::f16), rx580()), StartsWith("tiled"));
}

TEST(MatrixPlans, TinyProductsNeedNoProbe) {
  for (const Type type : core::real_types) {
    for (const Index size : {1, 16, 64})
      EXPECT_THAT(summary(cube(type, size), h100()), testing::Not(HasSubstr("mma")));
  }
}

TEST(MatrixPlans, LimitWithNoRoomForAProbeRulesThemOut) {
  const auto within = [](Index budget) {
    return plan::summary(best(cube(Type::f64), h100(), budget).plan);
  };
  EXPECT_THAT(within(plan::probe_bytes), StartsWith("mma"));
  EXPECT_THAT(within(plan::probe_bytes - 1), StartsWith("tiled"));
}

TEST(MatrixPlans, StrictTakesThemOnlyForF64) {
  EXPECT_THAT(summary(strict(cube(Type::f32)), h100()), StartsWith("tiled"));
  EXPECT_THAT(summary(strict(cube(Type::f16)), h100()), StartsWith("tiled"));
  EXPECT_THAT(summary(strict(cube(Type::f64)), h100()), StartsWith("mma"));
}

TEST(MatrixPlans, FeatureThatIsOffGivesWayToTheNext) {
  core::DeviceTraits device = h100();
  device.features.erase(core::Feature::large_local);
  EXPECT_THAT(summary(cube(Type::f16), device), StartsWith("mma"));
  EXPECT_EQ(summary(cube(Type::f64), device), "mma 128x128x8");
  device.features.erase(core::Feature::mma);
  EXPECT_THAT(summary(cube(Type::f16), device), StartsWith("tiled"));
}

TEST(MatrixPlans, DisableSettingTakesNamesAndRefusesOthers) {
  const auto disabled = [](const char* text) {
    const ScopedVariable setting("GEMMSMITH_DISABLE", text);
    return core::disabled_features();
  };
  EXPECT_EQ(disabled(" WGMMA, large-local,"),
            (core::Features{core::Feature::wgmma, core::Feature::large_local}));
  EXPECT_EQ(disabled("all").size(), core::all_features.size());
  EXPECT_THAT(error_of([&] { disabled("mma,tensor"); }), HasSubstr("'tensor'"));
}

TEST(MatrixPlans, SplitIsDeepEnoughAndItsRepairShortEnough) {
  EXPECT_TRUE(rc::check([] {
    const auto extent = [] { return between(1, Index{1} << between(5, 15)); };
    const core::Problem problem =
        core::dense_problem(Type::f32, {.m = extent(), .n = extent(), .k = extent()});
    const plan::Plan plan = best(problem, h100()).plan;
    RC_ASSERT(!plan.steps.front().repair || problem.shape.k >= 128);
    double worst = plan::predicted_seconds(plan, problem, h100());
    for (const plan::Step& step : plan.steps) worst += plan::repair_seconds(step, problem, h100());
    RC_ASSERT(worst <= 1.5 * best(strict(problem), h100()).seconds);
  }));
}

TEST(MatrixPlans, ScratchIsTheOperandsAndUnderALimitGoesInPanels) {
  const core::Problem problem = cube(Type::f32, 8192);
  constexpr Index operands = Index{2} * 8192 * 8192 * 4;
  const plan::Plan whole = best(problem, h100(), plan::budget_for(h100()).scratch).plan;
  EXPECT_EQ(whole.steps.front().panel, problem.shape);
  EXPECT_LE(plan::scratch_bytes(whole, problem, h100()), operands + operands / 1000);

  const plan::Plan cut = best(problem, h100(), operands / 4).plan;
  EXPECT_THAT(plan::summary(cut), AllOf(StartsWith("wgmma"), HasSubstr("panels")));
  EXPECT_LE(plan::scratch_bytes(cut, problem, h100()), operands / 4);
  EXPECT_THAT(plan::summary(best(problem, h100(), 0).plan), StartsWith("tiled"));
}

TEST(MatrixPlans, SavedSplitPlanIsRefusedWithoutItsRepair) {
  const core::Problem problem = cube(Type::f32);
  auto json = plan::to_json(best(problem, h100()).plan);
  const auto refusal = [&] {
    return error_of([&] { plan::from_json(json, problem, h100(), Index{1} << 30); });
  };
  json["steps"][0]["repair"] = "cpu";
  EXPECT_THAT(refusal(), HasSubstr("cannot repair"));
  json["steps"][0].erase("repair");
  EXPECT_THAT(refusal(), HasSubstr("needs a repair"));
}

} // namespace
} // namespace gemmsmith::test
