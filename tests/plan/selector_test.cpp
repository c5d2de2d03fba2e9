#include "plan/selector.hpp"

#include "io/input_file.hpp"
#include "store/exchange.hpp"
#include "store/knowledge.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"
#include "train/fit.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <random>

namespace gemmsmith::test {
namespace {

using core::Index;
using core::Subject;
using train::Sample;

Subject subject_of(const core::Shape& shape, Type type = Type::f32) {
  return {.types = core::types_for(type), .accuracy = Accuracy::strict, .shape = shape};
}

plan::Selection select(const plan::Model& model, const core::Problem& problem) {
  const auto candidates = plan::candidates(problem, h100(), train::constraints_for(h100()));
  return plan::select(model, candidates, problem, h100());
}

/// Of random shapes, on a device where each candidate takes `slowdown` times its estimate.
std::vector<Sample> simulated(std::size_t count, std::uint64_t seed, const auto& slowdown) {
  std::mt19937_64 random(seed);
  const auto extent = [&] { return static_cast<Index>(400 + random() % 1600); };
  std::vector<Sample> samples;
  while (samples.size() < count) {
    Sample& sample = samples.emplace_back(
        train::sample_of(subject_of({.m = extent(), .n = extent(), .k = extent()}), h100()));
    for (std::size_t i = 0; i < sample.candidates.size(); ++i) {
      sample.seconds[i] = sample.candidates[i].seconds * slowdown(sample.candidates[i], random);
    }
  }
  return samples;
}

double slow_cuts(const plan::Candidate& candidate, std::mt19937_64& /*random*/) {
  return kernels::cuts_k(candidate.plan.steps.front().kernel) ? 1.6 : 1.2;
}

const plan::Model& model_of_slow_cuts() {
  static const plan::Model model = train::fit(simulated(40, 1, slow_cuts), 1).model;
  return model;
}

TEST(Selector, LearnsWhatTheEstimateMissesAndChoosesWellOnNewShapes) {
  const std::vector<Sample> unseen = simulated(30, 2, slow_cuts);
  const train::Quality quality =
      train::quality_of(unseen, train::selections_of(model_of_slow_cuts(), unseen));
  EXPECT_LT(quality.analytic.mean_share, 0.93);
  EXPECT_GT(quality.analytic.median_error, 0.15);
  EXPECT_GT(quality.selector.mean_share, 0.99);
  EXPECT_LT(quality.selector.median_error, 0.02);
}

TEST(Selector, IsNotConfidentWhereTimesAreNoise) {
  const auto noise = [](const plan::Candidate& /*candidate*/, std::mt19937_64& random) {
    return std::exp2(static_cast<double>(random() % 1000) / 250);
  };
  const std::vector<Sample> samples = simulated(40, 3, noise);
  EXPECT_GE(train::quality_of(samples, train::fit(samples, 1).selections).deferred, 36);
}

TEST(Selector, HasNoConfidenceInWhatItNeverSawTheLikeOf) {
  const core::Shape usual{.m = 1000, .n = 1100, .k = 1200};
  Subject full = subject_of(usual), compressed = full, batch = full, with_epilogue = full;
  full.accuracy = Accuracy::full;
  compressed.weights = {.bits = 4, .block = 64};
  batch.batch = 64;
  for (const Subject& strange :
       {full, compressed, batch, subject_of(usual, Type::f64), subject_of(usual, Type::c64),
        subject_of({.m = 30000, .n = 1100, .k = 1200}),
        subject_of({.m = 1000, .n = 3, .k = 900})}) {
    const plan::Selection selection = select(model_of_slow_cuts(), core::problem_of(strange));
    EXPECT_EQ(selection.confidence, 0) << core::to_string(strange);
    EXPECT_TRUE(selection.defers);
  }

  with_epilogue.epilogue = {.bias = Type::f32, .activation = Activation::gelu};
  core::Problem familiar = core::problem_of(with_epilogue);
  familiar.reads_c = true;
  familiar.a.line_stride += 64;
  EXPECT_FALSE(select(model_of_slow_cuts(), familiar).defers);
}

TEST(Selector, WeighsTheLastResortOnlyIfItIsAlone) {
  const Sample sample = train::sample_of(subject_of({.m = 500, .n = 500, .k = 500}), h100());
  const auto weighed = [&](std::size_t last) {
    return plan::select(model_of_slow_cuts(), std::span(sample.candidates).last(last),
                        sample.problem, h100())
        .seconds.size();
  };
  EXPECT_EQ(weighed(3), 2U);
  EXPECT_EQ(weighed(1), 1U);
  EXPECT_EQ(weighed(0), 0U);
}

/// The first subjects of the shipped file, which is too long to read in a quick test. Fingerprints
/// play no part, so that a kernel can be edited without the card at hand.
std::vector<Sample> some_shipped_samples() {
  const io::InputFile file("data/nvidia-hopper-90.measurements.json");
  const std::string_view text = file.bytes();
  const std::size_t end = text.find(",\n{\"device\"", text.find("\"groups\"") + text.size() / 6);
  std::vector<Sample> samples;
  for (const auto& [run, outcome, seconds] :
       store::parse_export(std::string(text.substr(0, end)) + "]}").measurements) {
    if (samples.empty() || samples.back().problem != core::problem_of(run.subject)) {
      samples.push_back(train::sample_of(run.subject, run.device));
    }
    Sample& sample = samples.back();
    const auto plan = store::read_plan(run.plan, run.subject, run.device);
    const auto found = std::ranges::find(sample.candidates, plan, &plan::Candidate::plan);
    if (found == sample.candidates.end()) continue;
    sample.seconds[static_cast<std::size_t>(found - sample.candidates.begin())] = seconds;
  }
  return samples;
}

TEST(ShippedModel, StillFitsItsMeasurements) {
  const std::vector<Sample> samples = some_shipped_samples();
  ASSERT_GT(samples.size(), 100U);
  const auto model = store::model_for(h100(), {});
  ASSERT_NE(model, nullptr);
  const train::Score score =
      train::quality_of(samples, train::selections_of(*model, samples)).selector;
  EXPECT_EQ(score.unmeasured_picks, 0);
  EXPECT_GT(score.mean_share, 0.99);
  EXPECT_GT(score.good_picks, 0.95);
  EXPECT_LT(score.median_error, 0.03);
}

// A small change to one family's estimate would slip past the test above, and users' own models
// would go on correcting what is no longer there. See docs/selector.md for what to do.
TEST(ShippedModel, RevisionRisesWheneverTheEstimatesOrTheFeaturesChange) {
  double estimates = 0, features = 0;
  for (const Type type : core::real_types) {
    for (const core::Shape& shape : {core::Shape{.m = 4100, .n = 3000, .k = 2048},
                                     {.m = 300, .n = 201, .k = 9000},
                                     {.m = 2, .n = 9000, .k = 5000},
                                     {.m = 9000, .n = 9000, .k = 5}}) {
      const Sample sample =
          train::sample_of({.types = core::types_for(type), .shape = shape}, h100());
      for (const plan::Candidate& each : sample.candidates) estimates += std::log(each.seconds);
      for (const auto& row : plan::features_of(sample.candidates, sample.problem, h100())) {
        features += std::reduce(row.begin(), row.end(), 0);
      }
    }
  }
  EXPECT_EQ(plan::features_revision, 1);
  EXPECT_NEAR(estimates, -3568.382, 1e-3);
  EXPECT_NEAR(features, 317763, 4);
}

TEST(Model, ComesBackFromItsFile) {
  EXPECT_EQ(*plan::parse_model(plan::to_text(model_of_slow_cuts())), model_of_slow_cuts());
  EXPECT_EQ(model_of_slow_cuts().features.size(), plan::feature_count);
}

/// With one of each part, and trees that can be followed by hand.
std::string small_model(const core::Edit& edit = {.from = "{", .to = "{"}) {
  const plan::Model model{.architecture = "nvidia-hopper-90",
                          .domain = {.kinds = {"f32 strict"},
                                     .least = {1, 1, 1, 1, 1},
                                     .most = {1e4, 1e4, 1e4, 1, 1e12}},
                          .calibration = {{.chance = 0.25, .confidence = 0.75}},
                          .least_confidence = 0.5};
  // m < 256 ? (n < 256 ? 1/2 : 1) : 2, and then all of them by 1.1.
  const std::string text =
      core::edited(plan::to_text(model),
                   {.from = R"("correction":[])",
                    .to = R"("correction":[[0,256,[1,256,-6931,0],6931],953])"})
          .value_or("");
  return core::edited(text, edit).value_or("no such text");
}

TEST(Model, TreesMeanWhatTheManualSays) {
  const auto model = plan::parse_model(small_model());
  for (const auto& [m, n, factor] :
       {std::tuple{200, 200, 0.55}, {200, 256, 1.1}, {256, 200, 2.2}}) {
    const Sample sample = train::sample_of(subject_of({.m = m, .n = n, .k = 64}), h100());
    const auto selection = plan::select(*model, sample.candidates, sample.problem, h100());
    ASSERT_GT(selection.seconds.size(), 4U);
    for (std::size_t i = 0; i < selection.seconds.size(); ++i) {
      EXPECT_NEAR(selection.seconds[i] / sample.candidates[i].seconds, factor, 1e-3);
    }
    EXPECT_EQ(selection.confidence, 0.75);
    EXPECT_FALSE(selection.defers);
  }
}

TEST(Model, OfAnotherRevisionOpensAndDefers) {
  plan::Model old = model_of_slow_cuts();
  --old.revision;
  old.features.emplace_back("one that is no more");
  old.correction.emplace_back().split(0, 0, plan::feature_count, 1);
  const plan::Selection selection =
      select(*plan::parse_model(plan::to_text(old)),
             core::problem_of(subject_of({.m = 1000, .n = 1100, .k = 1200})));
  EXPECT_EQ(selection.confidence, 0);
  EXPECT_TRUE(selection.defers);
}

TEST(Model, DamageIsRefusedByName) {
  std::string chain = "0";
  for (int level = 0; level <= plan::Tree::most_depth; ++level) chain.insert(0, "[0,0,0,") += ']';
  for (const auto& [from, to, complaint] : std::vector<std::array<std::string, 3>>{
           {"}", "", "not JSON"},
           {"gemmsmith-model", "other", "not a model"},
           {R"("version":1)", R"("version":2)", "has version 2"},
           {"\"spread\"", "\"spead\"", "spread is missing"},
           {"\"waves\"", "\"tides\"", "features must be those of revision"},
           {"[1,256,", "[99,256,",
            "a branch's feature is 99, but must be a whole number from 0 to"},
           {"[1,256,", "[1,2.5,", "a threshold is 2.5"},
           {"[1,256,", "[1,", "a list of 4 values"},
           {"953", "1e9", "a leaf is"},
           {"953", "null", "a leaf is null"},
           {"953", chain, "a tree must be at most 12 deep"},
           {"[0.25,0.75]", "[0.25,0.75],[0.5,0.7]", "next confidence"},
           {"\"least_sizes\":[", "\"least_sizes\":[1,", "a list of 5 values"},
           {"}", std::string(9 << 20, ' ') + "}", "limit of 8"}}) {
    const std::string text = small_model({.from = from, .to = to});
    EXPECT_THAT(error_of([&] { plan::parse_model(text); }), HasSubstr(complaint));
  }
  EXPECT_THAT(error_of([] { plan::parse_model("[1]"); }), HasSubstr("not a model"));
}

TEST(Training, UsesOnlyCurrentTimesOfCandidatesAndTakesTheirMedian) {
  const Subject subject = subject_of({.m = 300, .n = 200, .k = 100});
  const Sample planned = train::sample_of(subject, h100());
  const auto timed = [&](const plan::Plan& plan, double seconds) {
    return store::Measurement{.run = store::run_of(plan, subject, h100()), .seconds = seconds};
  };
  const plan::Plan &first = planned.candidates[0].plan, &second = planned.candidates[1].plan;
  const plan::Plan tuned = plan::plan_with(kernels::parse_kernel("tiled:band=3", Type::f32, h100()),
                                           planned.problem, h100(), 0);
  std::vector measurements{timed(first, 9),  timed(first, 1),  timed(first, 2),
                           timed(second, 4), timed(tuned, 1),  timed(second, 1),
                           timed(second, 1), timed(second, 1), timed(second, 1)};
  measurements[5].outcome = store::Outcome::wrong;
  measurements[6].run.fingerprint = "00000000";
  measurements[7].run.plan = "{}";
  measurements[8].run.device.name = "another card";

  const auto [samples, census] = train::samples_of(measurements);
  ASSERT_EQ(samples.size(), 1U);
  EXPECT_EQ(samples[0].seconds[0], 2);
  EXPECT_EQ(samples[0].seconds[1], 4);
  EXPECT_EQ(samples[0].seconds[2], std::nullopt);
  EXPECT_THAT(census, testing::FieldsAre(4, 1, 2, 1, 1));
}

TEST(Training, PickThatWasNotMeasuredIsCountedAndIsNotGood) {
  Sample sample = train::sample_of(subject_of({.m = 300, .n = 200, .k = 100}), h100());
  sample.seconds[1] = 0.98;
  sample.seconds[2] = 1;
  const plan::Selection selection{.fastest = 2, .confidence = 0.85, .defers = false};
  const train::Quality quality = train::quality_of({&sample, 1}, {&selection, 1});
  EXPECT_THAT(quality.analytic, testing::FieldsAre(0.98, 0.98, 0, 1, testing::_));
  EXPECT_THAT(quality.selector, testing::FieldsAre(0.98, 0.98, 1, 0, testing::_));
  EXPECT_THAT(quality.calibration, testing::ElementsAre(testing::FieldsAre(0.9, 1, 0.85, 1)));
}

TEST(Training, SubjectsOfOneShapeShareAFold) {
  std::vector<Sample> samples;
  for (const Type type : core::real_types) {
    for (Index m = 1; m <= 10; ++m) {
      samples.push_back(train::sample_of(subject_of({.m = m, .n = 9, .k = 9}, type), h100()));
    }
  }
  const std::vector<std::size_t> folds = train::folds_of(samples, 1);
  std::map<std::size_t, int> sizes;
  for (std::size_t i = 0; i < folds.size(); ++i) {
    EXPECT_EQ(folds[i], folds[i % 10]);
    ++sizes[folds[i]];
  }
  EXPECT_THAT(sizes, AllOf(testing::SizeIs(train::fold_count),
                           testing::Each(testing::Pair(testing::_, 8))));
  EXPECT_NE(folds, train::folds_of(samples, 2));
}

TEST(Training, RepeatsFromAFewShapesAndRefusesFewer) {
  const std::vector<Sample> samples = simulated(train::least_shapes, 4, slow_cuts);
  EXPECT_EQ(train::fit(samples, 7).model, train::fit(samples, 7).model);
  EXPECT_THAT(error_of([&] { train::fit(std::span(samples).subspan(1), 7); }),
              HasSubstr("needs at least 6 shapes"));
}

} // namespace
} // namespace gemmsmith::test
