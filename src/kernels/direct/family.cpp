#include "kernels/direct/family.hpp"

#include "embedded/direct_cl.hpp"
#include "kernels/common/chunk.hpp"
#include "kernels/common/job_time.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>

namespace gemmsmith::kernels::direct {
namespace {

struct Settings {
  int thread_m, thread_n; ///< a work-item's part of the result
  int depth;              ///< steps of k that it reads at once
  int group_size;
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Field<Settings>, 4> fields{{
    {{"thread_m", 1, 8}, &Settings::thread_m},
    {{"thread_n", 1, 8}, &Settings::thread_n},
    {{"depth", 1, 16}, &Settings::depth},
    {{"group_size", 1, 1024}, &Settings::group_size},
}};

constexpr std::array<Settings, 2> ladder{{{2, 4, 4, 128}, {1, 1, 4, 128}}};
// NOLINTEND(modernize-use-designated-initializers)

/// As in direct.cl.
constexpr int widest_chunk = 4;

/// Past this in every extent, local memory serves better than the cache.
constexpr Index largest_extent = 16;
constexpr int most_register_bytes = 256;
/// With an address for each load, this keeps two waves on a SIMD.
constexpr int most_gcn_register_bytes = 192;

/// Fitted to an H100. The first two are a core's, for each work-item.
constexpr double cycles_per_load = 0.3, cycles_per_tile = 1.5;
constexpr double cycles_per_block = 1800, cycles_per_round = 1500;

constexpr Shape tile_of(const Settings& s) {
  return {.m = s.thread_m, .n = s.thread_n, .k = s.depth};
}

int load_width(const core::Access& access, Index lines, int own_lines, const Settings& s,
               const Problem& problem) {
  return std::min(whole_width(access, lines, own_lines, s.depth, problem), widest_chunk);
}

int vector_numbers(const Settings& s, const Problem& problem) {
  return std::gcd(s.thread_n,
                  core::widest_load_bytes / core::size_of(core::total_type(problem.types)));
}

int register_bytes(const Settings& s, const Problem& problem) {
  return (s.thread_m * s.thread_n + (s.thread_m + s.thread_n) * s.depth) *
         core::size_of(core::total_type(problem.types));
}

Footprint footprint(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  return footprint_of(s.group_size, register_bytes(s, problem), 0, device);
}

class Direct final : public Family {
 public:
  std::string_view name() const override { return "direct"; }

  std::span<const Parameter> parameters() const override {
    static constexpr std::array all = parameters_of(fields);
    return all;
  }

  std::string label(const Config& config) const override {
    return "direct " + core::to_string(tile_of(unpack(fields, config)));
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    std::vector<Config> configs;
    const auto [m, n, k] = problem.shape;
    if (device.is_cpu || std::min({m, n, k}) > largest_extent) return configs;
    for (Settings s : ladder) {
      s.group_size = std::min(s.group_size, device.max_group_size);
      const bool is_gcn = core::architecture(device.architecture).wave_width == 64;
      if (is_gcn && register_bytes(s, problem) > most_gcn_register_bytes) s.depth /= 2;
      if (register_bytes(s, problem) <= most_register_bytes) configs.push_back(pack(fields, s));
    }
    return configs;
  }

  std::optional<Config> stand_in(const Problem& /*problem*/) const override {
    return pack(fields, ladder.front());
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    if (problem.repairs) return "it cannot repair another kernel's results";
    if (problem.shape.k == 0) return "it needs k of at least 1";
    return resource_objection(unpack(fields, config).group_size, 0, 0, device);
  }

  Shape granule(const Config& config) const override { return tile_of(unpack(fields, config)); }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const Index tiles = tile_count(tile_of(s), problem);
    const Jobs jobs{.tile = tile_of(s), .whole_tiles = core::ceil_div(tiles, s.group_size)};
    const double loads =
        1.0 * s.thread_m / load_width(problem.a, problem.shape.m, s.thread_m, s, problem) +
        1.0 * s.thread_n / load_width(problem.b, problem.shape.n, s.thread_n, s, problem);
    const int parts = core::parts_of(problem.types.operand);
    const double step_cycles = cycles_per_load * loads + s.thread_m * s.thread_n * parts * parts /
                                                             core_lanes(problem, device);
    const auto round_cycles = [&](double groups, double depth) {
      return overlapped(groups * s.group_size * (depth * step_cycles + cycles_per_tile),
                        depth / s.depth * cycles_per_block + cycles_per_round);
    };
    const Pace pace = pace_of(direct::footprint(s, problem, device).resident, problem, device);
    // As if no loop were unrolled.
    const Index iterations = (problem.shape.k + s.depth) * (s.thread_m + 8) * (s.thread_n + 4);
    return {.seconds = timer_of(pace, round_cycles)(jobs),
            .work_items = static_cast<double>(tiles),
            .loop_iterations = static_cast<double>(iterations)};
  }

  Footprint footprint(const Config& config, const Problem& problem,
                      const DeviceTraits& device) const override {
    return direct::footprint(unpack(fields, config), problem, device);
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& /*device*/) const override {
    const Settings s = unpack(fields, config);
    return {.groups = {core::ceil_div(tile_count(tile_of(s), panel), s.group_size)}};
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    Prelude prelude(problem, device, parameters(), config);
    prelude.define("VECTOR_WIDTH",
                   vector_numbers(s, problem) * core::parts_of(problem.types.operand));
    prelude.define("A_K_CONTIGUOUS", core::is_k_contiguous(problem.a));
    prelude.define("B_K_CONTIGUOUS", core::is_k_contiguous(problem.b));
    prelude.define("A_WIDTH", load_width(problem.a, problem.shape.m, s.thread_m, s, problem));
    prelude.define("B_WIDTH", load_width(problem.b, problem.shape.n, s.thread_n, s, problem));
    return {{.source = prelude.before(embedded::direct_cl),
             .entries = {{.name = "multiply", .group_size = s.group_size}}}};
  }
};

constexpr Direct instance;

} // namespace

const Family& family() { return instance; }

} // namespace gemmsmith::kernels::direct
