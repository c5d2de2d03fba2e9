// The tuner's reasoning, and the choice that follows from it, on devices that are simulated.
#include "tune/tuner.hpp"

#include "plan/budget.hpp"
#include "store/knowledge.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"
#include "tune/interrupt.hpp"
#include "tune/plan_space.hpp"
#include "tune/shapes.hpp"
#include "tune/survey.hpp"

#include <set>

namespace gemmsmith::test {
namespace {

using core::Subject;
using store::Outcome;
using tune::Finding;
using tune::Specimen;
using Basis = plan::Choice::Basis;

const kernels::Kernel& leader(const plan::Plan& plan) { return plan.steps.front().kernel; }

/// Zero if its family has no such parameter.
int value_of(const plan::Plan& plan, std::string_view name) {
  const auto& [family, config] = leader(plan);
  const auto parameters = family->parameters();
  const auto found = std::ranges::find(parameters, name, &kernels::Parameter::name);
  return found == parameters.end() ? 0
                                   : config[static_cast<std::size_t>(found - parameters.begin())];
}

/// Plans take their estimates, but a third less with a band that no default has.
struct SimulatedDevice final : tune::Laboratory {
  static bool is_special(const plan::Plan& plan) { return value_of(plan, "band") > 8; }

  [[nodiscard]] double seconds_of(const Specimen& specimen) const {
    const double estimate =
        plan::predicted_seconds(specimen.plan, core::problem_of(specimen.subject), traits);
    return is_special(specimen.plan) ? estimate / 1.5 : estimate;
  }

  [[nodiscard]] int width() const override { return 8; }

  std::vector<Finding> compile(std::span<const Specimen> specimens) override {
    return std::vector<Finding>(specimens.size());
  }

  Finding measure(const Specimen& specimen, const tune::Effort& /*effort*/) override {
    if (std::cmp_equal(measured.size(), interrupt_at)) throw tune::Interrupted();
    measured.push_back(core::to_string(specimen.subject) + store::plan_text(specimen.plan));
    if (const Outcome outcome = outcome_of(specimen.plan); outcome != Outcome::timed) {
      return {.outcome = outcome};
    }
    return {.seconds = seconds_of(specimen)};
  }

  Finding check_elsewhere(const Specimen& specimen) override {
    return {.outcome = is_wrong_elsewhere(specimen.plan) ? Outcome::wrong : Outcome::timed};
  }

  std::vector<std::vector<double>> race(const Subject& subject, std::span<const plan::Plan> plans,
                                        const tune::Effort& effort) override {
    std::vector<std::vector<double>> times;
    for (const plan::Plan& plan : plans) {
      if (outcome_of(plan) != Outcome::timed) throw Error(Status::device_error, "one failed");
      const double seconds = seconds_of({.subject = subject, .plan = plan});
      times.emplace_back(effort.samples, was_luck && is_special(plan) ? 1.6 * seconds : seconds);
    }
    return times;
  }

  core::DeviceTraits traits = rx580();
  std::vector<std::string> measured;
  int interrupt_at = -1;
  bool was_luck = false;
  std::function<Outcome(const plan::Plan&)> outcome_of = [](const auto&) { return Outcome::timed; };
  std::function<bool(const plan::Plan&)> is_wrong_elsewhere = [](const auto&) { return false; };
};

class Tuner : public testing::Test {
 protected:
  static constexpr int evaluations = 32;
  static constexpr Subject cube{.shape = {.m = 1536, .n = 1536, .k = 1536}};

  /// As a process of its own would. Random search is quick even without optimisation.
  tune::Tuning run(bool is_fresh = false) {
    store::Store store(folder.path());
    tune::Ledger ledger(device.traits, device, store, is_fresh);
    const search::Options search{.strategy = "random", .evaluations = evaluations};
    return tune::tune(cube, {.search = search, .time = time, .name = "the test's"},
                      store::knowledge_for(device.traits, folder.path()), ledger, [](auto&) {});
  }

