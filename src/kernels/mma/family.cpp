#include "kernels/mma/family.hpp"

#include "embedded/mma_cl.hpp"
#include "kernels/common/packing.hpp"
#include "kernels/common/traffic.hpp"
#include "kernels/mma/config.hpp"

#include <algorithm>

namespace gemmsmith::kernels::mma {
namespace {

// The estimate's constants, fitted to an H200. A stage takes a core the time of its instructions,
// of its copies and of its reads of fragments, which hide each other only in part.
constexpr double copied_bytes_per_cycle = 80, unaligned_bytes_per_cycle = 30;
constexpr double read_bytes_per_cycle = 400;
constexpr double emulation_slowdown = 50;
/// A work-group that has its core to itself waits this long for each stage.
constexpr double least_cycles_per_stage = 420;
constexpr double cycles_per_tile = 6000, cycles_to_start = 1500;

double stage_cycles(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  const bool is_split = matrix_precision(problem) == Precision::split_f16;
  const double multiply_adds = (is_split ? 1.5 : 1) * s.tile_m * s.tile_n * s.tile_k;
  if (s.emulated == 1) {
    const double flops_per_cycle = core::peak_flops(device, problem.types.sum) /
                                   (1e6 * device.clock_mhz * core::core_count(device));
    return emulation_slowdown * multiply_adds / flops_per_cycle;
  }
  const double line_bytes = s.tile_k * slot_bytes(problem);
  const auto copying = [line_bytes](const Source& source, int lines) {
    return lines * line_bytes /
           (source.is_aligned ? copied_bytes_per_cycle : unaligned_bytes_per_cycle);
  };
  const auto [a, b] = sources_of(problem);
  const int waves = threads(s) / wave_width;
  return multiply_adds / lanes_of(*instruction_for(s, problem, device), device) *
             std::max(core::architecture(device.architecture).schedulers / (2.0 * waves), 1.0) +
         copying(a, s.tile_m) + copying(b, s.tile_n) +
         waves * (s.wave_m + s.wave_n) * line_bytes / read_bytes_per_cycle;
}

void define_copies(Prelude& prelude, const Problem& problem) {
  const auto define = [&](std::string_view name, const Source& source) {
    prelude.define(fmt::format("{}_WIDTH", name),
                   source.is_aligned ? core::widest_load_bytes / slot_bytes(problem) : 1);
    prelude.define(fmt::format("{}_RAGGED", name), source.is_ragged);
  };
  const auto [a, b] = sources_of(problem);
  define("A", a);
  define("B", b);
  prelude.define("SLOT_BYTES", slot_bytes(problem));
}

/// The registers of A and B, as words of ampere.cl's fragments.
void define_operands(Prelude& prelude, const MatrixInstruction& instruction, int slot_bytes) {
  const int words = instruction.k / (slot_bytes == 2 ? 8 : 4);
  const int halves = instruction.m / 8;
  const char* const constraint = slot_bytes == 8 ? "d" : "r";
  define_registers(prelude, "A", halves * words, constraint,
                   [halves](int i) { return fmt::format("[{}][{}]", i % halves, i / halves); });
  define_registers(prelude, "B", words, constraint,
                   [](int i) { return fmt::format("[0][{}]", i); });
}

class Mma final : public Family {
 public:
  std::string_view name() const override { return "mma"; }

  std::vector<Parameter> parameters() const override { return parameters_of(fields); }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("mma {}x{}x{}{}", s.tile_m, s.tile_n, s.tile_k,
                       s.emulated == 1 ? " emulated" : "");
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    std::vector<Config> configs;
    for (const Settings& s : default_settings(problem, device)) configs.push_back(pack(fields, s));
    return configs;
  }

  std::optional<Config> stand_in(const Problem& problem) const override {
    return pack(fields, emulated_settings(problem));
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    return mma::objection(unpack(fields, config), problem, device);
  }

  Shape granule(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return {.m = s.tile_m, .n = s.tile_n, .k = std::max(s.tile_k, core::packed_step)};
  }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const Index tiles = tile_count(s, problem.shape);
    const auto rounds = static_cast<double>(core::ceil_div(tiles, core::core_count(device)));
    const auto stages = static_cast<double>(core::ceil_div(slot_count(problem), s.tile_k));
    const double cycles =
        stages * std::max(rounds * stage_cycles(s, problem, device), least_cycles_per_stage) +
        rounds * cycles_per_tile * s.tile_m * s.tile_n / (128 * 128);
    const double arithmetic = (cycles_to_start + cycles) / (1e6 * device.clock_mhz);
    // As if no loop were unrolled, which is how Clover compiles for llvmpipe.
    const double iterations = stages * s.tile_k * s.wave_m * s.wave_n / 8;
    return with_packing({.seconds = core::launch_seconds(device) +
                                    std::max(arithmetic, memory_seconds(problem, device)),
                         .work_items = static_cast<double>(tiles) * threads(s),
                         .loop_iterations = iterations},
                        problem, device);
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    return packed_geometry(panel, tile_count(unpack(fields, config), panel.shape), 0, device);
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const MatrixInstruction& instruction = *instruction_for(s, problem, device);
    Prelude prelude(problem, device, parameters(), config);
    define_packing(prelude, problem);
    define_copies(prelude, problem);
    define_instruction(prelude, instruction);
    define_operands(prelude, instruction, slot_bytes(problem));
    return after_packing({.source = prelude.before(embedded::mma_cl),
                          .entries = {{.name = "multiply", .group_size = threads(s)}}},
                         problem, device);
  }

  Precision precision(const Config& /*config*/, const Problem& problem) const override {
    return matrix_precision(problem);
  }

  bool leaves_marks(const Problem& problem) const override { return needs_repair(problem); }

  std::string reliance(const Config& config, const Problem& problem,
                       const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    return fmt::format(
        "{}{}{}", s.emulated == 1 ? "emulated " : "", instruction_for(s, problem, device)->name,
        local_bytes(s, problem) > device.local_bytes ? " in large local memory" : "");
  }
};

constexpr Mma instance;

} // namespace

const Family& family() { return instance; }

} // namespace gemmsmith::kernels::mma
