#include "inspect/effects.hpp"

#include <bit>
#include <cmath>
#include <functional>

namespace gemmsmith::inspect {
namespace {

using core::contains;
using Bits = std::uint64_t;
using Compute = Bits (*)(Inputs);
using Rule = Effect::Rule;

// A source as each type, and a result as bits.
Bits low(Bits x, Bits width) { return x & ((Bits{1} << width) - 1); }
Bits extended(Bits x, Bits width) {
  return width == 0 ? 0 : (low(x, width) ^ (Bits{1} << (width - 1))) - (Bits{1} << (width - 1));
}
Bits u16(Bits x) { return low(x, 16); }
Bits u24(Bits x) { return low(x, 24); }
Bits u32(Bits x) { return low(x, 32); }
Bits u64(Bits x) { return x; }
std::int64_t i64(Bits x) { return static_cast<std::int64_t>(x); }
std::int64_t i16(Bits x) { return i64(extended(x, 16)); }
std::int64_t i24(Bits x) { return i64(extended(x, 24)); }
std::int64_t i32(Bits x) { return i64(extended(x, 32)); }
float f32(Bits x) { return std::bit_cast<float>(static_cast<std::uint32_t>(x)); }
double f64(Bits x) { return std::bit_cast<double>(x); }
Bits bits(std::int64_t x) { return static_cast<Bits>(x); }
Bits bits(float x) { return std::bit_cast<std::uint32_t>(x); }

Bits saturated(float x, double least, double most) {
  return std::isnan(x) ? 0 : bits(static_cast<std::int64_t>(std::clamp<double>(x, least, most)));
}

Bits reversed(Bits x) {
  Bits result = 0;
  for (unsigned bit = 0; bit < 32; ++bit) result |= (x >> bit & 1) << (31 - bit);
  return result;
}

struct Operation {
  std::string_view opcodes; ///< with spaces between
  std::size_t sources;
  Compute compute;
  std::optional<Rule> rule{}; ///< for the condition code of a scalar instruction that sets it
};

constexpr Rule carry = Rule::carry, nonzero = Rule::nonzero, unknown = Rule::unknown;

// A sum's carry is its bit 32. Division by a variable goes through floats, so some of those are
// here. NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off
constexpr auto operations = std::to_array<Operation>({
  {"s_mov_b32 s_mov_b64 v_mov_b32", 1, [](Inputs x) { return x.a; }},
  {"s_movk_i32", 1, [](Inputs x) { return extended(x.a, 16); }},
  {"s_cselect_b32 s_cselect_b64", 3, [](Inputs x) { return x.c != 0 ? x.a : x.b; }},
  {"v_cndmask_b32", 3, [](Inputs x) { return x.c != 0 ? x.b : x.a; }},

  {"s_add_u32 v_add_u32 v_add_co_u32 v_add_nc_u32", 2, [](Inputs x) { return u32(x.a) + u32(x.b); }, carry},
  {"s_sub_u32 v_sub_u32 v_sub_co_u32 v_sub_nc_u32", 2, [](Inputs x) { return u32(x.a) - u32(x.b); }, carry},
  {"v_subrev_u32 v_subrev_co_u32 v_subrev_nc_u32", 2, [](Inputs x) { return u32(x.b) - u32(x.a); }},
  {"s_addc_u32 v_addc_u32 v_addc_co_u32 v_add_co_ci_u32", 3, [](Inputs x) { return u32(x.a) + u32(x.b) + x.c; }, carry},
  {"s_subb_u32 v_subb_u32 v_subb_co_u32 v_sub_co_ci_u32", 3, [](Inputs x) { return u32(x.a) - u32(x.b) - x.c; }, carry},
  {"v_subbrev_u32 v_subbrev_co_u32 v_subrev_co_ci_u32", 3, [](Inputs x) { return u32(x.b) - u32(x.a) - x.c; }},
  {"s_add_i32", 2, [](Inputs x) { return x.a + x.b; }, unknown},
  {"s_sub_i32", 2, [](Inputs x) { return x.a - x.b; }, unknown},
  {"s_addk_i32", 2, [](Inputs x) { return extended(x.a, 16) + x.b; }, unknown},
  {"v_add3_u32", 3, [](Inputs x) { return x.a + x.b + x.c; }},
  {"s_abs_i32", 1, [](Inputs x) { return bits(std::abs(i32(x.a))); }, nonzero},

  {"s_mul_i32 v_mul_lo_u32", 2, [](Inputs x) { return x.a * x.b; }},
  {"s_mulk_i32", 2, [](Inputs x) { return extended(x.a, 16) * x.b; }},
  {"s_mul_hi_u32 v_mul_hi_u32", 2, [](Inputs x) { return u32(x.a) * u32(x.b) >> 32; }},
  {"s_mul_hi_i32 v_mul_hi_i32", 2, [](Inputs x) { return bits(i32(x.a) * i32(x.b) >> 32); }},
  {"v_mul_u32_u24", 2, [](Inputs x) { return u24(x.a) * u24(x.b); }},
  {"v_mul_i32_i24", 2, [](Inputs x) { return bits(i24(x.a) * i24(x.b)); }},
  {"v_mul_hi_u32_u24", 2, [](Inputs x) { return u24(x.a) * u24(x.b) >> 32; }},
  {"v_mul_hi_i32_i24", 2, [](Inputs x) { return bits(i24(x.a) * i24(x.b) >> 32); }},
  {"v_mad_u32_u24", 3, [](Inputs x) { return u24(x.a) * u24(x.b) + x.c; }},
  {"v_mad_i32_i24", 3, [](Inputs x) { return bits(i24(x.a) * i24(x.b)) + x.c; }},
  {"v_mad_u64_u32", 3, [](Inputs x) { return u32(x.a) * u32(x.b) + x.c; }},
  {"v_mad_i64_i32", 3, [](Inputs x) { return bits(i32(x.a) * i32(x.b)) + x.c; }},

  {"s_min_i32 v_min_i32", 2, [](Inputs x) { return bits(std::min(i32(x.a), i32(x.b))); }, unknown},
  {"s_max_i32 v_max_i32", 2, [](Inputs x) { return bits(std::max(i32(x.a), i32(x.b))); }, unknown},
  {"s_min_u32 v_min_u32", 2, [](Inputs x) { return std::min(u32(x.a), u32(x.b)); }, unknown},
  {"s_max_u32 v_max_u32", 2, [](Inputs x) { return std::max(u32(x.a), u32(x.b)); }, unknown},
  {"v_min3_i32", 3, [](Inputs x) { return bits(std::min({i32(x.a), i32(x.b), i32(x.c)})); }},
  {"v_max3_i32", 3, [](Inputs x) { return bits(std::max({i32(x.a), i32(x.b), i32(x.c)})); }},
  {"v_med3_i32", 3, [](Inputs x) { return bits(std::clamp(i32(x.a), std::min(i32(x.b), i32(x.c)), std::max(i32(x.b), i32(x.c)))); }},

  {"s_not_b32 s_not_b64 v_not_b32", 1, [](Inputs x) { return ~x.a; }, nonzero},
  {"s_and_b32 s_and_b64 v_and_b32", 2, [](Inputs x) { return x.a & x.b; }, nonzero},
  {"s_or_b32 s_or_b64 v_or_b32", 2, [](Inputs x) { return x.a | x.b; }, nonzero},
  {"s_xor_b32 s_xor_b64 v_xor_b32", 2, [](Inputs x) { return x.a ^ x.b; }, nonzero},
  {"s_andn2_b32 s_andn2_b64", 2, [](Inputs x) { return x.a & ~x.b; }, nonzero},
  {"s_orn2_b32 s_orn2_b64", 2, [](Inputs x) { return x.a | ~x.b; }, nonzero},
  {"s_nand_b32 s_nand_b64", 2, [](Inputs x) { return ~(x.a & x.b); }, nonzero},
  {"s_nor_b32 s_nor_b64", 2, [](Inputs x) { return ~(x.a | x.b); }, nonzero},
  {"s_xnor_b32 s_xnor_b64 v_xnor_b32", 2, [](Inputs x) { return ~(x.a ^ x.b); }, nonzero},
  {"v_or3_b32", 3, [](Inputs x) { return x.a | x.b | x.c; }},
  {"v_and_or_b32", 3, [](Inputs x) { return (x.a & x.b) | x.c; }},
  {"v_xad_u32", 3, [](Inputs x) { return (x.a ^ x.b) + x.c; }},
  {"v_bfi_b32", 3, [](Inputs x) { return (x.a & x.b) | (~x.a & x.c); }},

  {"s_lshl_b32", 2, [](Inputs x) { return x.a << x.b % 32; }, nonzero},
  {"s_lshl_b64", 2, [](Inputs x) { return x.a << x.b % 64; }, nonzero},
  {"s_lshr_b32", 2, [](Inputs x) { return u32(x.a) >> x.b % 32; }, nonzero},
  {"s_lshr_b64", 2, [](Inputs x) { return x.a >> x.b % 64; }, nonzero},
  {"s_ashr_i32", 2, [](Inputs x) { return bits(i32(x.a) >> x.b % 32); }, nonzero},
  {"s_ashr_i64", 2, [](Inputs x) { return bits(i64(x.a) >> x.b % 64); }, nonzero},
  {"v_lshlrev_b32", 2, [](Inputs x) { return x.b << x.a % 32; }},
  {"v_lshlrev_b64", 2, [](Inputs x) { return x.b << x.a % 64; }},
  {"v_lshrrev_b32", 2, [](Inputs x) { return u32(x.b) >> x.a % 32; }},
  {"v_lshrrev_b64", 2, [](Inputs x) { return x.b >> x.a % 64; }},
  {"v_ashrrev_i32", 2, [](Inputs x) { return bits(i32(x.b) >> x.a % 32); }},
  {"v_ashrrev_i64", 2, [](Inputs x) { return bits(i64(x.b) >> x.a % 64); }},
  {"v_lshl_add_u32", 3, [](Inputs x) { return (x.a << x.b % 32) + x.c; }},
  {"v_add_lshl_u32", 3, [](Inputs x) { return (x.a + x.b) << x.c % 32; }},
  {"v_lshl_or_b32", 3, [](Inputs x) { return x.a << x.b % 32 | x.c; }},
  {"v_alignbit_b32", 3, [](Inputs x) { return (x.a << 32 | u32(x.b)) >> x.c % 32; }},

  {"v_bfe_u32", 3, [](Inputs x) { return low(u32(x.a) >> x.b % 32, x.c % 32); }},
  {"v_bfe_i32", 3, [](Inputs x) { return extended(bits(i32(x.a) >> x.b % 32), x.c % 32); }},
  {"s_bfe_u32", 2, [](Inputs x) { return low(u32(x.a) >> x.b % 32, (x.b >> 16) % 64); }, nonzero},
  {"s_bfe_i32", 2, [](Inputs x) { return extended(bits(i32(x.a) >> x.b % 32), (x.b >> 16) % 64); }, nonzero},
  {"s_bfe_i64", 2, [](Inputs x) { return extended(bits(i64(x.a) >> x.b % 64), (x.b >> 16) % 64); }, nonzero},
  {"s_sext_i32_i8", 1, [](Inputs x) { return extended(x.a, 8); }},
  {"s_sext_i32_i16", 1, [](Inputs x) { return extended(x.a, 16); }},
  {"s_brev_b32 v_bfrev_b32", 1, [](Inputs x) { return reversed(x.a); }},
  {"s_bitset0_b32", 2, [](Inputs x) { return x.b & ~(Bits{1} << x.a % 32); }},
  {"s_bitset1_b32", 2, [](Inputs x) { return x.b | Bits{1} << x.a % 32; }},
  {"s_bitcmp0_b32", 2, [](Inputs x) { return ~x.a >> x.b % 32 & 1; }},
  {"s_bitcmp1_b32", 2, [](Inputs x) { return x.a >> x.b % 32 & 1; }},

  {"v_add_u16 v_add_nc_u16", 2, [](Inputs x) { return u16(x.a + x.b); }},
  {"v_sub_u16 v_sub_nc_u16", 2, [](Inputs x) { return u16(x.a - x.b); }},
  {"v_subrev_u16", 2, [](Inputs x) { return u16(x.b - x.a); }},
  {"v_mul_lo_u16", 2, [](Inputs x) { return u16(x.a * x.b); }},
  {"v_mad_u16 v_mad_legacy_u16", 3, [](Inputs x) { return u16(x.a * x.b + x.c); }},
  {"v_lshlrev_b16", 2, [](Inputs x) { return u16(x.b << x.a % 16); }},
  {"v_lshrrev_b16", 2, [](Inputs x) { return u16(x.b) >> x.a % 16; }},
  {"v_ashrrev_i16", 2, [](Inputs x) { return u16(bits(i16(x.b) >> x.a % 16)); }},

  {"v_cvt_f32_u32", 1, [](Inputs x) { return bits(static_cast<float>(u32(x.a))); }},
  {"v_cvt_f32_i32", 1, [](Inputs x) { return bits(static_cast<float>(i32(x.a))); }},
  {"v_cvt_f32_ubyte0", 1, [](Inputs x) { return bits(static_cast<float>(low(x.a, 8))); }},
  {"v_cvt_u32_f32", 1, [](Inputs x) { return saturated(f32(x.a), 0, 0x1p32 - 1); }},
  {"v_cvt_i32_f32", 1, [](Inputs x) { return saturated(f32(x.a), -0x1p31, 0x1p31 - 1); }},
  {"v_rcp_f32 v_rcp_iflag_f32", 1, [](Inputs x) { return bits(1 / f32(x.a)); }},
  {"v_trunc_f32", 1, [](Inputs x) { return bits(std::trunc(f32(x.a))); }},
  {"v_add_f32", 2, [](Inputs x) { return bits(f32(x.a) + f32(x.b)); }},
  {"v_mul_f32", 2, [](Inputs x) { return bits(f32(x.a) * f32(x.b)); }},
  {"v_mad_f32 v_mac_f32 v_madmk_f32 v_madak_f32", 3, [](Inputs x) { return bits(f32(x.a) * f32(x.b) + f32(x.c)); }},
  {"v_fma_f32 v_fmac_f32 v_fmamk_f32 v_fmaak_f32", 3, [](Inputs x) { return bits(std::fma(f32(x.a), f32(x.b), f32(x.c))); }},
});
// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

bool is_among(std::string_view opcode, std::string_view opcodes) {
  return std::ranges::count(core::split(opcodes, ' '), opcode) > 0;
}

const Operation* operation_named(std::string_view opcode) {
  static const auto by_opcode = [] {
    std::map<std::string_view, const Operation*> all;
    for (const Operation& operation : operations) {
      for (const auto name : core::split(operation.opcodes, ' ')) all.emplace(name, &operation);
    }
    return all;
  }();
  const auto found = by_opcode.find(opcode);
  return found == by_opcode.end() ? nullptr : found->second;
}

template <auto As, class Relation>
Bits compare(Inputs x) {
  return Relation{}(As(x.a), As(x.b)) ? 1 : 0;
}

template <auto As>
Compute comparison_as(std::string_view relation) {
  if (relation == "lt") return compare<As, std::less<>>;
  if (relation == "le") return compare<As, std::less_equal<>>;
  if (relation == "gt") return compare<As, std::greater<>>;
  if (relation == "ge") return compare<As, std::greater_equal<>>;
  if (relation == "eq") return compare<As, std::equal_to<>>;
  return is_among(relation, "ne lg neq") ? compare<As, std::not_equal_to<>> : nullptr;
}

/// For an opcode such as v_cmp_lt_i32.
Compute comparison(std::string_view opcode) {
  const auto parts = core::split(opcode, '_');
  const std::string_view relation = parts.at(2), type = parts.back();
  if (type == "u16") return comparison_as<u16>(relation);
  if (type == "u32") return comparison_as<u32>(relation);
  if (type == "u64") return comparison_as<u64>(relation);
  if (type == "i16") return comparison_as<i16>(relation);
  if (type == "i32") return comparison_as<i32>(relation);
  if (type == "i64") return comparison_as<i64>(relation);
  if (type == "f64") return comparison_as<f64>(relation);
  return type == "f32" ? comparison_as<f32>(relation) : nullptr;
}

Effect comparing(const Instruction& instruction, const Operand& exec_mask) {
  const std::string& opcode = instruction.opcode;
  const std::vector<Operand>& operands = instruction.operands;
  const Operation* listed = operation_named(opcode);
  Effect effect{.compute = listed != nullptr ? listed->compute : comparison(opcode),
                .sources = {operands.end() - 2, operands.end()},
                .result = operands.front()};
  if (opcode.starts_with("s_")) effect.result = scalar_operand(scc);
  if (opcode.starts_with("v_cmpx")) effect.result = exec_mask;
  // Constants and signs are read as those of an f32, which serves to compare a scalar with zero.
  const auto is_plain = [](const Operand& x) {
    return x.constant == 0 && !x.negated && !x.absolute;
  };
  if (opcode.ends_with("f64") && !std::ranges::all_of(effect.sources, is_plain))
    effect.compute = nullptr;
  if (opcode.starts_with("s_cmpk") && opcode.ends_with("i32")) {
    effect.sources[1].constant = extended(effect.sources[1].constant, 16);
  }
  return effect;
}

/// As in s_and_saveexec_b64, which is s_and_b64 on the mask of active lanes.
Effect saving_exec(const Instruction& instruction, const Operand& exec_mask) {
  const Operation* operation = operation_named(
      core::edited(instruction.opcode, {.from = "_saveexec", .to = ""}).value_or(""));
  return {.compute = operation != nullptr ? operation->compute : nullptr,
          .sources = {instruction.operands.at(1), exec_mask},
          .result = exec_mask,
          .flag = scalar_operand(scc),
          .rule = nonzero,
          .saved = instruction.operands.at(0)};
}

Effect computing(const Instruction& instruction, const Operation& operation) {
  const std::string& opcode = instruction.opcode;
  const bool is_scalar = opcode.starts_with("s_");
  std::vector<Operand> operands = instruction.operands;
  if (operands.size() == operation.sources) {
    // The source that is not written out is the condition code, or the result's old value.
    operands.push_back(is_scalar && operation.sources == 3 ? scalar_operand(scc)
                                                           : operands.front());
  }
  const auto first_source = operands.end() - static_cast<std::ptrdiff_t>(operation.sources);
  Effect effect{.compute = instruction.modifiers.empty() ? operation.compute : nullptr,
                .sources = {first_source, operands.end()},
                .result = operands.front()};
  if (is_scalar && operation.rule) {
    effect.flag = scalar_operand(scc);
    effect.rule = *operation.rule;
  } else if (first_source != operands.begin() + 1) {
    effect.flag = operands[1];
    effect.rule = effect.result.count == 1 ? carry : unknown;
  }
  effect.ends_with_mask =
      opcode == "v_cndmask_b32" || (!is_scalar && effect.rule == carry && operation.sources == 3);
  return effect;
}

Effect unmodelled(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const bool returns_nothing =
      (instruction.unit == Unit::global_store && !contains(opcode, "atomic")) ||
      (instruction.unit == Unit::local_write && opcode.starts_with("ds_write"));
  if (instruction.operands.empty() || returns_nothing) return {};
  // A call, which may change the registers that hold its arguments.
  if (opcode == "s_swappc_b64") return {.result = {.kind = Operand::Kind::vector, .count = 32}};

  Effect effect{.result = instruction.operands.front()};
  if (opcode.starts_with("v_div_scale")) effect.flag = instruction.operands.at(1);
  if (opcode.starts_with("s_") && effect.result.kind == Operand::Kind::scalar) {
    effect.flag = scalar_operand(scc);
  }
  return effect;
}

} // namespace

Effect effect_of(const Instruction& instruction, int wave_width) {
  const Operand exec_mask = scalar_operand(exec, wave_width == 64 ? 2 : 1);
  if (contains(instruction.opcode, "cmp") && instruction.unit != Unit::global_store &&
      instruction.unit != Unit::local_write) {
    return comparing(instruction, exec_mask);
  }
  if (contains(instruction.opcode, "_saveexec")) return saving_exec(instruction, exec_mask);
  const Operation* operation = operation_named(instruction.opcode);
  return operation != nullptr ? computing(instruction, *operation) : unmodelled(instruction);
}

} // namespace gemmsmith::inspect
