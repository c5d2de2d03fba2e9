#include "core/text.hpp"
#include "support/traits.hpp"
#include "support/trial.hpp"

#include <random>

namespace gemmsmith::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool flip() { return between(0, 1) == 1; }

  template <class Value>
  Value one_of(const std::vector<Value>& values) {
    return values[static_cast<std::size_t>(between(0, std::ssize(values) - 1))];
  }
  Index one_of(std::initializer_list<Index> values) { return one_of(std::vector(values)); }

 private:
  std::mt19937_64 random_;
};

unsigned config_count() {
  const auto setting = core::environment("GEMMSMITH_TEST_CONFIGS").value_or("14");
  return static_cast<unsigned>(std::stoul(setting));
}

Placement random_placement(Dice& dice) {
  const Index alignment = dice.one_of({4, 4, 4, 2, 1});
  return {.by_columns = dice.flip(),
          .offset = alignment * dice.between(0, 3),
          .line_multiple = 4,
          .gap = alignment * dice.between(0, 2),
          .step = dice.one_of({1, 1, 1, 1, 1, 1, 2, -1}),
          .trailing = dice.between(0, 1) * 64};
}

std::string random_tiled(Dice& dice) {
  const Index vector = dice.one_of({1, 2, 4});
  std::string text = fmt::format("tiled:vector_width={}", vector);
  for (const char axis : {'m', 'n'}) {
    const Index thread = vector * dice.between(1, vector == 4 ? 2 : 3);
    const Index wave = thread * dice.one_of({1, 2, 4});
    text += fmt::format(",thread_{0}={1},wave_{0}={2},tile_{0}={3}", axis, thread, wave,
                        wave * dice.between(1, 2));
  }
  const Index depth = dice.one_of({4, 8, 12, 16});
  return text + fmt::format(",tile_k={},load_width={},unroll={},stages={},prefetch={},overlap={},"
                            "read_ahead={},padding={},band={}",
                            depth, dice.one_of({1, 2, 4, 4}), dice.one_of({1, 2, 4, depth}),
                            dice.between(1, 2), dice.between(0, 2), dice.one_of({0, 1, 0, 3}),
                            dice.between(0, 1), dice.between(0, 2), dice.between(1, 3));
}

std::string random_cpu(Dice& dice) {
  return fmt::format(
      "cpu:tile_m={},tile_vectors={},vector_width={},prepack={},dynamic={},depth={},block_m={},"
      "block_n={}",
      dice.between(1, 7), dice.between(1, 3), dice.one_of({1, 2, 4, 8, 16}), dice.between(0, 1),
      dice.between(0, 1), dice.between(1, 20), dice.between(1, 30), dice.between(1, 60));
}

std::string random_plain(Dice& dice) {
  return fmt::format("plain:group_size={}", dice.between(1, 70));
}

/// Shapes from part of a tile to a few. The layouts stay, and m and n keep their remainders by 4,
/// so that one program serves nearly all of them.
void try_shapes(Trial trial, const kernels::Kernel& kernel, Dice& dice, int count) {
  SCOPED_TRACE(kernels::to_string(kernel));
  const Shape tile = kernel.family->granule(kernel.config);
  const Shape remainder{.m = dice.between(2, 5), .n = dice.between(2, 5)};
  const bool is_split =
      !trial.shortcut && kernel.family->leaves_marks(core::dense_problem(trial.type, tile));
  const Index least_k = is_split ? 128 : 0;
  for (int i = 0; i < count; ++i) {
    trial.shape = {.m = remainder.m + 4 * dice.between(0, tile.m / 2 + 1),
                   .n = remainder.n + 4 * dice.between(0, tile.n / 2 + 1),
                   .k = least_k + dice.between(2, 4 * tile.k + 9)};
    trial.exact = i % 3 != 2;
    trial.seed = static_cast<unsigned>(i);
    // Cutting k needs the form that reads C, which is another program unless beta has it already.
    // A carry would make for two more.
    const bool cuts_k = trial.beta != 0.0 && core::size_of(trial.type) > 2;
    const Shape panel{.m = tile.m * (tile.m < 4 ? 8 : 1),
                      .n = tile.n * 2,
                      .k = cuts_k ? core::round_up(2 * tile.k, 4) : trial.shape.k};
    trial.plan = using_kernel(kernel, i == 1 ? std::optional{panel} : std::nullopt);
    ASSERT_TRUE(passes(trial));
  }
}

Trial random_trial(Dice& dice) {
  Trial trial{.type = dice.one_of(supported_types()),
              .shape = {.m = 8, .n = 8, .k = 8},
              .a = random_placement(dice),
              .b = random_placement(dice),
              .out = random_placement(dice),
              .alpha = dice.one_of<double>({1, -2, 0.5}),
              .beta = dice.one_of<double>({0, 0, 1, -3})};
  if (dice.between(0, 3) == 0) trial.c_input = random_placement(dice);
  return trial;
}

