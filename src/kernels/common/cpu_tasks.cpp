#include "kernels/common/cpu_tasks.hpp"

#include "kernels/common/cpu_grid.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gemmsmith::kernels {
namespace {

using core::ceil_div;
using core::round_up;

/// Threads may idle for the rest of a launch's time.
constexpr double least_busy_share = 0.95;

/// Above any budget, and far from overflow.
constexpr double most_reals = 0x1p58;

/// With fixed shares the slowest thread sets the pace, and it is the slower the more there are.
constexpr double lag_for_each_doubling = 0.04;

/// Enough that the thread that ends last keeps the others waiting for little.
constexpr double dynamic_tasks_per_thread = 8;

/// Of the shorter of arithmetic and memory traffic, which the longer does not hide.
constexpr double exposed_share = 0.4;

double task_count(const Problem& problem, const Shape& task) {
  return core::panel_count(problem.shape, task) * static_cast<double>(problem.batch.count);
}

double area_of(const Shape& shape) {
  return static_cast<double>(shape.m) * static_cast<double>(shape.n);
}

bool keep_threads_busy(const Tasks& tasks, const DeviceTraits& device) {
  const double each = tasks.count / device.compute_units;
  if (device.compute_units == 1) return true;
  return each >=
         (tasks.are_dynamic ? dynamic_tasks_per_thread : least_busy_share * std::ceil(each));
}

/// The axis to cut once more, or null if the task can shrink no further.
Index Shape::* next_cut(const Shape& task, const TaskRules& rules) {
  if (rules.splits_k && task.k > k_granule) return &Shape::k;
  const bool has_rows = task.m > rules.granule.m, has_cols = task.n > rules.granule.n;
  if (!has_rows) return has_cols ? &Shape::n : nullptr;
  const bool is_tall =
      static_cast<double>(task.m) > rules.best_aspect * static_cast<double>(task.n);
  return is_tall || !has_cols ? &Shape::m : &Shape::n;
}

} // namespace

Tasks cut_into_tasks(const Problem& problem, const DeviceTraits& device, const TaskRules& rules) {
  const Shape& whole = problem.shape;
  Shape parts{.m = ceil_div(whole.m, rules.most.m), .n = ceil_div(whole.n, rules.most.n), .k = 1};
  Tasks tasks{.shape = {}, .are_dynamic = rules.are_dynamic, .splits_k = rules.splits_k};
  for (;;) {
    tasks.shape = {.m = even_part(whole.m, parts.m, rules.granule.m),
                   .n = even_part(whole.n, parts.n, rules.granule.n),
                   .k = std::min(whole.k, even_part(whole.k, parts.k, k_granule))};
    tasks.count = task_count(problem, tasks.shape);
    const auto axis = next_cut(tasks.shape, rules);
    if (axis == nullptr || keep_threads_busy(tasks, device)) break;
    ++(parts.*axis);
  }
  if (rules.splits_k) {
    const Shape padded{.m = whole.m, .n = round_up(whole.n, scratch_alignment)};
    const Index layers = problem.batch.count * ceil_div(whole.k, tasks.shape.k) *
                         core::parts_of(problem.types.operand);
    tasks.shared_reals =
        static_cast<Index>(std::min(area_of(padded) * static_cast<double>(layers), most_reals));
  }
  return tasks;
}

Index slab_depth(Index k, Index most) {
  return std::min({k, most, even_part(k, ceil_div(k, most), k_granule)});
}

Geometry geometry_of(const Tasks& tasks, const Problem& problem, const DeviceTraits& device) {
  const Index groups = cpu_group_count(device);
  const auto slots = static_cast<Index>(std::min(tasks.count, static_cast<double>(groups)));
  const auto [m, n, k] = tasks.shape;
  return {.groups = {groups, groups},
          .scratch_bytes =
              (slots * tasks.slot_reals + tasks.shared_reals) * core::size_of(problem.types.sum),
          .extras = {{static_cast<int>(m), static_cast<int>(n), static_cast<int>(k),
                      static_cast<int>(tasks.slab)}}};
}

double cycles_to_start_runs(const core::Access& operand, Index lines, Index depth, Index slab,
                            const Problem& problem) {
  constexpr double page_bits = 8 * 4096, cycles_for_a_new_page = 60;
  const bool along_k = core::is_k_contiguous(operand);
  const auto runs = static_cast<double>(along_k ? lines * ceil_div(depth, slab) : depth);
  const double bits_apart =
      std::abs(static_cast<double>(along_k ? operand.line_stride : operand.k_stride)) *
      core::element_bits(problem.types.operand, operand.compression);
  return runs * cycles_for_a_new_page * std::min(bits_apart / page_bits, 1.0);
}

