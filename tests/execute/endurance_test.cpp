// Long runs, each for GEMMSMITH_TEST_SECONDS. They print what they covered.
#include "core/stopwatch.hpp"
#include "plan/shortcut.hpp"
#include "support/random_trials.hpp"
#include "support/spy.hpp"
#include "tune/neighbours.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <thread>

namespace gemmsmith::test {
namespace {

using testing::IsEmpty;

constexpr unsigned thread_count = 8;

double test_seconds() {
  return std::stod(core::environment("GEMMSMITH_TEST_SECONDS").value_or("120"));
}

/// Each thread calls `step` with its number, again and again until the time is up.
void on_threads(unsigned count, double seconds, const std::function<void(unsigned)>& step) {
  const core::Stopwatch running;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned thread = 0; thread < count; ++thread) {
    threads.emplace_back([&, thread] {
      while (running.seconds() < seconds) EXPECT_NO_THROW(step(thread));
    });
  }
}

class Census {
 public:
  void add(std::string_view what) {
    const std::scoped_lock lock(mutex_);
    ++counts_[std::string(what)];
  }
  [[nodiscard]] const std::map<std::string, int>& counts() const { return counts_; }

 private:
  std::mutex mutex_;
  std::map<std::string, int> counts_;
};

/// Square, flat, deep or tiny.
Shape random_shape(Dice& dice) {
  const auto up_to = [&dice](Index m, Index n, Index k) {
    return Shape{.m = dice.between(1, m), .n = dice.between(1, n), .k = dice.between(1, k)};
  };
  switch (dice.between(0, 6)) {
    case 0: return up_to(16, 1500, 1000);
    case 1: return up_to(1500, 16, 1000);
    case 2: return up_to(48, 48, 6000);
    case 3: return up_to(12, 12, 12);
    default: return up_to(330, 330, 400);
  }
}

/// Any family's default, or a config one step from it.
PlanMaker random_plans(unsigned seed, Census& census) {
  return [seed, &census](const core::Problem& problem) {
    const core::DeviceTraits& device = tested_device();
    std::vector<std::vector<kernels::Kernel>> by_family;
    for (const kernels::Family* family : kernels::families()) {
      std::vector<kernels::Kernel> able;
      for (const kernels::Config& config : family->defaults(problem, device)) {
        const kernels::Kernel kernel{.family = family, .config = config};
        if (!kernels::objection(kernel, problem, device)) able.push_back(kernel);
      }
      if (!able.empty()) by_family.push_back(able);
    }
    Dice dice(seed);
    kernels::Kernel kernel = dice.one_of(dice.one_of(by_family));
    if (const auto near = tune::neighbours(kernel, problem, device); !near.empty() && dice.flip())
      kernel = dice.one_of(tune::cuts_of(dice.one_of(near), problem, device));
    census.add(kernel.family->name());
    return plan::plan_with(kernel, problem, device, Index{1} << 28);
  };
}

/// One of those that a tolerance may take on this device, if there is any.
std::optional<Precision> random_shortcut(Type type, Dice& dice) {
  const core::Problem problem = core::dense_problem(type, {.m = 512, .n = 512, .k = 512});
  std::vector<std::optional<Precision>> possible;
  for (const plan::Shortcut& shortcut : plan::conceivable_shortcuts(problem)) {
    const auto found = plan::candidates(core::with_shortcut(problem, shortcut.precision),
                                        tested_device(), plan::usual_constraints(tested_device()));
    if (!found.empty()) possible.emplace_back(shortcut.precision);
  }
  return possible.empty() ? std::nullopt : dice.one_of(possible);
}

/// All but the shape.
Trial random_kind(unsigned seed, Census& census) {
  Dice dice(seed);
  Trial trial = random_trial(dice);
  trial.accuracy = dice.flip() ? Accuracy::strict : Accuracy::full;
  trial.exact = dice.flip();
  const Index flavour = dice.between(0, 9);
  if (flavour < 3) add_features(trial, static_cast<unsigned>(dice.between(0, 6)), dice);
  if (flavour == 3) trial.type = dice.flip() ? Type::f16 : Type::bf16;
  if (flavour == 4) {
    trial.accuracy = Accuracy::full;
    trial.shortcut = random_shortcut(trial.type, dice);
  }
  if (flavour == 5) {
    // Only on integers do these keep the element bound.
    trial.exact = true;
    trial.may_give_way = true;
    trial.method.algorithm =
        dice.one_of(std::vector{Algorithm::classical, Algorithm::strassen, Algorithm::sparse});
    if (trial.method.algorithm == Algorithm::classical || dice.flip()) trial.accuracy = 1e-3;
    if (trial.method.algorithm == Algorithm::sparse) trial.density = 0.1;
  } else if (trial.shortcut || dice.between(0, 3) > 0) {
    trial.plan = random_plans(seed, census);
  } else {
    for (Placement* placement : {&trial.a, &trial.b, &trial.out}) placement->on_host = dice.flip();
  }
  return trial;
}

TEST(Endurance, RandomProblemsOfEveryFamilyTypeAndModeAreRight) {
  const TemporaryFolder cache;
  const ScopedVariable folder("GEMMSMITH_CACHE_DIR", cache.path());
  tested_device();
  const Spy spy;
  Census census;
  std::atomic<unsigned> seeds = 0;
  std::vector<Context> contexts(std::min(thread_count, std::thread::hardware_concurrency()));
  const core::Stopwatch running;
  on_threads(static_cast<unsigned>(contexts.size()), test_seconds(), [&](unsigned thread) {
    const unsigned seed = seeds++;
    // After a hang or a crash, this is all that there is to go by.
    fmt::print(stderr, "{:.0f} s, {} programs: thread {} begins kind {}\n", running.seconds(),
               spy.compilations.load(), thread, seed);
    Trial trial = random_kind(seed, census);
    Dice dice(seed);
    // Sizes keep their remainders, so that one program serves many.
    Shape least = random_shape(dice);
    // The reference is slow over these.
    if (trial.batch.count > 1 || core::is_complex(trial.type)) least.m = least.m / 4 + 1;
    for (trial.seed = 0; trial.seed < 12 && running.seconds() < test_seconds(); ++trial.seed) {
      for (const auto axis : core::axes)
        trial.shape.*axis = least.*axis + 16 * dice.between(0, least.*axis / 40);
      if (trial.shortcut) trial.shape.k += 128;
      ASSERT_TRUE(passes(trial, contexts[thread])) << "kind " << seed;
      census.add("products");
      census.add(core::name_of(trial.type));
      census.add(core::to_string(trial.accuracy));
      if (trial.shortcut) census.add(fmt::format("as {}", core::name_of(*trial.shortcut)));
      if (core::saves_work(trial.method.algorithm))
        census.add(core::name_of(trial.method.algorithm));
    }
  });
  fmt::print("{} programs; {}\n", spy.compilations.load(), census.counts());
  EXPECT_THAT(spy.warnings, IsEmpty());
  EXPECT_GT(spy.compilations, 0);
}

TEST(Endurance, EightThreadsOnOneContextKeepMemoryFlat) {
  const Placement host{.on_host = true};
  const std::vector<Trial> kinds{
      {.shape = {}, .beta = 1},
      {.shape = {}, .a = host, .b = host, .out = host, .beta = 1},
      {.type = Type::f16, .shape = {}, .a = host},
      {.accuracy = 1e-3, .method = {.algorithm = Algorithm::classical}, .shape = {}},
      {.method = {.algorithm = Algorithm::strassen}, .shape = {}},
      {.method = {.algorithm = Algorithm::sparse}, .density = 0.1, .shape = {}},
      {.shape = {}, .batch = {.kind = Batch::Kind::listed, .count = 3}}};
  // More problems than a context remembers plans for.
  constexpr Index sides = 7, problems = 7 * sides * sides * sides;
  const Context context = copying_context({.memory_limit = 256 << 20});
  const Spy spy;
  std::atomic<Index> calls = 0;
  const auto multiply = [&](unsigned /*thread*/) {
    const Index number = calls++ % problems, size = number / 7;
    Trial trial = kinds[static_cast<std::size_t>(number % 7)];
    trial.shape = {.m = 32 + 16 * (size % sides),
                   .n = 32 + 16 * (size / sides % sides),
                   .k = 32 + 16 * (size / sides / sides)};
    if (!HasFailure()) {
      EXPECT_TRUE(passes(trial, context));
    }
    if (number == 0) context.trim();
  };
  const auto heap = [&context] {
    context.trim();
    const struct mallinfo2 use = ::mallinfo2();
    return static_cast<Index>(use.uordblks + use.hblkhd);
  };

  while (calls < 2 * problems && !HasFailure()) on_threads(thread_count, 1, multiply);
  const Index before = heap(), warming = calls;
  on_threads(thread_count, test_seconds(), multiply);
  const Index growth = heap() - before;
  fmt::print("{} calls; the heap grew by {} bytes, from {}\n", calls - warming, growth, before);
  EXPECT_LT(growth, 2 << 20);
  EXPECT_EQ(context.memory_use().bytes, 0);
  EXPECT_THAT(spy.warnings, IsEmpty());
}

} // namespace
} // namespace gemmsmith::test
