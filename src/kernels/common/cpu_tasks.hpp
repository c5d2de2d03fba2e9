// The host's side of cpu_tasks.cl: how a launch on a CPU is cut into tasks, and what that takes.
#pragma once

#include "kernels/common/family.hpp"
#include "kernels/common/prelude.hpp"

namespace gemmsmith::kernels {

/// Of all that a CPU kernel keeps in scratch, in reals: at least a cache line and the widest
/// vector.
inline constexpr int scratch_alignment = 16;

/// A multiple of every vector's width, and a divisor of every block that shares a scale. Cuts of k
/// fall on it where they can.
inline constexpr int k_granule = 32;

/// Loops over lanes, where a compiler does not unroll them, in finishing one result.
inline constexpr int iterations_to_finish = 24;

/// What a kernel asks of its tasks.
struct TaskRules {
  Shape most;               ///< its k counts for nothing
  Shape granule;            ///< likewise
  double best_aspect = 1;   ///< rows for each column, in the task that repeats the least work
  bool are_dynamic = false; ///< handed out by a counter, not in fixed shares
  bool splits_k = false;
};

/// One launch, cut up.
struct Tasks {
  Shape shape;    ///< of the largest
  Index slab = 0; ///< the most steps of k that it takes at a time
  double count = 0;
  Index slot_reals = 0, shared_reals = 0;
  bool are_dynamic = false, splits_k = false;
};

/// The size, a multiple of `granule`, that cuts `extent` into `parts` nearly equal ones.
constexpr Index even_part(Index extent, Index parts, Index granule) {
  return core::round_up(core::ceil_div(extent, parts), granule);
}

/// The largest tasks that give all threads about the same work, and the partial sums that they
/// share. The slab and the slot are left to the family.
Tasks cut_into_tasks(const Problem& problem, const DeviceTraits& device, const TaskRules& rules);

/// Of nearly equal slabs, none deeper than `most`.
Index slab_depth(Index k, Index most);

Geometry geometry_of(const Tasks& tasks, const Problem& problem, const DeviceTraits& device);

/// What one task takes, apart from waiting for memory.
struct TaskCost {
  double cycles = 0, loop_iterations = 0;
};

/// What it costs to begin each run of memory in a part of an operand, before a prefetcher follows.
double cycles_to_start_runs(const core::Access& operand, Index lines, Index depth, Index slab,
                            const Problem& problem);

Estimate estimate_of(const Tasks& tasks, const TaskCost& cost, const Problem& problem,
                     const DeviceTraits& device);

/// Whether the result is too small for threads to share well, and k deep enough to share instead.
bool may_gain_from_splitting_k(const Problem& problem, const DeviceTraits& device);

/// Whether the product takes longer than its launch. Shorter ones all share one program.
bool is_worth_a_special_kernel(const Problem& problem, const DeviceTraits& device);

/// The elements of a sum's type in a vector, at least one number's worth.
int cpu_vector_width(const Problem& problem, const DeviceTraits& device);

/// Processors with vectors of 64 bytes have 32 registers, and the others 16.
bool has_many_registers(const DeviceTraits& device);

/// Why a kernel that runs tasks in a tile of so many vectors cannot take `problem`, if so.
std::optional<std::string> task_objection(int vector_width, int vectors, const Problem& problem,
                                          const DeviceTraits& device);

/// The program of a source that includes cpu_tasks.cl, and whose main kernel is `multiply`.
Program task_program(Prelude prelude, std::string_view source, bool splits_k);

} // namespace gemmsmith::kernels
