#include "support/random_trials.hpp"

#include "core/text.hpp"

namespace gemmsmith::test {
namespace {

constexpr Index tidy_multiple = 8;

Placement random_placement(Dice& dice, bool is_tidy) {
  const Index alignment = is_tidy ? tidy_multiple : dice.one_of({4, 2, 1});
  return {.by_columns = dice.flip(),
          .offset = alignment * dice.between(0, 3),
          .line_multiple = is_tidy ? tidy_multiple : 4,
          .gap = alignment * dice.between(0, 2),
          .step = is_tidy ? 1 : dice.one_of({1, 1, 1, 1, 2, -1}),
          .trailing = dice.between(0, 1) * 64};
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

/// With single loads in either order; wider ones give way to those where they must.
bool runs_in_any_order(const kernels::Kernel& kernel, const Trial& trial) {
  return std::ranges::none_of(std::array{false, true}, [&](bool turned) {
    auto problem = core::dense_problem(trial.type, {.m = 7, .n = 7, .k = 7}, turned, turned);
    problem.batch = {.kind = trial.batch.kind, .count = trial.batch.count};
    return kernels::objection(kernel, problem, tested_device()).has_value();
  });
}

} // namespace

unsigned config_count() {
  const auto setting = core::environment("GEMMSMITH_TEST_CONFIGS").value_or("14");
  return static_cast<unsigned>(std::stoul(setting));
}

Trial random_trial(Dice& dice) {
  const bool is_tidy = dice.flip();
  Trial trial{.type = dice.one_of(supported_types()),
              .shape = {.m = 8, .n = 8, .k = 8},
              .a = random_placement(dice, is_tidy),
              .b = random_placement(dice, is_tidy),
              .out = random_placement(dice, is_tidy),
              .alpha = dice.one_of<double>({1, -2, 0.5}),
              .beta = dice.one_of<double>({0, 0, 1, -3})};
  if (dice.between(0, 3) == 0) trial.c_input = random_placement(dice, is_tidy);
  return trial;
}

void add_features(Trial& trial, unsigned turn, Dice& dice) {
  using enum core::Batch::Kind;
  const auto batch = [&](core::Batch::Kind kind) {
    trial.batch = {.kind = kind, .count = dice.between(2, 5), .gap = 8, .shares_bias = dice.flip()};
  };
  const auto make_complex = [&](Type type) {
    trial.type = core::supports(tested_device(), type) ? type : Type::c64;
    trial.alpha = {2, -1};
    trial.beta *= std::complex<double>{0, 1};
    trial.conjugate_a = dice.flip();
    trial.conjugate_b = dice.flip();
  };
  const auto fuse = [&](Activation activation) {
    trial.bias = Bias{.is_column = dice.flip(), .stride = dice.between(1, 2), .offset = 1};
    trial.activation = activation;
  };
  switch (turn % 7) {
    case 0:
      batch(strided);
      fuse(Activation::relu);
      break;
    case 1:
      make_complex(Type::c64);
      batch(listed);
      break;
    case 2:
      trial.compress_b = {.bits = 8, .block = 32};
      trial.output_type = Type::f16;
      fuse(Activation::gelu);
      break;
    case 3:
      batch(varied);
      fuse(Activation::tanh);
      break;
    case 4:
      trial.type = Type::f16;
      trial.compress_a = {.bits = 4, .block = 64};
      batch(strided);
      break;
    case 5:
      make_complex(Type::c128);
      fuse(Activation::none);
      break;
    default:
      trial.type = Type::bf16;
      batch(listed);
      fuse(Activation::silu);
  }
}

void try_shapes(Trial trial, const kernels::Kernel& kernel, Dice& dice, int count) {
  SCOPED_TRACE(kernels::to_string(kernel));
  const Shape tile = kernel.family->granule(kernel.config);
  // Sizes keep their remainders, on which the widths of loads and stores depend.
  const bool is_tidy = trial.out.line_multiple == tidy_multiple && dice.between(0, 3) > 0;
  const auto remainder = [&] { return is_tidy ? tidy_multiple : dice.between(2, 9); };
  const Shape least{.m = remainder(), .n = remainder(), .k = remainder()};
  const bool is_split =
      !trial.shortcut && kernel.family->leaves_marks(core::dense_problem(trial.type, tile));
  for (int i = 0; i < count; ++i) {
    trial.shape = {.m = least.m + 8 * dice.between(0, tile.m / 4 + 1),
                   .n = least.n + 8 * dice.between(0, tile.n / 4 + 1),
                   .k = least.k + (is_split ? 128 : 0) + 8 * dice.between(0, tile.k / 2 + 1)};
    trial.exact = i % 3 != 2;
    trial.seed = static_cast<unsigned>(i);
    // Cutting k needs the form that reads C, which is another program unless beta has it already.
    // A carry or an epilogue would make for more.
    const bool cuts_k = trial.beta != 0.0 && core::size_of(trial.type) > 2 && !trial.bias;
    const Shape panel{.m = tile.m * (tile.m < 4 ? 8 : 1),
                      .n = tile.n * 2,
                      .k = cuts_k ? tile.k * (tile.k % 2 == 0 ? 2 : 4) : trial.shape.k};
    const bool is_cut = i == 1 && trial.batch.count == 1;
    trial.plan = using_kernel(kernel, is_cut ? std::optional{panel} : std::nullopt);
    ASSERT_TRUE(passes(trial));
  }
}

void try_random_configs(const RandomConfig& random_config, unsigned count, unsigned first_turn) {
  for (unsigned seed = 0; seed < count + count / 2 + 1; ++seed) {
    Dice dice(seed + 1000 * first_turn);
    Trial trial = random_trial(dice);
    if (seed % 3 == 0) add_features(trial, first_turn + seed / 3, dice);
    if (seed % 3 == 1) vary_types(trial, first_turn + seed / 3);
    kernels::Kernel kernel;
    do {
      kernel = kernel_named(random_config(dice), trial.type);
    } while (!runs_in_any_order(kernel, trial));
    try_shapes(trial, kernel, dice, 6);
  }
}

} // namespace gemmsmith::test
