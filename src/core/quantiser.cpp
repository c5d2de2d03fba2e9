#include "core/quantiser.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace gemmsmith::core {
namespace {

constexpr std::size_t largest_block = 256;

/// Elements are read in tiles, so that whole cache lines are used whichever way the matrix lies.
constexpr Index tile_lines = 16, tile_steps = largest_block;
using Tile = std::array<double, tile_lines * tile_steps>;

// Compilers may not reorder sums of floats, so they would not make these vectors by themselves.
using Floats = float __attribute__((vector_size(16)));
using Integers = std::int32_t __attribute__((vector_size(16)));
constexpr std::size_t lanes = 4;

float widen_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

float widen_f16(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7fffU;
  auto value =
      std::bit_cast<float>((magnitude << 13U) + (magnitude < 0x7c00U ? 112U << 23U : 224U << 23U));
  if (magnitude < 0x400U) value = static_cast<float>(magnitude) * 0x1p-24F;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | (bits & 0x8000U) << 16U);
}

template <class Stored, class Widen>
void load(const std::byte* elements, const Layout& part, Tile& tile, const Widen& widen) {
  const bool along_lines = !is_column_major(part);
  const Layout walk = along_lines ? part : transposed(part);
  const Index outer_step = along_lines ? tile_steps : 1, inner_step = along_lines ? 1 : tile_steps;
  for (Index outer = 0; outer < walk.rows; ++outer) {
    double* const to = tile.data() + outer * outer_step;
    for (Index inner = 0; inner < walk.cols; ++inner) {
      Stored stored{};
      std::memcpy(&stored, elements + position(walk, outer, inner) * Index{sizeof stored},
                  sizeof stored);
      to[inner * inner_step] = widen(stored);
    }
  }
}

void load(Type type, const std::byte* elements, const Layout& part, Tile& tile) {
  for (Index line = 0; line < part.rows; ++line) {
    std::fill_n(tile.begin() + line * tile_steps + part.cols, tile_steps - part.cols, 0.0);
  }
  switch (type) {
    case Type::f16:
      load<std::uint16_t>(elements, part, tile, [](auto bits) { return widen_f16(bits); });
      break;
    case Type::bf16:
      load<std::uint16_t>(elements, part, tile, [](auto bits) { return widen_bf16(bits); });
      break;
    case Type::f32: load<float>(elements, part, tile, std::identity{}); break;
    default: load<double>(elements, part, tile, std::identity{});
  }
}

bool is_fit(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

/// Whole numbers from -lowest to lowest - 1.
Floats nearest_integers(Floats values, float lowest) {
  const Floats least = Floats{} - lowest, most = Floats{} + (lowest - 1);
  values = values < least ? least : values;
  values = values > most ? most : values;
  // The sum has no bits left for a fraction.
  constexpr float shifter = 0x1.8p23F;
  return (values + shifter) - shifter;
}

/// The nearest bf16 that is normal, and that no integer takes past the largest f32.
std::uint16_t as_scale(float wanted, float lowest) {
  const float largest = widen_bf16(0x7f7f) / lowest;
  const float size = std::clamp(std::abs(wanted), std::numeric_limits<float>::min(), largest);
  const auto bits = std::bit_cast<std::uint32_t>(std::copysign(size, wanted));
  return static_cast<std::uint16_t>((bits + 0x8000U) >> 16U);
}

double squared_error(std::span<const Floats> block, float scale, float lowest) {
  const float inverse = 1 / scale;
  Floats sums{};
  for (const Floats values : block) {
    const Floats errors = values * inverse - nearest_integers(values * inverse, lowest);
    sums += errors * errors;
  }
  return double{(sums[0] + sums[1]) + (sums[2] + sums[3])} * scale * scale;
}

/// The integers reach one further below zero than above, so the sign of the scale sends the value
/// of the greatest magnitude there. Scales near that one trade clipping against finer steps.
std::uint16_t best_scale(std::span<const Floats> block, float lowest) {
  Floats least{}, most{};
  for (const Floats values : block) {
    least = values < least ? values : least;
    most = values > most ? values : most;
  }
  const float low = std::min({least[0], least[1], least[2], least[3]});
  const float high = std::max({most[0], most[1], most[2], most[3]});
  const float extreme = high > -low ? high : low;

  std::uint16_t best = 0;
  double least_error = std::numeric_limits<double>::infinity();
  for (const float beyond : {0.0F, -1.0F, -0.5F, 0.5F}) {
    const std::uint16_t scale = as_scale(-extreme / (lowest + beyond), lowest);
    const double error = squared_error(block, widen_bf16(scale), lowest);
    best = error < least_error ? scale : best;
    least_error = std::min(error, least_error);
  }
  return best;
}

} // namespace