  plan::Choice choice_for(const core::Problem& problem,
                          std::vector<kernels::Kernel> excluded = {}) {
    knowledge = store::knowledge_for(device.traits, folder.path());
    const plan::Constraints constraints{.scratch_budget = plan::budget_for(device.traits).scratch,
                                        .excluded = std::move(excluded)};
    return plan::choose(problem, device.traits, constraints, knowledge).value_or(plan::Choice{});
  }

  plan::Choice choice_for(const Subject& subject) { return choice_for(core::problem_of(subject)); }

  TemporaryFolder folder;
  SimulatedDevice device;
  plan::Knowledge knowledge;
  std::optional<std::chrono::duration<double>> time;
};

TEST_F(Tuner, NextChoiceIsTheWinner) {
  EXPECT_EQ(choice_for(cube).basis, Basis::estimate);
  const tune::Tuning tuning = run();
  EXPECT_TRUE(tuning.is_replaced);
  EXPECT_TRUE(SimulatedDevice::is_special(tuning.standings.winner));
  EXPECT_GT(tuning.standings.untuned_seconds, 1.1 * tuning.standings.seconds);

  const plan::Choice choice = choice_for(cube);
  EXPECT_EQ(choice.basis, Basis::measurement);
  EXPECT_EQ(choice.plan, tuning.standings.winner);
  EXPECT_FALSE(choice.needs_proof);
}

TEST_F(Tuner, WinnerServesLikeProblemsAndNoOthers) {
  const kernels::Kernel winner = leader(run().standings.winner);
  core::Problem adding = core::problem_of(cube);
  adding.reads_c = true;
  adding.accuracy = Accuracy::strict;
  EXPECT_EQ(leader(choice_for(adding).plan), winner);
  const plan::Choice near = choice_for(Subject{.shape = {.m = 1536, .n = 1536, .k = 2048}});
  EXPECT_EQ(near.basis, Basis::neighbour);
  EXPECT_EQ(leader(near.plan), winner);

  for (const Subject& unlike :
       {Subject{.shape = {.m = 128, .n = 128, .k = 128}},
        Subject{.shape = {.m = 1535, .n = 1535, .k = 1535}},
        Subject{.shape = cube.shape, .trans_b = true},
        Subject{.types = core::types_for(Type::f64), .shape = cube.shape}}) {
    EXPECT_EQ(choice_for(unlike).basis, Basis::estimate) << core::to_string(unlike);
  }
  EXPECT_EQ(choice_for(core::problem_of(cube), {winner}).basis, Basis::estimate);
}

TEST_F(Tuner, WinnerIsAHintAfterAChangeOfDriver) {
  const plan::Plan winner = run().standings.winner;
  device.traits.driver += ".1";
  const plan::Choice hinted = choice_for(cube);
  EXPECT_EQ(hinted.plan, winner);
  EXPECT_TRUE(hinted.needs_proof);

  device.measured.clear();
  const tune::Tuning again = run();
  EXPECT_EQ(again.progress.recalled, 0);
  EXPECT_THAT(device.measured.front(), HasSubstr(kernels::to_string(leader(winner))));
  EXPECT_FALSE(choice_for(cube).needs_proof);

  device.traits = rx6800();
  EXPECT_EQ(choice_for(cube).basis, Basis::estimate);
}

TEST_F(Tuner, ShippedWinnerServesItsArchitectureOnceProbed) {
  device.traits = h100();
  const plan::Choice choice =
      choice_for(Subject{.accuracy = Accuracy::strict, .shape = {.m = 999, .n = 2999, .k = 2001}});
  ASSERT_EQ(choice.basis, Basis::neighbour);
  EXPECT_EQ(choice.precedent->origin, plan::Precedent::Origin::shipped);
  EXPECT_TRUE(choice.needs_proof);
  EXPECT_EQ(choice_for(cube).basis, Basis::model);
}

TEST_F(Tuner, InterruptedRunGoesOnAsIfItHadNotBeen) {
  device.interrupt_at = 13;
  EXPECT_THROW(run(), tune::Interrupted);
  EXPECT_EQ(choice_for(cube).basis, Basis::estimate);
  device.interrupt_at = -1;
  EXPECT_EQ(run().progress.recalled, 13);
  const std::vector<std::string> in_two_runs = std::exchange(device.measured, {});

  const tune::Tuning finished = run();
  EXPECT_TRUE(finished.was_done);
  EXPECT_EQ(finished.result.history.size(), evaluations);
  EXPECT_THAT(device.measured, testing::IsEmpty());

  run(/*is_fresh=*/true);
  EXPECT_EQ(device.measured, in_two_runs);
}

TEST_F(Tuner, SearchEndsWithItsTimeButTheFinalsAreHeld) {
  time = std::chrono::seconds{0};
  const tune::Tuning tuning = run();
  EXPECT_EQ(tuning.progress.evaluations, 1);
  EXPECT_EQ(choice_for(cube).basis, Basis::measurement);
}

TEST_F(Tuner, FastTimingThatDoesNotRepeatReplacesNothing) {
  device.was_luck = true;
  const tune::Tuning tuning = run();
  EXPECT_LT(tuning.progress.best_seconds, 0.9 * tuning.standings.seconds);
  EXPECT_FALSE(tuning.is_replaced);
  EXPECT_EQ(choice_for(cube).plan, tuning.untuned);
}

TEST_F(Tuner, WinnerThatIsWrongOnAwkwardShapesIsRecordedAndPassedOver) {
  device.is_wrong_elsewhere = SimulatedDevice::is_special;
  EXPECT_FALSE(SimulatedDevice::is_special(run().standings.winner));
  EXPECT_THAT(store::Store(folder.path()).measurements(),
              testing::Contains(testing::Field(&store::Measurement::outcome, Outcome::wrong)));
}

TEST_F(Tuner, UntunedPlanThatFailsGivesWayToAnyThatWorks) {
  const plan::Plan untuned = choice_for(cube).plan;
  device.outcome_of = [&](const plan::Plan& plan) {
    return plan == untuned || SimulatedDevice::is_special(plan) ? Outcome::crashed : Outcome::timed;
  };
  const tune::Tuning tuning = run();
  EXPECT_EQ(tuning.progress.evaluations, evaluations);
  EXPECT_GT(tuning.progress.failed, 1);
  EXPECT_FALSE(tuning.standings.untuned_seconds);
  EXPECT_EQ(device.outcome_of(choice_for(cube).plan), Outcome::timed);
}

TEST_F(Tuner, NothingIsStoredIfEveryPlanFails) {
  device.outcome_of = [](const plan::Plan&) { return Outcome::hung; };
  EXPECT_THAT(error_of([this] { run(); }, Status::device_error), HasSubstr("every plan"));
  EXPECT_THAT(store::Store(folder.path()).winners(), testing::IsEmpty());
}

TEST_F(Tuner, SurveyThatWasStoppedMeasuresNothingTwice) {
  const std::array kinds{Subject{}};
  const auto subjects = tune::random_subjects(kinds, 6, 1, device.traits);
  store::Store store(folder.path());
  int recalled = 0;
  for (const int last : {2, 6}) {
    tune::Ledger ledger(device.traits, device, store, false);
    tune::survey(subjects, ledger, [&](int done, int known) {
      recalled = known;
      return done < last;
    });
  }
  EXPECT_EQ(recalled, 2);
  std::set<std::string> distinct;
  for (const store::Measurement& measurement : store.measurements()) {
    EXPECT_TRUE(distinct.insert(to_string(measurement.run.subject) + measurement.run.plan).second);
  }
  EXPECT_GE(distinct.size(), 2 * subjects.size());
}

TEST_F(Tuner, MeasurementOfOtherKernelsIsNeverRecalled) {
  const Specimen specimen{.subject = cube, .plan = choice_for(cube).plan};
  store::Store store(folder.path());
  store::Run run = store::run_of(specimen.plan, cube, device.traits);
  run.fingerprint = "00000000";
  store.add(store::Measurement{.run = run, .seconds = 1});

  tune::Ledger ledger(device.traits, device, store, /*is_fresh=*/false);
  for (int time_asked = 0; time_asked < 2; ++time_asked) {
    EXPECT_FALSE(ledger.recall(specimen).has_value());
  }
  for (int time_asked = 0; time_asked < 2; ++time_asked) ledger.evaluate(specimen, {});
  EXPECT_EQ(device.measured.size(), 1U);
}

TEST_F(Tuner, BriefPlansAreTimedInTurnsUnlessOneFails) {
  const std::array brief{Subject{.shape = {.m = 64, .n = 64, .k = 64}}};
  store::Store store(folder.path());
  const auto survey = [&] {
    tune::Ledger ledger(device.traits, device, store, /*is_fresh=*/true);
    tune::survey(brief, ledger, [](int, int) { return true; });
  };
  survey();
  const std::size_t count = store.measurements().size();
  EXPECT_GT(count, 1);
  EXPECT_THAT(device.measured, testing::IsEmpty());

  const plan::Plan first = choice_for(brief[0]).plan;
  device.outcome_of = [&](const auto& plan) {
    return plan == first ? Outcome::hung : Outcome::timed;
  };
  survey();
  EXPECT_EQ(device.measured.size(), count);
  EXPECT_EQ(std::ranges::count(store.measurements(), Outcome::hung, &store::Measurement::outcome),
            1);
}

TEST(Finals, WinNeedsNearlyEveryRoundAndAGainThatMatters) {
  const std::vector holder(11, 1.0);
  std::vector challenger(11, 0.9);
  challenger[3] = 5;
  EXPECT_TRUE(tune::wins_beyond_noise(challenger, holder));
  challenger[7] = 1;
  EXPECT_FALSE(tune::wins_beyond_noise(challenger, holder));
  EXPECT_FALSE(tune::wins_beyond_noise(std::vector(11, 0.995), holder));
}

TEST(PlanSpace, HasSeveralFamiliesAndOnlyPlansThatTheDeviceCanHold) {
  const core::DeviceTraits device = rx580();
  const Subject thin{.shape = {.m = 12, .n = 3000, .k = 2048}};
  const core::Problem problem = core::problem_of(thin);
  tune::PlanSpace space(problem, device, {.scratch_budget = plan::budget_for(device).scratch}, {},
                        1);
  EXPECT_GT(space.dropped(), 0);

  search::Search draws(space.space(), {.strategy = "random"});
  std::set<std::string_view> families;
  for (const search::Point& point : draws.ask(100)) {
    const plan::Plan& plan = space.at(point).plan;
    const auto& [family, config] = leader(plan);
    families.insert(family->name());
    EXPECT_EQ(store::read_plan(store::plan_text(plan), thin, device), plan);
    const kernels::Footprint footprint = family->footprint(config, problem, device);
    EXPECT_EQ(footprint.threads % 64, 0);
    EXPECT_LE(footprint.item_bytes, 4 * 128);
  }
  EXPECT_THAT(families, testing::IsSupersetOf({"skinny", "tiled"}));
}

TEST(Shapes, SpreadIsQuickOnEveryDevice) {
  for (const core::DeviceTraits& device : {h100(), tiny_gpu(), cpu_with_vectors_of(8)}) {
    const std::vector<Subject> spread = tune::spread({}, device);
    EXPECT_EQ(spread.size(), 10);
    for (const Subject& subject : spread) {
      const auto found = plan::candidates(core::problem_of(subject), device,
                                          {.scratch_budget = plan::budget_for(device).scratch});
      EXPECT_LT(found.at(0).seconds, 0.03) << device.name << ' ' << core::to_string(subject);
    }
  }
}

} // namespace
} // namespace gemmsmith::test
