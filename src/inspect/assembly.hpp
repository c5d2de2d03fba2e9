// One kernel of clang's assembly for AMD's chips, read into values.
#pragma once

#include "inspect/chip.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::inspect {

/// Special registers are numbered after the ordinary scalar ones.
enum ScalarRegister : std::uint8_t {
  vcc = 106,
  m0 = 124,
  exec = 126,
  scc = 128,
  scalar_count = 129
};

struct Operand {
  enum class Kind : std::uint8_t { other, constant, scalar, vector };

  Kind kind = Kind::other;
  std::size_t first = 0, count = 0; ///< registers
  std::uint64_t constant = 0;
  bool negated = false, absolute = false; ///< as a float
  bool sign_extended = false;             ///< the part that it selects
  unsigned low_bit = 0, bits = 64;        ///< that part
};

constexpr Operand scalar_operand(std::size_t first, std::size_t count = 1) {
  return {.kind = Operand::Kind::scalar, .first = first, .count = count};
}

/// The kinds of instruction that a mix tells apart.
enum class Unit : std::uint8_t {
  multiply_add,
  other_vector,
  local_read,
  local_write,
  global_load,
  global_store,
  scalar,
  wait,
  barrier,
};

inline constexpr std::array<std::string_view, 9> unit_names{
    "multiply_add", "other_vector", "local_read", "local_write", "global_load",
    "global_store", "scalar",       "wait",       "barrier"};

struct Instruction {
  std::string opcode; ///< without the suffix of its encoding
  Unit unit = Unit::scalar;
  std::vector<Operand> operands{};
  std::map<std::string, int, std::less<>> modifiers{}; ///< as in offset:16, vmcnt(0) or clamp
  std::optional<std::size_t> target{};                 ///< of a branch
};

inline int modifier(const Instruction& instruction, std::string_view name, int otherwise = 0) {
  const auto found = instruction.modifiers.find(name);
  return found == instruction.modifiers.end() ? otherwise : found->second;
}

/// Whether the next instruction may follow it.
inline bool falls_through(const Instruction& instruction) {
  return instruction.opcode != "s_endpgm" && instruction.opcode != "s_branch";
}

struct Listing {
  std::vector<Instruction> instructions;
  Resources resources;
  /// The scalar registers in which a wave finds these addresses when it starts.
  std::optional<std::size_t> dispatch_packet, arguments;
};

/// Fails if `assembly` has no such kernel.
Listing read_listing(std::string_view assembly, std::string_view kernel);

} // namespace gemmsmith::inspect
