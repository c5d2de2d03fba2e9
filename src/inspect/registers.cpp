#include "inspect/registers.hpp"

#include <bit>

namespace gemmsmith::inspect {
namespace {

using Kind = Operand::Kind;
using Lanes = Registers::Lanes;
constexpr Lanes all_lanes = ~Lanes{0};

std::uint64_t modified(const Operand& operand, std::uint64_t value) {
  constexpr std::uint64_t float_sign = 1U << 31;
  if (operand.bits < 64) {
    const std::uint64_t sign = std::uint64_t{1} << (operand.bits - 1);
    value = value >> operand.low_bit & (2 * sign - 1);
    if (operand.sign_extended) value = (value ^ sign) - sign;
  }
  if (operand.absolute) value &= ~float_sign;
  return operand.negated ? value ^ float_sign : value;
}

} // namespace

Registers::Registers(int wave_width, int first_item, int group_size)
    : width_(static_cast<std::size_t>(wave_width)), exec_mask_(scalar_operand(exec, width_ / 32)) {
  for (std::size_t lane = 0; lane < width_; ++lane) {
    vectors_[0].values[lane] =
        static_cast<std::uint32_t>(first_item) + static_cast<std::uint32_t>(lane);
  }
  write(exec_mask_, all_lanes >> (64 - std::min(wave_width, group_size - first_item)), true);
}

Lanes Registers::known(const Operand& operand) const {
  Lanes lanes = operand.kind == Kind::other ? 0 : all_lanes;
  for (std::size_t at = operand.first; at < operand.first + operand.count; ++at) {
    if (operand.kind == Kind::vector) {
      lanes &= vectors_.at(at).known;
    } else if (!scalars_.at(at).known) {
      lanes = 0;
    }
  }
  return lanes;
}

std::uint64_t Registers::read(const Operand& operand, std::size_t lane) const {
  std::uint64_t value = operand.constant;
  for (std::size_t i = 0; i < operand.count && i < 2; ++i) {
    const std::size_t at = operand.first + i;
    const std::uint64_t word =
        operand.kind == Kind::vector ? vectors_.at(at).values[lane] : scalars_.at(at).value;
    value |= word << (32 * i);
  }
  return modified(operand, value);
}

std::span<const std::uint32_t> Registers::lanes_of(const Operand& vector) const {
  return {vectors_.at(vector.first).values.data(), width_};
}

void Registers::write(const Operand& operand, std::uint64_t value, bool is_known,
                      std::size_t lane) {
  if (operand.kind == Kind::scalar && operand.first == exec && !is_known) {
    ++guesses_;
    is_known = true;
  }
  for (std::size_t at = operand.first; at < operand.first + operand.count; ++at, value >>= 32) {
    const auto word = static_cast<std::uint32_t>(value);
    if (operand.kind == Kind::scalar) {
      scalars_.at(at) = {.value = word, .known = is_known};
      continue;
    }
    Vector& vector = vectors_.at(at);
    vector.values[lane] = word;
    vector.known = is_known ? vector.known | Lanes{1} << lane : vector.known & ~(Lanes{1} << lane);
  }
}

Inputs Registers::inputs(const Effect& effect, std::size_t lane) const {
  const std::size_t count = effect.sources.size();
  const auto source = [&](std::size_t i) { return i < count ? read(effect.sources[i], lane) : 0; };
  return {.a = source(0),
          .b = source(1),
          .c = effect.ends_with_mask ? source(2) >> lane & 1 : source(2)};
}

Lanes Registers::computable(const Effect& effect) const {
  Lanes lanes = effect.compute != nullptr ? all_lanes : 0;
  for (const Operand& source : effect.sources) {
    if (lanes != 0) lanes &= known(source);
  }
  return lanes;
}

void Registers::apply_once(const Effect& effect) {
  // Unknown scalars are computed too, so that both sides of a branch on data follow one guess.
  const bool is_known = computable(effect) != 0;
  const std::uint64_t value = effect.compute != nullptr ? effect.compute(inputs(effect, 0)) : 0;
  if (effect.saved.count > 0) write(effect.saved, read(effect.result), true);
  write(effect.result, value, is_known);
  const bool flag =
      effect.rule == Effect::Rule::carry ? (value >> 32 & 1) != 0 : read(effect.result) != 0;
  write(effect.flag, flag ? 1 : 0, is_known && effect.rule != Effect::Rule::unknown);
}

void Registers::apply_in_each_lane(const Effect& effect) {
  const Operand& result = effect.result;
  const Lanes wanted = active(), computed = wanted & computable(effect);
  const bool is_comparison = result.kind == Kind::scalar;
  Lanes mask = 0;
  for (Lanes left = computed; left != 0; left &= left - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(left));
    const std::uint64_t value = effect.compute(inputs(effect, lane));
    if (!is_comparison) write(result, value, true, lane);
    mask |= ((is_comparison ? value : value >> 32) & 1) << lane;
  }
  if (is_comparison) {
    write(result, mask, computed == wanted);
    return;
  }
  for (std::size_t at = result.first; at < result.first + result.count; ++at) {
    vectors_.at(at).known &= ~wanted | computed;
  }
  if (effect.flag.count > 0) {
    write(effect.flag, mask, computed == wanted && effect.rule == Effect::Rule::carry);
  }
}

} // namespace gemmsmith::inspect
