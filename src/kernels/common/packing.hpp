// The host's half of packed.cl and pack.cl: how a problem's operands reach matrix units.
#pragma once

#include "kernels/common/prelude.hpp"

#include <cstdint>

namespace gemmsmith::kernels {

/// The form in which matrix units multiply this problem's operands.
Precision matrix_precision(const Problem& problem);

/// That of one slot, and so of the instruction: split operands are f16.
Precision slot_precision(const Problem& problem);
int slot_bytes(const Problem& problem);

/// The slots that hold a line of this problem.
Index slot_count(const Problem& problem);

/// Why matrix units of any kind may not serve `problem`, if so.
std::optional<std::string> matrix_objection(const Problem& problem);

/// Whether results are held to the element bound one by one, and those in doubt left to a repair.
bool needs_repair(const Problem& problem);

/// How the multiply step finds an operand.
struct Source {
  bool is_packed;    ///< else it is read in place
  bool k_contiguous; ///< else its lines are
  bool is_aligned;   ///< for copies of 16 bytes; always so for 16-bit slots
  bool is_ragged;    ///< its edge may fall inside such a copy
};

struct Sources {
  Source a, b;
};

Sources sources_of(const Problem& problem);

/// Matrix units read no matrix in place whose rows are this many elements apart.
inline constexpr Index max_pitch = Index{1} << 36;

/// Whether its rows, whichever way they run, are dense and start at multiples of `width`.
bool has_aligned_rows(const core::Access& access, int width);

/// Defines what packed.cl and cells.cl need, and _PACKED and _K_CONTIGUOUS for each of A and B.
void define_packing(Prelude& prelude, const Problem& problem);

/// `multiply` after the program that packs, if anything is left to pack.
std::vector<Program> after_packing(Program multiply, const Problem& problem,
                                   const DeviceTraits& device);

/// For those programs, given the family's `own`. The place of its scratch follows the operands'
/// places, and its extras are the last four.
Geometry packed_geometry(const Problem& problem, const Geometry& own, const DeviceTraits& device);

/// `multiply`, the estimate for that step alone, with the cost of packing added.
Estimate with_packing(Estimate multiply, const Problem& problem, const DeviceTraits& device);

/// What packs A of `problem` once for many products: into a buffer of its own of
/// Geometry::scratch_bytes, which core::Prepacked then describes. n is 0.
struct Prepacking {
  Program program;
  Geometry geometry;
};

Prepacking prepacking(const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels
