#include "kernels/common/packing.hpp"

#include "embedded/pack_cl.hpp"
#include "kernels/common/chunk.hpp"
#include "kernels/common/marks.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::kernels {
namespace {

using core::Access;
using core::ceil_div;
using core::packed_step;
using core::round_up;

/// As in packed.cl and pack.cl.
enum class Packing : std::uint8_t { in_place, copied, rounded, split };
constexpr int scales_past_edge = 256, scale_bytes = 8;
constexpr int block_lines = 4, block_depth = 8;

/// Below this, the split's own roundings would use up too much of the element bound.
constexpr Index least_split_depth = 128;

/// Of lines, and of each part of scratch.
constexpr int alignment_bytes = 128;
constexpr int largest_group = 256;

/// Fitted to an H200. A work-group's sweeps of k follow one another, each at memory's latency.
constexpr double share_of_bandwidth = 0.9, unaligned_share = 0.6;
constexpr double cycles_per_sweep = 4000, cycles_per_group = 3000;
constexpr int resident_packers = 2;

Packing packing_of(const Problem& problem) {
  if (core::size_of(problem.types.operand) == 2) return Packing::copied;
  switch (matrix_precision(problem)) {
    case Precision::split_f16: return Packing::split;
    case Precision::f16: return Packing::rounded;
    default: return Packing::in_place;
  }
}

Source source_of(const Access& access, Index lines, const Problem& problem) {
  const int width = core::widest_load_bytes / core::size_of(problem.types.operand);
  const bool is_aligned = has_aligned_rows(access, width);
  const Packing packing = packing_of(problem);
  if (packing != Packing::in_place && (packing != Packing::copied || !is_aligned)) {
    return {.is_packed = true, .k_contiguous = true, .is_aligned = true, .is_ragged = false};
  }
  const bool k_contiguous = core::is_k_contiguous(access);
  return {.is_packed = false,
          .k_contiguous = k_contiguous,
          .is_aligned = is_aligned,
          .is_ragged = is_aligned && (k_contiguous ? problem.shape.k : lines) % width != 0};
}

/// A packed operand: its scales, if it has any, and then its lines.
struct Extent {
  Index pitch;       ///< in slots
  Index slots_start; ///< in bytes, like `bytes`
  Index bytes;
};

Extent extent_of(Packing packing, Index lines, Index k) {
  const Index slots = round_up(k, packed_step) * (packing == Packing::split ? 2 : 1);
  const Index pitch = round_up(slots, alignment_bytes / 2);
  const Index scales = packing == Packing::copied ? 0 : (lines + scales_past_edge) * scale_bytes;
  const Index slots_start = round_up(scales, alignment_bytes);
  return {.pitch = pitch, .slots_start = slots_start, .bytes = slots_start + 2 * lines * pitch};
}

int group_size(const DeviceTraits& device) { return group_size_up_to(largest_group, device); }

/// Few quads keep what a group reads twice in cache. Short lines need more to occupy its
/// work-items, and lines that lie side by side to fill memory's sectors.
Index quads_in_group(const Access& access, Index lines, Index k, const DeviceTraits& device) {
  const int items = group_size(device);
  Index quads = items / static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(
                            ceil_div(std::max<Index>(k, 1), block_depth))));
  if (!core::is_k_contiguous(access)) {
    const Index places = Index{resident_packers} * core::core_count(device);
    const auto to_fill_them = static_cast<std::uint64_t>(ceil_div(lines, block_lines * places));
    quads =
        std::max(quads, std::clamp<Index>(static_cast<Index>(std::bit_ceil(to_fill_them)), 2, 8));
  }
  return std::clamp<Index>(quads, 1, std::max(items / 2, 1));
}

/// One operand's part in a launch.
struct PackJob {
  std::array<Index, 4> places{}; ///< its slots, pitch and scales, and its quads in a group
  Index groups = 0, scratch_bytes = 0;
  bool is_prepacked = false;
};

PackJob job_for(const Access& access, Index lines, const Problem& problem, Index scratch_start,
                const DeviceTraits& device) {
  const Packing packing = packing_of(problem);
  if (lines == 0 || !source_of(access, lines, problem).is_packed) return {};
  if (access.prepacked && access.prepacked->precision == matrix_precision(problem)) {
    const core::Prepacked& whole = *access.prepacked;
    const Extent extent = extent_of(packing, whole.lines, whole.k);
    const Index slot =
        whole.first_line * extent.pitch + whole.first_k * (packing == Packing::split ? 2 : 1);
    return {.places = {extent.slots_start + 2 * slot, extent.pitch, whole.first_line * scale_bytes},
            .is_prepacked = true};
  }
  const Extent extent = extent_of(packing, lines, problem.shape.k);
  const Index quads = quads_in_group(access, lines, problem.shape.k, device);
  return {.places = {scratch_start + extent.slots_start, extent.pitch, scratch_start, quads},
          .groups = ceil_div(lines, quads * block_lines),
          .scratch_bytes = extent.bytes};
}

