#include "kernels/tiled/family.hpp"

#include "embedded/tiled_cl.hpp"
#include "kernels/common/marks.hpp"
#include "kernels/tiled/defaults.hpp"
#include "kernels/tiled/estimate.hpp"

namespace gemmsmith::kernels::tiled {
namespace {

bool stores_whole_vectors(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  // Several erfc of f64 at once take all of GCN's registers.
  if (core::architecture(device.architecture).wave_width == 64 && problem.types.sum == Type::f64 &&
      problem.epilogue.activation == Activation::gelu) {
    return false;
  }
  // Even a vector of one number is found by its column alone, so a strided row has none.
  return problem.row_alignment > 0 &&
         problem.row_alignment % jobs_for(s, problem).vector_numbers == 0;
}

class Tiled final : public Family {
 public:
  std::string_view name() const override { return "tiled"; }

  std::span<const Parameter> parameters() const override {
    static constexpr std::array all = parameters_of(fields);
    return all;
  }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("tiled {}x{}x{}/{}x{}{}", s.tile_m, s.tile_n, s.tile_k, s.thread_m,
                       s.thread_n, label_of(cuts_of(s)));
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    std::vector<Config> configs;
    for (const Settings& s : default_settings(problem, device)) configs.push_back(pack(fields, s));
    return configs;
  }

  Config tidied(Config config, const DeviceTraits& device) const override {
    return pack(fields, tiled::tidied(unpack(fields, config), device));
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    return tiled::objection(unpack(fields, config), problem, device);
  }

  Shape granule(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return {.m = s.tile_m, .n = s.tile_n, .k = s.tile_k};
  }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    return tiled::estimate(unpack(fields, config), problem, device);
  }

  Footprint footprint(const Config& config, const Problem& problem,
                      const DeviceTraits& device) const override {
    return tiled::footprint(unpack(fields, config), problem.types.sum, device);
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    Geometry geometry = geometry_of(jobs_for(unpack(fields, config), panel), panel, device);
    geometry.scratch_bytes += marks_read(panel);
    return geometry;
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): objection() has passed this config
    const Layouts layouts = lay_out(s, problem).value();
    Prelude prelude(problem, device, parameters(), config);
    define_tile_layouts(prelude, layouts.a, layouts.b);
    prelude.define("WHOLE_VECTORS", int{stores_whole_vectors(s, problem, device)});
    prelude.define("PASS_ROWS", pass_rows(s, problem));
    prelude.define("READS_C", problem.reads_c);
    return {program_of(prelude, embedded::tiled_cl, threads(s), cuts_of(s), device)};
  }
};

constexpr Tiled instance;

} // namespace

const Family& family() { return instance; }

} // namespace gemmsmith::kernels::tiled
