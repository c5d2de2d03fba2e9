// How AMD's local memory serves a wave: 32 banks, each of which gives or takes a word in a cycle.
#pragma once

#include "inspect/assembly.hpp"

#include <span>

namespace gemmsmith::inspect {

/// What each lane of a ds_read or ds_write moves.
struct LocalAccess {
  bool is_read = true;
  unsigned words = 1;
  std::vector<std::uint32_t> offsets{0}; ///< in bytes; read2 and write2 are two accesses in turn
};

/// Nothing for any other instruction.
std::optional<LocalAccess> local_access(const Instruction& instruction);

struct BankCost {
  Index cycles = 0;
  Index least_cycles = 0; ///< had there been no conflict
  int ways = 0;           ///< the most words that one bank was asked for at once: 1 is no conflict

  BankCost& operator+=(const BankCost& other) {
    cycles += other.cycles;
    least_cycles += other.least_cycles;
    ways = std::max(ways, other.ways);
    return *this;
  }
};

/// For one address in each lane of a wave, of which the bits of `active` take part.
BankCost bank_cost(const LocalAccess& access, std::span<const std::uint32_t> addresses,
                   std::uint64_t active);

} // namespace gemmsmith::inspect