struct PackJobs {
  PackJob a, b;
};

PackJobs pack_jobs_for(const Problem& problem, Index scratch_start, const DeviceTraits& device) {
  const PackJob a = job_for(problem.a, problem.shape.m, problem, scratch_start, device);
  return {
      .a = a,
      .b = job_for(problem.b, problem.shape.n, problem, scratch_start + a.scratch_bytes, device)};
}

bool loads_fours(const Access& access, const Problem& problem) {
  // A vector of four doubles needs more alignment than a problem records.
  return problem.types.operand != Type::f64 && access.compression.bits == 0 &&
         has_aligned_rows(access, 4);
}

Program pack_program(const Problem& problem, const DeviceTraits& device) {
  // The output plays no part, so it should not make for another program.
  Problem inputs{.types = core::types_for(problem.types.operand), .a = problem.a, .b = problem.b};
  inputs.types.sum = Type::f32;
  if (problem.epilogue.bias) inputs.epilogue.bias = Type::f32;
  Prelude prelude(inputs, device);
  prelude.define("VECTOR_WIDTH", 1);
  prelude.define("PACKING", static_cast<int>(packing_of(problem)));
  prelude.define("GROUP_SIZE", group_size(device));
  prelude.define("A_K_CONTIGUOUS", core::is_k_contiguous(problem.a));
  prelude.define("B_K_CONTIGUOUS", core::is_k_contiguous(problem.b));
  prelude.define("A_ALIGNED", loads_fours(problem.a, problem));
  prelude.define("B_ALIGNED", loads_fours(problem.b, problem));
  return {.source = prelude.before(embedded::pack_cl),
          .entries = {{.name = "pack", .group_size = group_size(device)}}};
}

} // namespace

bool has_aligned_rows(const Access& access, int width) {
  const bool k_contiguous = core::is_k_contiguous(access);
  const Index across = k_contiguous ? access.line_stride : access.k_stride;
  return aligned_width(access) % width == 0 && across > 0 && across < max_pitch;
}

Precision matrix_precision(const Problem& problem) {
  const Type type = problem.types.operand;
  return problem.shortcut.value_or(type == Type::f32 ? Precision::split_f16
                                                     : core::precision_of(type));
}

Precision slot_precision(const Problem& problem) {
  const Precision precision = matrix_precision(problem);
  return precision == Precision::split_f16 ? Precision::f16 : precision;
}

int slot_bytes(const Problem& problem) {
  return packing_of(problem) == Packing::in_place ? core::size_of(problem.types.operand) : 2;
}

Index slot_count(const Problem& problem) {
  const Index k = problem.shape.k;
  return packing_of(problem) == Packing::split ? 2 * round_up(k, packed_step) : k;
}

std::optional<std::string> matrix_objection(const Problem& problem) {
  const Precision precision = matrix_precision(problem);
  const Type type = problem.types.operand;
  if (problem.shape.k == 0) return "it needs k of at least 1";
  if (problem.repairs) return "it cannot repair another kernel's results";
  if (problem.accuracy == Accuracy::strict && precision != Precision::f64) {
    return "strict accuracy rules out matrix units, except for f64";
  }
  if (type == Type::c64) return "it cannot split complex operands";
  if (core::is_batched(problem)) {
    const auto [a, b] = sources_of(problem);
    if (a.is_packed || b.is_packed || problem.batch.kind == core::Batch::Kind::varied) {
      return "it takes a batch only if that has one size, and operands that need no packing";
    }
  }
  if (core::is_compressed(problem) && packing_of(problem) < Packing::rounded) {
    return "it widens compressed operands only as it splits or rounds them";
  }
  const bool converts = core::size_of(type) > 2 &&
                        (precision == Precision::f16 || precision == Precision::split_f16 ||
                         (precision == Precision::tf32 && type == Type::f32));
  if (problem.shortcut && !converts) {
    return fmt::format("it cannot multiply {} in {}", core::name_of(type),
                       core::name_of(precision));
  }
  if (needs_repair(problem) && problem.shape.k < least_split_depth) {
    return fmt::format("split operands need k of at least {}", least_split_depth);
  }
  return std::nullopt;
}

