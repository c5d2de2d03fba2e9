// Finds a kernel's main loop, and says what one round of it does.
#pragma once

#include "inspect/trace.hpp"

namespace gemmsmith::inspect {

/// The vector ALU instructions between the issue of an access and the wait for it.
struct Lead {
  double least = 0; ///< of the instruction with the shortest, on average
  double mean = 0;
};

/// Counts are for one wave and one round. An inner loop counts as often as it runs, so does a
/// branch, and thus they need not be whole.
struct MainLoop {
  bool is_loop = false; ///< if the kernel runs none, all of it is counted
  double rounds = 0;
  std::array<double, unit_names.size()> by_unit{};
  std::map<std::string, double> by_opcode{};
  std::optional<Lead> load_lead{}, local_read_lead{};
  double local_cycles = 0; ///< for which it holds the banks
};

inline double count(const MainLoop& loop, Unit unit) {
  return loop.by_unit.at(static_cast<std::size_t>(unit));
}

/// Multiply-adds among the vector ALU instructions.
inline double fma_share(const MainLoop& loop) {
  const double useful = count(loop, Unit::multiply_add);
  return useful > 0 ? useful / (useful + count(loop, Unit::other_vector)) : 0;
}

/// The main loop is the innermost that holds both the busiest block of multiply-adds and a load
/// from global memory.
MainLoop main_loop(const Listing& listing, const Trace& trace);

} // namespace gemmsmith::inspect
