#include "bench/worker.hpp"

#include "api/handles.hpp"
#include "bench/measure.hpp"
#include "bench/own_library.hpp"
#include "plan/shortcut.hpp"
#include "tune/self_check.hpp"
#include "tune/worker_process.hpp"
#include "tune/worker_protocol.hpp"

namespace gemmsmith::bench {
namespace {

using store::Outcome;
using tune::Finding;
using tune::Request;

/// Shorter turns are over before a GPU has changed its clock for them.
constexpr double seconds_to_move_a_clock = 0.01;

/// For a shortcut, a tolerance that it meets with room to spare.
Accuracy accuracy_for(core::Subject subject) {
  const auto precision = std::exchange(subject.shortcut, std::nullopt);
  for (const plan::Shortcut& shortcut : plan::conceivable_shortcuts(core::problem_of(subject))) {
    if (shortcut.precision == precision) return 2 * plan::tolerance_margin * shortcut.typical_error;
  }
  return subject.accuracy;
}

/// One subject's operands on the device.
class Rig {
 public:
  Rig(const core::Subject& subject, const Context& context)
      : subject_(subject),
        usage_{.accuracy = accuracy_for(subject),
               .method = {.algorithm = Algorithm::classical},
               .variant = {.epilogue = subject.epilogue, .weights = subject.weights}},
        fixture_(tune::case_of(subject)), contender_(fixture_.rotation(), context, usage_) {}

  [[nodiscard]] const core::Subject& subject() const { return subject_; }

  void use(const plan::Plan& plan) {
    contender_.replay([&](const core::Problem& problem, Index /*scratch_budget*/) {
      const auto shortcut = subject_.shortcut;
      return Replay{.problem = shortcut ? core::with_shortcut(problem, *shortcut) : problem,
                    .plan = plan};
    });
  }

  Finding verify(const plan::Plan& plan) {
    use(plan);
    const tune::Verdict verdict = contender_.run_and_judge(usage_.accuracy);
    if (contender_.plan() != plan::summary(plan)) {
      return {.outcome = Outcome::refused, .note = contender_.plan() + " ran in its place"};
    }
    if (verdict.correct) return {};
    return {.outcome = Outcome::wrong, .note = fmt::format("its error is {:.1e}", verdict.error)};
  }

  /// For the plan in use.
  tune::Contestant contestant(double sample_seconds) {
    const tune::Batch batch = [this](int calls) { contender_.run(calls); };
    return {.batch = batch, .calls = tune::calls_per_sample(batch, sample_seconds)};
  }

 private:
  core::Subject subject_;
  Usage usage_;
  Fixture fixture_;
  OwnContender contender_;
};

class Worker {
 public:
  explicit Worker(const std::string& device) : context_(device, {.reproducible = true}) {}

  tune::Answer answer(const Request& request) {
    std::vector<plan::Plan> plans;
    for (const std::string& text : request.plans) {
      auto plan = store::read_plan(text, request.subject, engine().device());
      if (!plan) core::refuse("the plan is not valid on {}", engine().device().name);
      plans.push_back(std::move(*plan));
    }
    switch (request.task) {
      case Request::Task::load: rig_for(request.subject); break;
      case Request::Task::compile: compile(request.subject, plans.at(0)); break;
      case Request::Task::measure: return {.finding = measure(request, plans.at(0))};
      case Request::Task::check: return {.finding = check(request, plans.at(0))};
      case Request::Task::race: return race(request, plans);
    }
    return {};
  }

 private:
  execute::Engine& engine() { return context_.raw()->engine; }

  Rig& rig_for(const core::Subject& subject) {
    if (!rig_ || rig_->subject() != subject) return rig_.emplace(subject, context_);
    return *rig_;
  }

  void compile(const core::Subject& subject, const plan::Plan& plan) {
    const core::Problem problem = core::problem_of(subject);
    engine().replay(problem, plan);
    // NVIDIA's binaries are text that the driver compiles again when it first loads them, and then
    // keeps in a cache of its own. That too should happen here, where many work at once.
    if (!core::accepts_ptx(engine().device())) return;
    execute::Executor(engine().queue(), runtime::DiskCache::from_environment(), 0)
        .prepare(plan, problem);
  }

  Finding measure(const Request& request, const plan::Plan& plan) {
    Rig& rig = rig_for(request.subject);
    if (Finding fault = rig.verify(plan); !is_sound(fault)) return fault;
    const tune::Effort& effort = request.effort;
    const tune::Contestant alone = rig.contestant(effort.sample_seconds);
    std::vector<double> samples;
    do {
      samples.push_back(tune::seconds_taken([&] { alone.batch(alone.calls); }) / alone.calls);
    } while (std::ssize(samples) < effort.samples && samples.front() < effort.hopeless_seconds);
    return {.seconds = tune::summarise(samples).seconds};
  }

  Finding check(const Request& request, const plan::Plan& plan) {
    const tune::Check check =
        tune::awkward_checks(plan.steps.front().kernel, request.subject).at(request.check);
    const auto fault = tune::run_check(check, context_.raw()->team);
    if (!fault) return {};
    return {.outcome = Outcome::wrong, .note = fmt::format("{}: {}", describe(check), *fault)};
  }

  tune::Answer race(const Request& request, std::span<const plan::Plan> plans) {
    Rig& rig = rig_for(request.subject);
    std::vector<tune::Contestant> contestants;
    for (const plan::Plan& plan : plans) {
      if (const Finding fault = rig.verify(plan); !is_sound(fault)) return {.finding = fault};
      contestants.push_back(rig.contestant(request.effort.sample_seconds));
      contestants.back().take_turn = [&rig, &plan, warm = contestants.back()] {
        rig.use(plan);
        // A kernel's first launch costs the host more, which a brief sample would show.
        if (warm.calls > 1) warm.batch(1);
      };
    }
    const double seconds = request.effort.sample_seconds;
    const bool moves_clock = !engine().device().is_cpu && seconds >= seconds_to_move_a_clock;
    return {.rounds = tune::rounds_of(contestants, {.samples = request.effort.samples,
                                                    .sample_seconds = seconds,
                                                    .lead_in = moves_clock ? 1 : 0})};
  }

  Context context_;
  std::optional<Rig> rig_;
};

} // namespace

void serve_tuner(const std::string& device) {
  std::optional<Worker> worker;
  tune::answer_parent([&](const std::string& line) {
    try {
      Worker& ready = worker ? *worker : worker.emplace(device);
      return line_of(ready.answer(tune::read_request(line)));
    } catch (const Error& error) {
      const Finding refusal{.outcome = Outcome::refused, .note = error.what()};
      return line_of(tune::Answer{.finding = refusal});
    }
  });
}

} // namespace gemmsmith::bench
