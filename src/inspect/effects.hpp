// What instructions do to registers, for those that compilers use in index arithmetic.
#pragma once

#include "inspect/assembly.hpp"

namespace gemmsmith::inspect {

/// The sources of an instruction in one lane.
struct Inputs {
  std::uint64_t a = 0, b = 0, c = 0;
};

struct Effect {
  /// What `flag` receives.
  enum class Rule : std::uint8_t { unknown, carry, nonzero };

  /// Null for an instruction that is not modelled: its results become unknown.
  std::uint64_t (*compute)(Inputs) = nullptr;
  std::vector<Operand> sources{};
  bool ends_with_mask = false; ///< whether the last source has one bit for each lane
  Operand result{};            ///< of a vector comparison, a mask
  Operand flag{};
  Rule rule = Rule::unknown;
  Operand saved{}; ///< receives the old value of `result`
};

/// Covers what an instruction writes to registers, bar scalar loads and moves between lanes.
Effect effect_of(const Instruction& instruction, int wave_width);

} // namespace gemmsmith::inspect
