#include "support/random_trials.hpp"
#include "support/traits.hpp"

namespace gemmsmith::test {
namespace {

/// Unlike a call's arguments, a braced list is evaluated in one order by every compiler. Builds
/// thus draw the same configs, and share the driver's compiled kernels.
std::string settings(std::initializer_list<std::pair<std::string_view, Index>> values) {
  std::string text;
  for (const auto& [name, value] : values) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  }
  return text;
}

std::string random_cuts(Dice& dice) {
  return "," +
         settings({{"round", dice.one_of({0, 2, 5})}, {"slices", dice.one_of({1, 1, 3, 20})}});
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
  const std::string cuts = random_cuts(dice);
  return text + cuts + "," +
         settings({{"band", dice.between(1, 3)},
                   {"padding", dice.between(0, 2)},
                   {"read_ahead", dice.between(0, 1)},
                   {"overlap", dice.one_of({0, 1, 0, 3})},
                   {"prefetch", dice.between(0, 2)},
                   {"stages", dice.between(1, 2)},
                   {"unroll", dice.one_of({1, 2, 4, depth})},
                   {"load_width", dice.one_of({1, 2, 4, 4})},
                   {"tile_k", depth}});
}

std::string random_cpu(Dice& dice) {
  return "cpu:" + settings({{"block_n", dice.between(1, 60)},
                            {"block_m", dice.between(1, 30)},
                            {"depth", dice.between(1, 20)},
                            {"dynamic", dice.between(0, 1)},
                            {"prepack", dice.between(0, 1)},
                            {"vector_width", dice.one_of({1, 2, 4, 8, 16})},
                            {"tile_vectors", dice.between(1, 3)},
                            {"tile_m", dice.between(1, 7)}});
}

std::string random_skinny(Dice& dice) {
  const std::string cuts = random_cuts(dice);
  return "skinny:" +
         settings({{"item_depth", dice.one_of({4, 8})},
                   {"item_lines", dice.one_of({1, 2, 4})},
                   {"lanes_k", dice.one_of({1, 4, 8})},
                   {"lanes_lines", dice.one_of({1, 2, 8})},
                   {"thin", dice.one_of({1, 2, 4})},
                   {"thin_is_b", dice.between(0, 1)}}) +
         cuts;
}

std::string random_direct(Dice& dice) {
  return "direct:" + settings({{"group_size", dice.between(1, 70)},
                               {"depth", dice.one_of({1, 2, 4, 4})},
                               {"thread_n", dice.one_of({1, 2, 3, 4, 4})},
                               {"thread_m", dice.between(1, 4)}});
}

std::string random_plain(Dice& dice) {
  return fmt::format("plain:group_size={}", dice.between(1, 70));
}

TEST(Families, TiledIsRightInRandomConfigs) { try_random_configs(random_tiled, config_count()); }

TEST(Families, CpuIsRightInRandomConfigs) {
  try_random_configs(random_cpu, config_count() / 2 + 1);
}

TEST(Families, SkinnyIsRightInRandomConfigs) {
  try_random_configs(random_skinny, config_count() * 2 / 3, 2);
}

TEST(Families, DirectIsRightInRandomConfigs) {
  try_random_configs(random_direct, config_count() / 2, 3);
}

TEST(Families, PlainIsRightInRandomConfigs) {
  try_random_configs(random_plain, config_count() / 4 + 1, 5);
}

std::string random_mma(Dice& dice, bool emulated) {
  // Emulation is slow to compile, so its tiles stay small.
  const Index wave_m = emulated ? dice.one_of({16, 32}) : dice.one_of({16, 32, 64});
  const Index wave_n = emulated ? 32 : dice.one_of({32, 64});
  const std::string cuts = random_cuts(dice);
  return "mma:" +
         settings({{"emulated", emulated ? 1 : 0},
                   {"instruction_m", dice.one_of({8, 16})},
                   {"band", dice.between(1, 3)},
                   {"read_ahead", dice.between(0, 1)},
                   {"stages", dice.between(2, 4)},
                   {"tile_k", dice.one_of({8, 16, 32, 64})},
                   {"tile_n", wave_n * dice.between(1, 2)},
                   {"tile_m", wave_m * dice.between(1, 2)},
                   {"wave_n", wave_n},
                   {"wave_m", wave_m}}) +
         cuts;
}

std::string random_wgmma(Dice& dice) {
  return "wgmma:" + settings({{"band", dice.between(1, 3)},
                              {"stages", dice.between(2, 5)},
                              {"tile_n", dice.one_of({64, 128, 256})},
                              {"tile_m", dice.one_of({64, 128})}});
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
void try_matrix_configs(const RandomConfig& random_config, std::span<const Form> forms,
                        unsigned count) {
  for (unsigned seed = 0; seed < count; ++seed) {
    const Form& form = forms[std::size_t{seed} * 3 % forms.size()];
    if (!core::supports(tested_device(), form.type)) continue;
    Dice dice(seed);
    Trial trial = random_trial(dice);
    trial.type = form.type;
    trial.shortcut = form.shortcut;
    trial.output_type = form.output_type;
    if (seed % 2 == 1) {
      trial.bias = Bias{.is_column = dice.flip()};
      trial.activation = dice.one_of<Activation>({Activation::relu, Activation::gelu});
    }
    if (form.type == Type::f32 && seed % 3 == 1) trial.output_type = Type::bf16;
    if (form.type == Type::f32 && form.shortcut != Precision::tf32 && dice.flip()) {
      trial.compress_b = {.bits = 8, .block = 32};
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

TEST(Families, MmaTakesComplexOperandsEitherWayRound) {
  for (kernels::Kernel kernel : matrix_kernels(Type::c128)) {
    for (const bool turned : {false, true}) {
      if (turned)
        kernel = kernel_named(kernels::to_string(kernel) + ",slices=2,round=3", Type::c128);
      EXPECT_TRUE(passes({.type = Type::c128,
                          .shape = {.m = 139, .n = 75, .k = 43},
                          .a = {.by_columns = turned},
                          .b = {.by_columns = turned},
                          .alpha = {2, -1},
                          .beta = {0, 3},
                          .conjugate_a = turned,
                          .conjugate_b = !turned,
                          .bias = Bias{.is_column = turned},
                          .plan = using_kernel(kernel)}));
    }
  }
}

TEST(Families, MmaTakesBatches) {
  for (const auto kind : {Batch::Kind::strided, Batch::Kind::listed}) {
    kernels::Kernel kernel = matrix_kernels(Type::f16).back();
    if (kind == Batch::Kind::listed) {
      kernel = kernel_named(kernels::to_string(kernel) + ",slices=2,round=5", Type::f16);
    }
    EXPECT_TRUE(passes({.type = Type::f16,
                        .shape = {.m = 41, .n = 72, .k = 136},
                        .beta = 1,
                        .batch = {.kind = kind, .count = 3, .gap = 8},
                        .plan = using_kernel(kernel)}));
  }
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

// Compilers have got some of these wrong that they got right in smaller configs.
TEST(Families, SkinnyDefaultsAreRightOnThisDevice) {
  if (tested_device().is_cpu) GTEST_SKIP() << "it needs a GPU";
  const core::DeviceTraits& device = tested_device();
  const kernels::Family& family = kernels::family_named("skinny");
  for (const Index thin : {1, 2, 3, 8, 13}) {
    for (int form = 0; form < 8; ++form) {
      const Index wide = 400 - form % 2, k = 1056 - form % 2;
      const bool thin_is_b = form / 2 % 2 == 1, turned = form >= 4;
      const Shape shape{.m = thin_is_b ? wide : thin, .n = thin_is_b ? thin : wide, .k = k};
      for (const kernels::Config& config :
           family.defaults(core::dense_problem(Type::f32, shape, turned, turned), device)) {
        EXPECT_TRUE(passes({.shape = shape,
                            .a = {.by_columns = turned},
                            .b = {.by_columns = turned},
                            .plan = using_kernel({.family = &family, .config = config})}));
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

// A vector that holds one number is aligned anywhere, which does not make its row contiguous.
TEST(Families, TiledFollowsStridedRowsInTightBuffers) {
  const std::string small = "tiled:tile_m=8,tile_n=16,tile_k=8,wave_m=8,wave_n=8,thread_m=2,"
                            "thread_n=2,load_width=4,unroll=2,stages=1,overlap=0,vector_width=";
  for (const Type type : {Type::f16, Type::c64}) {
    const auto kernel = kernel_named(small + std::to_string(core::parts_of(type)), type);
    const auto expect_right = [&](const Placement& out, const Placement& c_input,
                                  std::optional<Shape> panel = {}, const Batch& batch = {}) {
      EXPECT_TRUE(passes({.type = type,
                          .shape = {.m = 20, .n = 28, .k = 14},
                          .out = out,
                          .c_input = c_input,
                          .alpha = 0.5,
                          .beta = 1,
                          .batch = batch,
                          .plan = using_kernel(kernel, panel)}));
    };
    expect_right({.step = -1}, {.by_columns = true});
    expect_right({}, {.by_columns = true});
    expect_right({.step = 2}, {}, Shape{.m = 8, .n = 16, .k = 14});
    if (type == Type::c64) {
      expect_right({.step = 2}, {}, std::nullopt, {.kind = Batch::Kind::varied, .count = 2});
    }
  }
}

TEST(Families, EveryArchitecturesDefaultsAreRightOnThisDevice) {
  std::vector<std::pair<Type, kernels::Kernel>> tried;
  Dice dice(1);
  for (const core::DeviceTraits& other : all_described_devices()) {
    for (const Type type : supported_types()) {
      const core::Problem aligned = core::dense_problem(type, {.m = 8, .n = 512, .k = 512});
      for (const plan::Candidate& candidate :
           plan::candidates(aligned, other, {.scratch_budget = 1 << 24})) {
        const kernels::Kernel kernel = basic_form(candidate.plan.steps.front().kernel);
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
