#include "kernels/cpu/family.hpp"

#include "embedded/cpu_cl.hpp"
#include "kernels/common/cpu_grid.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::kernels::cpu {
namespace {

using core::ceil_div;
using core::round_up;

struct Settings {
  int tile_m;           ///< rows of the register tile
  int tile_vectors;     ///< vectors in each of them
  int vector_width;     ///< elements in a vector
  int prepack;          ///< 1 packs the operands once, in a launch of its own; 0 in each task
  int dynamic;          ///< 1 hands tasks out by an atomic counter, which needs prepack
  int depth;            ///< the most steps of k in a slab
  int block_m, block_n; ///< the most rows and columns in a task
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Field<Settings>, 8> fields{{
    {{"tile_m", 1, 16}, &Settings::tile_m},
    {{"tile_vectors", 1, 8}, &Settings::tile_vectors},
    {{"vector_width", 1, 16}, &Settings::vector_width},
    {{"prepack", 0, 1}, &Settings::prepack},
    {{"dynamic", 0, 1}, &Settings::dynamic},
    {{"depth", 1, 4096}, &Settings::depth},
    {{"block_m", 1, 4096}, &Settings::block_m},
    {{"block_n", 1, 4096}, &Settings::block_n},
}};
// NOLINTEND(modernize-use-designated-initializers)

/// Of the packed operands, in elements: at least a cache line and the widest vector.
constexpr int alignment = 16;
constexpr int pack_panels = 16;
/// Enough that the thread that ends last keeps the others waiting for little.
constexpr Index tasks_per_thread = 8;
/// Fewer where each task packs for itself, since every cut repeats some packing.
constexpr Index packing_tasks_per_thread = 2;

constexpr double share_of_peak = 0.85;
constexpr double cycles_to_pack_a_byte = 0.35;
constexpr int wide_vector_bytes = 64;

constexpr int tile_n(const Settings& s) { return s.tile_vectors * s.vector_width; }

/// The sums, a row of B and an element of A nearly fill the registers: 32 of them where vectors
/// have 64 bytes, else 16.
Settings default_settings(Type type, const DeviceTraits& device) {
  const int width = core::vector_width(device, type);
  const int size = core::size_of(type);
  const bool many_registers = width * size >= wide_vector_bytes;
  return {.tile_m = 6,
          .tile_vectors = many_registers ? 4 : 2,
          .vector_width = width,
          .prepack = 1,
          .dynamic = 1,
          .depth = 256,
          .block_m = 192,
          .block_n = 1024 / size};
}

/// The size, a multiple of `granule`, that cuts `extent` into `parts` nearly equal ones.
Index even_part(Index extent, Index parts, Index granule) {
  return round_up(ceil_div(extent, parts), granule);
}

Shape task_shape(const Settings& s, const Shape& shape, Index threads) {
  Index parts_m = ceil_div(shape.m, s.block_m);
  Index parts_n = ceil_div(shape.n, s.block_n);
  const Index per_thread = s.prepack == 1 ? tasks_per_thread : packing_tasks_per_thread;
  const Index wanted = threads > 1 ? per_thread * threads : 1;
  for (;;) {
    const Shape task{.m = even_part(shape.m, parts_m, s.tile_m),
                     .n = even_part(shape.n, parts_n, tile_n(s)),
                     .k = even_part(shape.k, ceil_div(shape.k, s.depth), 1)};
    const bool is_one_tile = task.m == s.tile_m && task.n == tile_n(s);
    if (is_one_tile || (parts_m * parts_n >= wanted)) return task;
    const bool cut_rows = task.n == tile_n(s) || (task.m > s.tile_m && 2 * task.m > task.n);
    ++(cut_rows ? parts_m : parts_n);
  }
}

/// In elements, of A's panels and B's.
Index packed_size(const Settings& s, const Shape& shape) {
  return round_up(round_up(shape.m, s.tile_m) * shape.k, alignment) +
         round_up(round_up(shape.n, tile_n(s)) * shape.k, alignment);
}

/// As in epilogue.cl.
bool output_holds_sums(const Problem& problem) {
  const core::Types& types = problem.types;
  return problem.epilogue == core::Epilogue{} && !core::needs_carry(types) &&
         types.addend == types.output;
}

class Cpu final : public Family {
 public:
  std::string_view name() const override { return "cpu"; }