/// Types take turns, so that few configs cover them all: 16 bits to each output, and f64 in f32.
void vary_types(Trial& trial, unsigned turn) {
  if (turn % 5 == 4 && tested_device().has_f64) {
    trial.type = Type::f64;
    trial.shortcut = Precision::f32;
    return;
  }
  trial.type = turn % 2 == 0 ? Type::f16 : Type::bf16;
  if (turn % 3 == 2) trial.output_type = Type::f32;
  trial.c_input_type = turn % 4 < 2 ? Type::f32 : trial.type;
}

/// `count` configs in f32 and f64, and half as many in mixed types.
void try_random_configs(std::string (*random_config)(Dice&), unsigned count) {
  for (unsigned seed = 0; seed < count + count / 2 + 1; ++seed) {
    Dice dice(seed);
    Trial trial = random_trial(dice);
    if (seed >= count) vary_types(trial, seed - count);
    // With single loads in either order; wider ones give way to those where they must.
    const auto runs_in_any_order = [&](const kernels::Kernel& kernel) {
      return std::ranges::none_of(std::array{false, true}, [&](bool turned) {
        const Shape odd{.m = 7, .n = 7, .k = 7};
        const auto problem = core::dense_problem(trial.type, odd, turned, turned);
        return kernels::objection(kernel, problem, tested_device()).has_value();
      });
    };
    kernels::Kernel kernel;
    do {
      kernel = kernel_named(random_config(dice), trial.type);
    } while (!runs_in_any_order(kernel));
    try_shapes(trial, kernel, dice, 6);
  }
}

TEST(Families, TiledIsRightInRandomConfigs) { try_random_configs(random_tiled, config_count()); }

TEST(Families, CpuIsRightInRandomConfigs) {
  try_random_configs(random_cpu, config_count() / 2 + 1);
}

TEST(Families, PlainIsRightInRandomConfigs) {
  try_random_configs(random_plain, config_count() / 4 + 1);
}

std::string random_mma(Dice& dice, bool emulated) {
  // Emulation is slow to compile, so its tiles stay small.
  const Index wave_m = emulated ? dice.one_of({16, 32}) : dice.one_of({16, 32, 64});
  const Index wave_n = emulated ? 32 : dice.one_of({32, 64});
  return fmt::format("mma:wave_m={},wave_n={},tile_m={},tile_n={},tile_k={},stages={},"
                     "read_ahead={},band={},instruction_m={},emulated={:d}",
                     wave_m, wave_n, wave_m * dice.between(1, 2), wave_n * dice.between(1, 2),
                     dice.one_of({8, 16, 32, 64}), dice.between(2, 4), dice.between(0, 1),
                     dice.between(1, 3), dice.one_of({8, 16}), emulated);
}

std::string random_wgmma(Dice& dice) {
  return fmt::format("wgmma:tile_m={},tile_n={},stages={},band={}", dice.one_of({64, 128}),
                     dice.one_of({64, 128, 256}), dice.between(2, 5), dice.between(1, 3));
}

struct Form {
  Type type;
  std::optional<Precision> shortcut{};
  std::optional<Type> output_type{};
};

/// The first eight are those of 16-bit slots.
constexpr std::array<Form, 10> matrix_forms{{{.type = Type::f32},
                                             {.type = Type::f16},
                                             {.type = Type::f32, .shortcut = Precision::f16},
                                             {.type = Type::bf16, .output_type = Type::f32},
                                             {.type = Type::f64, .shortcut = Precision::split_f16},
                                             {.type = Type::bf16},
                                             {.type = Type::f16, .output_type = Type::f32},
                                             {.type = Type::f64, .shortcut = Precision::f16},
                                             {.type = Type::f64},
                                             {.type = Type::f32, .shortcut = Precision::tf32}}};

/// The forms take turns, in steps of three so that a few configs reach both ends of the list.
void try_matrix_configs(const std::function<std::string(Dice&)>& random_config,
                        std::span<const Form> forms, unsigned count) {
  for (unsigned seed = 0; seed < count; ++seed) {
    const Form& form = forms[std::size_t{seed} * 3 % forms.size()];
    if (!core::supports(tested_device(), form.type)) continue;
    Dice dice(seed);
    Trial trial = random_trial(dice);
    trial.type = form.type;
    trial.shortcut = form.shortcut;
    trial.output_type = form.output_type;
    for (Placement* placement : {&trial.a, &trial.b, &trial.out}) {
      if (dice.flip()) *placement = {.by_columns = placement->by_columns, .line_multiple = 8};
    }
    const auto runs_in_any_order = [&](const kernels::Kernel& kernel) {
      return std::ranges::none_of(std::array{0, 1, 2, 3}, [&](int way) {
        const Index size = way < 2 ? 128 : 129;
        auto problem = core::dense_problem(trial.type, {.m = size, .n = size, .k = size},
                                           way % 2 == 1, way % 2 == 0);
        if (form.shortcut) problem = core::with_shortcut(problem, *form.shortcut);
        return kernels::objection(kernel, problem, tested_device()).has_value();
      });
    };
    kernels::Kernel kernel;
    do {
      kernel = kernel_named(random_config(dice), trial.type);
    } while (!runs_in_any_order(kernel));
    try_shapes(trial, kernel, dice, 4);
  }
}