Estimate estimate_of(const Tasks& tasks, const TaskCost& cost, const Problem& problem,
                     const DeviceTraits& device) {
  const double rounds = std::ceil(tasks.count / device.compute_units);
  const double busy_share = tasks.count / (rounds * device.compute_units);
  const double cycle = 1e-6 / device.clock_mhz;
  const double straggling =
      tasks.are_dynamic ? 1 : 1 + lag_for_each_doubling * std::log2(device.compute_units);
  const double arithmetic = rounds * straggling * cost.cycles * cycle;
  const double memory = memory_seconds(problem, device) / busy_share;
  const auto groups = static_cast<double>(cpu_group_count(device));
  Estimate estimate{.seconds = core::launch_seconds(device) + std::max(arithmetic, memory) +
                               exposed_share * std::min(arithmetic, memory),
                    // Tasks are counted in 32 bits, like work-items.
                    .work_items = tasks.count,
                    .loop_iterations = std::ceil(tasks.count / groups) * cost.loop_iterations};
  if (tasks.splits_k) {
    const auto reals = static_cast<double>(tasks.shared_reals);
    estimate.seconds += core::launch_seconds(device) + 2 * reals *
                                                           core::size_of(problem.types.sum) /
                                                           core::memory_bandwidth(device);
    estimate.work_items = std::max(estimate.work_items, reals);
    estimate.loop_iterations =
        std::max(estimate.loop_iterations, iterations_to_finish * reals / groups);
  }
  return estimate;
}

bool may_gain_from_splitting_k(const Problem& problem, const DeviceTraits& device) {
  constexpr double results_that_suit_a_thread = 32768;
  const auto [m, n, k] = problem.shape;
  const double results = area_of(problem.shape) * static_cast<double>(problem.batch.count);
  return device.compute_units > 1 && problem.batch.count < cpu_group_count(device) &&
         results <= results_that_suit_a_thread * device.compute_units && k >= 4 * std::min(m, n) &&
         is_worth_a_special_kernel(problem, device);
}

bool is_worth_a_special_kernel(const Problem& problem, const DeviceTraits& device) {
  // A product costs about as much as this many elements to start and to finish.
  constexpr Index overhead = 256;
  constexpr double elements_in_a_launch = 32768;
  const auto [m, n, k] = problem.shape;
  const double elements =
      static_cast<double>(m + n) * static_cast<double>(k) + area_of(problem.shape) + overhead;
  return device.architecture == core::ArchitectureId::cpu &&
         elements * static_cast<double>(problem.batch.count) >= elements_in_a_launch;
}

int cpu_vector_width(const Problem& problem, const DeviceTraits& device) {
  return std::max(core::vector_width(device, problem.types.sum),
                  core::parts_of(problem.types.operand));
}

bool has_many_registers(const DeviceTraits& device) {
  return device.f32_vector_width * core::size_of(Type::f32) >= 64;
}

std::optional<std::string> task_objection(int vector_width, int vectors, const Problem& problem,
                                          const DeviceTraits& device) {
  if (!std::has_single_bit(static_cast<unsigned>(vector_width))) {
    return "vector_width must be a power of two";
  }
  if (vector_width < core::parts_of(problem.types.operand)) {
    return "vector_width is 1 but must be at least 2 for complex numbers";
  }
  // Its time to compile grows with the square of a kernel's loads and stores, lane by lane.
  if (device.architecture == core::ArchitectureId::llvmpipe && (vector_width > 4 || vectors > 4)) {
    return "llvmpipe would take many minutes over a tile of more than 4 vectors of 4";
  }
  if (problem.repairs) return "it cannot repair another kernel's results";
  if (problem.shape.k == 0) return "it needs k of at least 1";
  return std::nullopt;
}

Program task_program(Prelude prelude, std::string_view source, bool splits_k) {
  prelude.define("ALIGNMENT", scratch_alignment);
  prelude.define("K_GRANULE", k_granule);
  Program program{.source = prelude.before(source),
                  .entries = {{.name = "multiply", .group_size = 1}}};
  if (splits_k) program.entries.push_back({.name = "add_parts", .group_size = 1});
  return program;
}

} // namespace gemmsmith::kernels
