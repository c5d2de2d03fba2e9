#include "plan/serialise.hpp"

#include "plan/planner.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <nlohmann/json.hpp>

namespace gemmsmith::test {
namespace {

using Json = nlohmann::ordered_json;

/// Of a plan of three steps, with one value replaced.
std::string refusal(const char* where, const Json& value) {
  const core::Problem problem = core::dense_problem(Type::f32, {.m = 4097, .n = 4097, .k = 4097});
  Json json = plan::to_json(plan::candidates(problem, h100(), {}).front().plan);
  json[Json::json_pointer(where)] = value;
  return error_of([&] { plan::from_json(json, problem, h100(), 0); });
}

TEST(Serialise, PlanThatWouldGiveAWrongResultIsRefused) {
  EXPECT_THAT(refusal("/steps", Json::array()), HasSubstr("do not cover"));
  EXPECT_THAT(refusal("/steps/1/start/1", 4095), HasSubstr("overlap"));
  EXPECT_THAT(refusal("/steps/1/start/1", 4097), HasSubstr("does not fit"));
  EXPECT_THAT(refusal("/steps/0/size/2", 4096), HasSubstr("does not fit"));
  EXPECT_THAT(refusal("/steps/0/panel/0", 130), HasSubstr("multiples of 128x128x8"));
  EXPECT_THAT(refusal("/steps/0/panel/0", 0), HasSubstr("multiples"));
  EXPECT_THAT(refusal("/steps/0/kernel", "tiled:unroll=3"), HasSubstr("unroll must divide"));
  EXPECT_THAT(refusal("/steps/0/kernel", "cpu"), HasSubstr("a panel of"));
}

TEST(Serialise, JsonThatIsNoPlanIsRefused) {
  EXPECT_THAT(refusal("/version", 2), HasSubstr("version 1"));
  EXPECT_THAT(refusal("/steps/0/size/0", -1), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal("/steps/0/size/0", UINT64_MAX), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal("/steps/0/size/0", 1.5), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal("/steps/0", "x"), HasSubstr("not a plan"));
}

} // namespace
} // namespace gemmsmith::test
