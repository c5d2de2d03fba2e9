#include "kernels/wgmma/family.hpp"

#include "embedded/wgmma_cl.hpp"
#include "kernels/common/job_time.hpp"
#include "kernels/common/matrix_instruction.hpp"
#include "kernels/common/packing.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>

namespace gemmsmith::kernels::wgmma {
namespace {

struct Settings {
  int tile_m, tile_n; ///< a work-group's part of the result at any time
  int stages;         ///< of 64 slots each, in local memory
  int band;           ///< rows of tiles that are walked column by column
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Field<Settings>, 4> fields{{
    {{"tile_m", 64, 128}, &Settings::tile_m},
    {{"tile_n", 64, 256}, &Settings::tile_n},
    {{"stages", 2, 12}, &Settings::stages},
    {{"band", 1, 32}, &Settings::band},
}};

/// Measured on an H200.
constexpr std::array<Settings, 4> ladder{
    {{128, 256, 4, 8}, {128, 128, 6, 8}, {128, 64, 8, 8}, {64, 64, 12, 8}}};
// NOLINTEND(modernize-use-designated-initializers)

/// As in the .cl files.
constexpr int team_rows = 64, team_size = 128, stage_slots = 64, box_row_bytes = 128;
constexpr int maps = 3, map_bytes = 128, out_rows_per_row = 2, barrier_bytes = 8;

// The estimate's constants, fitted to an H200. A stage's instructions and copies overlap only in
// part, and both slow down as more cores are busy: the clock falls, and the cache is shared.
constexpr double share_of_peak = 0.9, share_lost_when_busy = 0.06;
constexpr double copied_bytes_per_cycle = 52;
/// To gather a split stage's partial sums, where no other consumer uses the unit meanwhile.
constexpr double cycles_to_gather = 200;
constexpr double cycles_to_make_maps = 1500;
constexpr double cycles_per_tile = 600, cycles_to_store_a_byte = 0.04,
                 cycles_to_unscale_a_sum = 0.15;

constexpr int threads(const Settings& s) { return team_size * (1 + s.tile_m / team_rows); }

constexpr int stage_bytes(const Settings& s) { return (s.tile_m + s.tile_n) * box_row_bytes; }

constexpr Index local_bytes(const Settings& s) {
  return s.stages * (stage_bytes(s) + 2 * barrier_bytes) +
         s.tile_m * out_rows_per_row * box_row_bytes + maps * map_bytes;
}

constexpr Shape tile_of(const Settings& s) {
  return {.m = s.tile_m, .n = s.tile_n, .k = stage_slots};
}

/// The largest tile needs the registers that the producer can spare.
constexpr bool shifts_registers(const Settings& s) { return s.tile_m == 128 && s.tile_n == 256; }

bool is_split(const Problem& problem) { return matrix_precision(problem) == Precision::split_f16; }

const MatrixInstruction* instruction_for(const Settings& s, const Problem& problem) {
  // A split product's partial sums need registers too.
  const int columns = is_split(problem) ? std::min(s.tile_n, 128) : s.tile_n;
  return find_instruction(core::Feature::wgmma, slot_precision(problem), team_rows, columns);
}

double tile_cycles(const Settings& s, const Problem& problem, double busy,
                   const DeviceTraits& device) {
  const double sums = s.tile_m * s.tile_n;
  double multiplying = sums * stage_slots / lanes_of(*instruction_for(s, problem), device) /
                       (share_of_peak - share_lost_when_busy * busy);
  if (is_split(problem)) {
    multiplying = 1.5 * multiplying + (s.tile_m == team_rows ? cycles_to_gather : 0);
  }
  const double copying = busy * stage_bytes(s) / copied_bytes_per_cycle;
  const auto stages = static_cast<double>(core::ceil_div(slot_count(problem), stage_slots));
  const bool is_scaled = core::size_of(problem.types.operand) > 2;
  return stages * overlapped(multiplying, copying) + cycles_per_tile +
         sums * (cycles_to_store_a_byte * core::size_of(problem.types.output) +
                 (is_scaled ? cycles_to_unscale_a_sum : 0));
}

/// Turns the driver's PTX into what hopper.cl meant. setmaxnreg needs the last.
std::vector<core::Edit> edits_for_sm_90a() {
  return {{.from = "//sm_90a ", .to = ""},
          {.from = ".target sm_90", .to = ".target sm_90a"},
          {.from = ".reqntid", .to = ".minnctapersm 1\n.reqntid"}};
}

class Wgmma final : public Family {
 public:
  std::string_view name() const override { return "wgmma"; }