bool Quantiser::take_block(std::span<const double> values, Index number) {
  // NOLINTBEGIN(*-member-init): what is read has been written
  std::array<Floats, largest_block / lanes> narrowed;
  std::array<std::int32_t, largest_block> integers;
  // NOLINTEND(*-member-init)
  const auto block = std::span{narrowed}.first(values.size() / lanes);
  if (!std::ranges::all_of(values, is_fit)) return false;
  for (std::size_t i = 0; i < block.size(); ++i) {
    const double* const four = &values[i * lanes];
    block[i] = Floats{static_cast<float>(four[0]), static_cast<float>(four[1]),
                      static_cast<float>(four[2]), static_cast<float>(four[3])};
  }

  const auto lowest = static_cast<float>(1 << (compression_.bits - 1));
  scales_[static_cast<std::size_t>(number)] = best_scale(block, lowest);
  const float scale = widen_bf16(scales_[static_cast<std::size_t>(number)]);
  for (std::size_t i = 0; i < block.size(); ++i) {
    const Integers four =
        __builtin_convertvector(nearest_integers(block[i] * (1 / scale), lowest), Integers);
    std::memcpy(&integers[i * lanes], &four, sizeof four);
  }

  std::array<double, lanes> errors{}, norms{};
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double value = values[i + lane], error = value - integers[i + lane] * double{scale};
      errors[lane] += error * error;
      norms[lane] += value * value;
    }
  }
  squared_error_ += (errors[0] + errors[1]) + (errors[2] + errors[3]);
  squared_norm_ += (norms[0] + norms[1]) + (norms[2] + norms[3]);
  has_nonzero_ =
      has_nonzero_ || std::ranges::any_of(values, [](double value) { return value != 0; });

  std::uint8_t* const bytes =
      integers_.data() + number * compression_.block * compression_.bits / 8;
  if (compression_.bits == 8) {
    for (std::size_t i = 0; i < values.size(); ++i)
      bytes[i] = static_cast<std::uint8_t>(integers[i]);
  } else {
    for (std::size_t i = 0; i < values.size() / 2; ++i) {
      bytes[i] = static_cast<std::uint8_t>((integers[2 * i] & 15) | integers[2 * i + 1] * 16);
    }
  }
  return true;
}

std::optional<Quantiser::Unfit> Quantiser::take(const std::byte* elements, const Layout& lines) {
  const Index block = compression_.block, blocks_in_line = ceil_div(lines.cols, block);
  scales_.resize(static_cast<std::size_t>(lines.rows * blocks_in_line));
  integers_.resize(scales_.size() * static_cast<std::size_t>(block * compression_.bits / 8));

  Tile tile{};
  std::optional<Unfit> unfit;
  const auto take_tile = [&](Index first_line, Index first_step) {
    const Layout part =
        sub_matrix(lines, first_line, first_step, std::min(tile_lines, lines.rows - first_line),
                   std::min(tile_steps, lines.cols - first_step));
    load(type_, elements, part, tile);
    for (Index line = 0; line < part.rows && !unfit; ++line) {
      for (Index step = 0; step < part.cols && !unfit; step += block) {
        const std::span values{tile.data() + line * tile_steps + step,
                               static_cast<std::size_t>(block)};
        if (take_block(values, (first_line + line) * blocks_in_line + (first_step + step) / block))
          continue;
        const auto bad = std::ranges::find_if_not(values, is_fit);
        unfit = {.line = first_line + line,
                 .step = first_step + step + (bad - values.begin()),
                 .value = *bad};
      }
    }
  };
  for (Index step = 0; step < lines.cols && !unfit; step += tile_steps) {
    for (Index line = 0; line < lines.rows && !unfit; line += tile_lines) take_tile(line, step);
  }
  return unfit;
}

double Quantiser::relative_error() const {
  // Numbers whose squares vanish are far below any scale, so nothing is left of them.
  if (squared_norm_ == 0) return has_nonzero_ ? 1 : 0;
  return std::sqrt(squared_error_ / squared_norm_);
}

} // namespace gemmsmith::core