bool needs_repair(const Problem& problem) {
  return problem.types.operand == Type::f32 && !problem.shortcut;
}

Sources sources_of(const Problem& problem) {
  return {.a = source_of(problem.a, problem.shape.m, problem),
          .b = source_of(problem.b, problem.shape.n, problem)};
}

void define_packing(Prelude& prelude, const Problem& problem) {
  const auto [a, b] = sources_of(problem);
  prelude.define("VECTOR_WIDTH", 2);
  prelude.define("READS_C", problem.reads_c);
  prelude.define("PACKING", static_cast<int>(packing_of(problem)));
  prelude.define("LEAVES_MARKS", needs_repair(problem));
  prelude.define("A_PACKED", a.is_packed);
  prelude.define("B_PACKED", b.is_packed);
  prelude.define("A_K_CONTIGUOUS", a.k_contiguous);
  prelude.define("B_K_CONTIGUOUS", b.k_contiguous);
}

std::vector<Program> after_packing(Program multiply, const Problem& problem,
                                   const DeviceTraits& device) {
  const auto [a, b] = pack_jobs_for(problem, 0, device);
  if (a.groups + b.groups == 0) return {std::move(multiply)};
  return {pack_program(problem, device), std::move(multiply)};
}

Geometry packed_geometry(const Problem& problem, const Geometry& own, const DeviceTraits& device) {
  const Index own_start = needs_repair(problem) ? mark_bytes(problem.shape) : 0;
  const Index operands_start = own_start + round_up(own.scratch_bytes, alignment_bytes);
  const auto [a, b] = pack_jobs_for(problem, operands_start, device);

  std::array<Index, 16> places{};
  *std::ranges::copy(b.places, std::ranges::copy(a.places, places.begin()).out).out = own_start;
  if (own.extras) std::ranges::copy(*own.extras, places.end() - own.extras->size());
  const Index pack_groups = a.groups + b.groups;
  return {
      .groups =
          pack_groups > 0 ? std::array{pack_groups, own.groups[0], own.groups[1]} : own.groups,
      .scratch_bytes = operands_start + a.scratch_bytes + b.scratch_bytes,
      .writers = own.writers,
      .packed = {
          {.places = places, .a_is_prepacked = a.is_prepacked, .b_is_prepacked = b.is_prepacked}}};
}

Estimate with_packing(Estimate multiply, const Problem& problem, const DeviceTraits& device) {
  // Where the launch is all of the time, a kernel that needs no probe should win.
  multiply.seconds = std::max(multiply.seconds, core::launch_seconds(device));
  const auto [a, b] = pack_jobs_for(problem, 0, device);
  if (a.groups + b.groups == 0) return multiply;

  double bytes = 0;
  double cycles = 0;
  double longest = 0;
  const auto add = [&](const PackJob& job, const Access& access, Index lines) {
    if (job.groups == 0) return;
    const auto k = static_cast<double>(problem.shape.k);
    const double read = static_cast<double>(lines) * k * core::size_of(problem.types.operand);
    bytes += (read + static_cast<double>(job.scratch_bytes)) /
             (loads_fours(access, problem) ? share_of_bandwidth : unaligned_share);
    const Index sweeps =
        ceil_div(problem.shape.k * job.places[3], Index{block_depth} * group_size(device));
    const double own = cycles_per_group + cycles_per_sweep * static_cast<double>(2 * sweeps - 1);
    cycles += own * static_cast<double>(job.groups);
    longest = std::max(longest, own);
    multiply.loop_iterations =
        std::max(multiply.loop_iterations, 100.0 * static_cast<double>(sweeps));
  };
  add(a, problem.a, problem.shape.m);
  add(b, problem.b, problem.shape.n);

  const double busiest = std::max(longest, cycles / (resident_packers * core::core_count(device)));
  multiply.seconds +=
      core::chained_launch_seconds(device) +
      std::max(bytes / core::memory_bandwidth(device), busiest / (1e6 * device.clock_mhz));
  // However little they do, queued launches follow one another no faster than this.
  multiply.seconds = std::max(multiply.seconds, 2 * core::launch_seconds(device));
  multiply.work_items =
      std::max(multiply.work_items, static_cast<double>(a.groups + b.groups) * group_size(device));
  return multiply;
}

Prepacking prepacking(const Problem& problem, const DeviceTraits& device) {
  return {.program = pack_program(problem, device),
          .geometry = packed_geometry(problem, {}, device)};
}

} // namespace gemmsmith::kernels