bool has(core::Feature feature) { return tested_device().features.contains(feature); }

TEST(Families, EmulatedMmaIsRightInSeededConfigs) {
  try_matrix_configs([](Dice& dice) { return random_mma(dice, true); }, matrix_forms,
                     config_count() / 2);
}

TEST(Families, MmaIsRightInRandomConfigs) {
  if (!has(core::Feature::mma)) GTEST_SKIP() << "it needs an NVIDIA GPU from Ampere on";
  try_matrix_configs([](Dice& dice) { return random_mma(dice, false); }, matrix_forms,
                     2 * config_count());
}

TEST(Families, WgmmaIsRightInRandomConfigs) {
  if (!has(core::Feature::wgmma)) GTEST_SKIP() << "it needs a Hopper GPU";
  try_matrix_configs(random_wgmma, std::span{matrix_forms}.first(8), 2 * config_count());
}

// More tiles than work-groups, in rows that the copy engine can store and in rows that it cannot.
TEST(Families, WgmmaGroupsTakeSeveralTilesEach) {
  if (!has(core::Feature::wgmma)) GTEST_SKIP() << "it needs a Hopper GPU";
  for (const Type type : {Type::f32, Type::f16}) {
    for (const char* name : {"wgmma", "wgmma:tile_m=64,tile_n=64"}) {
      for (const Index n : {2312, 2309}) {
        EXPECT_TRUE(passes({.type = type,
                            .shape = {.m = 1930, .n = n, .k = type == Type::f32 ? 136 : 24},
                            .out = {.line_multiple = 8, .gap = 8},
                            .beta = n % 2 == 0 ? 0.0 : 2.0,
                            .plan = using_kernel(kernel_named(name, type))}));
      }
    }
  }
}

// Each buffer ends at its operand's last element, inside a vector, where Oclgrind sees any overrun.
TEST(Families, TiledVectorLoadsStayInsideTightBuffers) {
  const std::string small = "tiled:tile_m=16,tile_n=16,tile_k=8,wave_m=16,wave_n=16,thread_m=4,"
                            "thread_n=4,vector_width=4,load_width=4,unroll=4,stages=2,padding=1,";
  for (const bool turned : {false, true}) {
    const auto kernel = kernel_named(small + (turned ? "overlap=1" : "overlap=0"));
    const Placement a{.by_columns = turned, .line_multiple = 4};
    const Placement b{.by_columns = !turned, .line_multiple = 4};
    for (const Index size : {2, 3, 15, 17, 18, 33}) {
      EXPECT_TRUE(passes({.shape = {.m = size, .n = size, .k = size},
                          .a = a,
                          .b = b,
                          .out = {.line_multiple = 4},
                          .plan = using_kernel(kernel)}));
    }
  }
}

TEST(Families, EveryArchitecturesDefaultsAreRightOnThisDevice) {
  std::vector<std::pair<Type, kernels::Kernel>> tried;
  Dice dice(1);
  for (const core::DeviceTraits& other : all_described_devices()) {
    for (const Type type : supported_types()) {
      const core::Problem aligned = core::dense_problem(type, {.m = 512, .n = 512, .k = 512});
      for (const plan::Candidate& candidate :
           plan::candidates(aligned, other, {.scratch_budget = 1 << 24})) {
        const kernels::Kernel& kernel = candidate.plan.steps.front().kernel;
        if (std::ranges::count(tried, std::pair{type, kernel}) > 0) continue;
        if (kernels::objection(kernel, aligned, tested_device())) continue;
        tried.emplace_back(type, kernel);
        Trial trial = random_trial(dice);
        trial.type = type;
        try_shapes(trial, kernel, dice, 3);
      }
    }
  }
  EXPECT_GT(tried.size(), 20U);
}

TEST(Families, PeeledPlanForAnotherDeviceIsRightHere) {
  core::DeviceTraits small_radeon = rx580();
  small_radeon.compute_units = 4;
  const auto peeled = [&](const core::Problem& problem) {
    const plan::Plan plan = plan::candidates(problem, small_radeon, {}).front().plan;
    EXPECT_EQ(plan.steps.size(), 3U);
    return plan;
  };
  EXPECT_TRUE(passes({.shape = {.m = 257, .n = 259, .k = 700}, .beta = 2, .plan = peeled}));
}

} // namespace
} // namespace gemmsmith::test