  std::span<const Parameter> parameters() const override {
    static constexpr std::array all = parameters_of(fields);
    return all;
  }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("wgmma {}x{}", s.tile_m, s.tile_n);
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    std::vector<Config> configs;
    if (!device.features.contains(core::Feature::wgmma) || problem.repairs) return configs;
    for (const Settings& s : ladder) {
      if (instruction_for(s, problem) != nullptr) configs.push_back(pack(fields, s));
    }
    return configs;
  }

  std::optional<Config> stand_in(const Problem& /*problem*/) const override {
    return pack(fields, ladder.front());
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    if (auto reason = matrix_objection(problem)) return reason;
    if (core::is_batched(problem)) return "it takes one product at a time";
    if (s.tile_m % team_rows != 0 || 256 % s.tile_n != 0) {
      return "tile_m must be 64 or 128, and tile_n 64, 128 or 256";
    }
    const MatrixInstruction* instruction = instruction_for(s, problem);
    if (instruction == nullptr || !has(device, *instruction)) {
      return fmt::format("the device has no wgmma instruction for {}",
                         core::name_of(slot_precision(problem)));
    }
    return resource_objection(threads(s), local_bytes(s), core::most_local_bytes(device), device);
  }

  Shape granule(const Config& config) const override { return tile_of(unpack(fields, config)); }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const Index tiles = tile_count(tile_of(s), problem);
    const int cores = core::core_count(device);
    const auto rounds = static_cast<double>(core::ceil_div(tiles, cores));
    const double busy = static_cast<double>(tiles) / (rounds * cores);
    const double cycles = cycles_to_make_maps + rounds * tile_cycles(s, problem, busy, device);
    const double seconds =
        std::max(cycles / (1e6 * device.clock_mhz), memory_seconds(problem, device));
    // Tiles are counted in ints, like work-items.
    return with_packing({.seconds = queued_seconds(seconds, 1, core::launch_seconds(device)),
                         .work_items = static_cast<double>(tiles)},
                        problem, device);
  }

  Footprint footprint(const Config& config, const Problem& /*problem*/,
                      const DeviceTraits& /*device*/) const override {
    // The registers are shared out by hand, and one group stays on each core.
    const Settings s = unpack(fields, config);
    return {.threads = threads(s), .local_bytes = local_bytes(s)};
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    const Index groups =
        std::min<Index>(tile_count(granule(config), panel), core::core_count(device));
    return packed_geometry(panel, {.groups = {groups}, .scratch_bytes = groups * maps * map_bytes},
                           device);
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    Prelude prelude(problem, device, parameters(), config);
    prelude.define("EMULATED", 0);
    prelude.define("SHIFTS_REGISTERS", shifts_registers(s));
    prelude.define("MAPS", maps);
    prelude.define("MAX_PITCH", fmt::format("{}L", max_pitch));
    define_packing(prelude, problem);
    define_instruction(prelude, *instruction_for(s, problem));
    return after_packing({.source = prelude.before(embedded::wgmma_cl),
                          .entries = {{.name = "multiply", .group_size = threads(s)}},
                          .edits = edits_for_sm_90a()},
                         problem, device);
  }

  Precision precision(const Problem& problem) const override { return matrix_precision(problem); }

  bool leaves_marks(const Problem& problem) const override { return needs_repair(problem); }

  std::string reliance(const Config& config, const Problem& problem,
                       const DeviceTraits& /*device*/) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("{}{}{}", instruction_for(s, problem)->name,
                       is_split(problem) ? " from registers" : "",
                       shifts_registers(s) ? " with setmaxnreg" : "");
  }
};

constexpr Wgmma instance;

} // namespace

const Family& family() { return instance; }

} // namespace gemmsmith::kernels::wgmma