  std::vector<Parameter> parameters() const override { return parameters_of(fields); }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("cpu {}x{}{}", s.tile_m, tile_n(s), s.prepack == 1 ? " prepacked" : "");
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    if (device.architecture != core::ArchitectureId::cpu) return {};
    const Settings prepacked = default_settings(problem.types.sum, device);
    Settings one_launch = prepacked;
    one_launch.prepack = one_launch.dynamic = 0;
    return {pack(fields, prepacked), pack(fields, one_launch)};
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& /*device*/) const override {
    const Settings s = unpack(fields, config);
    if (!std::has_single_bit(static_cast<unsigned>(s.vector_width))) {
      return "vector_width must be a power of two";
    }
    if (s.dynamic > s.prepack) return "dynamic needs prepack, whose launch resets the counter";
    if (core::is_batched(problem) || core::is_compressed(problem) ||
        core::is_complex(problem.types.operand))
      return "it takes only one real product of whole elements";
    if (problem.repairs) return "it cannot repair another kernel's results";
    if (problem.shape.k == 0) return "it needs k of at least 1";
    return std::nullopt;
  }

  Shape granule(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return {.m = s.tile_m, .n = tile_n(s), .k = 1};
  }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const Shape padded{.m = round_up(problem.shape.m, s.tile_m),
                       .n = round_up(problem.shape.n, tile_n(s)),
                       .k = problem.shape.k};
    const double flops = core::flops_of(padded);
    const Shape task = s.prepack == 1 ? padded : task_shape(s, problem.shape, device.compute_units);
    const double packed =
        flops / 2 * (1 / static_cast<double>(task.m) + 1 / static_cast<double>(task.n));
    const double packing = packed * core::size_of(problem.types.sum) * cycles_to_pack_a_byte /
                           (1e6 * device.clock_mhz * device.compute_units);
    // Prepacked operands pass through memory twice.
    const int passes = 1 + s.prepack;
    return {.seconds = passes * (core::launch_seconds(device) + memory_seconds(problem, device)) +
                       packing +
                       flops / (share_of_peak * core::peak_flops(device, problem.types.sum)),
            // Tasks and pieces are counted in ints, like work-items.
            .work_items = std::max(packed, flops / static_cast<double>(padded.k)) / s.tile_m,
            // One thread may take every task, and an edge tile is stored element by element.
            .loop_iterations = flops + packed};
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const Shape& shape = panel.shape;
    const Shape task = task_shape(s, shape, device.compute_units);
    const Index groups = cpu_group_count(device);
    const Index at_once = std::min(groups, ceil_div(shape.m, task.m) * ceil_div(shape.n, task.n));
    const Index packed =
        s.prepack == 1 ? alignment + packed_size(s, shape) : at_once * packed_size(s, task);
    const bool carries = task.k < shape.k && !output_holds_sums(panel);
    const Index carried = carries ? at_once * task.m * task.n : 0;
    return {.groups = {groups, groups},
            .scratch_bytes = (packed + carried) * core::size_of(panel.types.sum),
            .extras = {{static_cast<int>(task.m), static_cast<int>(task.n),
                        static_cast<int>(task.k), static_cast<int>(packed)}}};
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    Prelude prelude(problem, device, parameters(), config);
    prelude.define("ALIGNMENT", alignment);
    prelude.define("PACK_PANELS", pack_panels);
    Program program{.source = prelude.before(embedded::cpu_cl), .entries = {}};
    if (unpack(fields, config).prepack == 1) {
      program.entries.push_back({.name = "pack", .group_size = 1});
    }
    program.entries.push_back({.name = "multiply", .group_size = 1});
    return {program};
  }
};

constexpr Cpu instance;

} // namespace

const Family& family() { return instance; }

} // namespace gemmsmith::kernels::cpu
