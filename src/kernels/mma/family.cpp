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
constexpr double emulation_slowdown = 25;
/// A work-group that has its core to itself waits this long for each stage.
constexpr double least_cycles_per_stage = 420;
constexpr double cycles_per_tile = 6000, cycles_to_start = 1500;

double stage_cycles(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  const bool is_split = matrix_precision(problem) == Precision::split_f16;
  const double multiply_adds = (is_split ? 1.5 : 1) * s.tile_m * s.tile_n * s.tile_k;
  if (s.emulated == 1) {
    return emulation_slowdown * multiply_adds / core_lanes(problem, device);
  }
  const double line_bytes = s.tile_k * part_bytes(problem);
  const auto copying = [line_bytes](const Source& source, int lines) {
    return lines * line_bytes /
           (source.is_aligned ? copied_bytes_per_cycle : unaligned_bytes_per_cycle);
  };
  const auto [a, b] = sources_of(problem);
  const int waves = threads(s) / wave_width;
  return multiply_adds / lanes_of(*instruction_for(s, problem, device), device) *
             std::max(core::architecture(device.architecture).schedulers / (2.0 * waves), 1.0) +
         copying(a, s.tile_m) + copying(b, s.tile_n / core::parts_of(problem.types.operand)) +
         waves * (s.wave_m + s.wave_n) * line_bytes / read_bytes_per_cycle;
}

Footprint footprint(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  // Fragments take about half as many registers as the sums.
  const Index sum_bytes =
      Index{s.wave_m} * s.wave_n / wave_width * core::size_of(problem.types.sum);
  return footprint_of(threads(s), sum_bytes * 3 / 2, local_bytes(s, problem), device);
}

Estimate estimate(const Settings& s, const Jobs& jobs, const Problem& problem,
                  const DeviceTraits& device) {
  const double stages_per_step = (matrix_precision(problem) == Precision::split_f16 ? 2.0 : 1.0) *
                                 core::parts_of(problem.types.operand) / s.tile_k;
  const double busy = stage_cycles(s, problem, device);
  const auto round_cycles = [&](double groups, double depth) {
    return depth * stages_per_step * std::max(groups * busy, least_cycles_per_stage) +
           groups * cycles_per_tile * s.tile_m * s.tile_n / (128 * 128);
  };
  const Pace pace = pace_of(footprint(s, problem, device).resident, problem, device);
  const double cycles = cycles_to_start + busiest_cycles(jobs, pace, round_cycles);
  // As if no loop were unrolled, which is how Clover compiles for llvmpipe.
  const Index iterations = (slot_count(problem) + s.tile_k) * s.wave_m * s.wave_n / 8;
  const Estimate multiply{.seconds = launched_seconds(cycles, jobs, pace),
                          .work_items = static_cast<double>(jobs.groups()) * threads(s),
                          .loop_iterations = static_cast<double>(iterations)};
  return with_packing(with_reduction(multiply, jobs), problem, device);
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

  std::span<const Parameter> parameters() const override {
    static constexpr std::array all = parameters_of(fields);
    return all;
  }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("mma {}x{}x{}{}{}", s.tile_m, s.tile_n, s.tile_k,
                       s.emulated == 1 ? " emulated" : "", label_of(cuts_of(s)));
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    if (problem.repairs) return {};
    std::vector<Settings> offered;
    for (const Settings& s : default_settings(problem, device)) {
      offer_with_cuts(offered, s, tile_of(s, problem), mma::footprint(s, problem, device).resident,
                      problem, device, [&](const Jobs& jobs) {
                        return mma::estimate(s, jobs, problem, device).seconds;
                      });
    }
    std::vector<Config> configs;
    configs.reserve(offered.size());
    for (const Settings& s : offered) configs.push_back(pack(fields, s));
    return configs;
  }

  std::optional<Config> stand_in(const Problem& problem) const override {
    return pack(fields, emulated_settings(problem));
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    return mma::objection(unpack(fields, config), problem, device);
  }

  Shape granule(const Config& config) const override { return tile_of(unpack(fields, config), {}); }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    return mma::estimate(s, jobs_for(s, problem), problem, device);
  }

  Footprint footprint(const Config& config, const Problem& problem,
                      const DeviceTraits& device) const override {
    return mma::footprint(unpack(fields, config), problem, device);
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    return packed_geometry(
        panel, geometry_of(jobs_for(unpack(fields, config), panel), panel, device), device);
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const MatrixInstruction& instruction = *instruction_for(s, problem, device);
    Prelude prelude(problem, device, parameters(), config);
    define_packing(prelude, problem);
    define_copies(prelude, problem);
    define_instruction(prelude, instruction);
    define_operands(prelude, instruction, part_bytes(problem));
    return after_packing(program_of(prelude, embedded::mma_cl, threads(s), cuts_of(s), device),
                         problem, device);
  }

  Precision precision(const Problem& problem) const override { return matrix_precision(problem); }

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
