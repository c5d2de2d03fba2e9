#include "kernels/sparse/family.hpp"

#include "embedded/sparse_cl.hpp"
#include "kernels/common/cpu_grid.hpp"
#include "kernels/common/cpu_tasks.hpp"
#include "kernels/common/prelude.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::kernels::sparse {
namespace {

using core::ceil_div;
using core::round_up;

struct Settings {
  int lanes;        ///< work-items that share a row
  int rows;         ///< in a work-group
  int vectors;      ///< of sums in a work-item
  int vector_width; ///< reals in each
  int copies_b;     ///< 1 lays B out in strips first
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Field<Settings>, 5> fields{{
    {{"lanes", 1, 256}, &Settings::lanes},
    {{"rows", 1, 256}, &Settings::rows},
    {{"vectors", 1, 8}, &Settings::vectors},
    {{"vector_width", 1, 16}, &Settings::vector_width},
    {{"copies_b", 0, 1}, &Settings::copies_b},
}};
// NOLINTEND(modernize-use-designated-initializers)

/// In elements. It keeps every part of the scratch aligned for the widest vector.
constexpr Index list_alignment = 32;

/// What a task of `copy_b` takes.
constexpr int copy_cols = 256, copy_steps = 8;

/// With fewer rows, gathering from a B that lies by columns costs less than copying it.
constexpr Index rows_worth_a_copy = 32;

bool is_cpu(const DeviceTraits& device) { return device.architecture == core::ArchitectureId::cpu; }

/// Of a group that lists or copies.
int items_up_to(int most, const DeviceTraits& device) {
  const auto allowed = static_cast<unsigned>(std::min(most, device.max_group_size));
  return is_cpu(device) ? 1 : static_cast<int>(std::bit_floor(allowed));
}

int list_items(const DeviceTraits& device) { return items_up_to(64, device); }

Index strip_cols(const Settings& s, const Problem& problem) {
  return Index{s.lanes} * s.vectors * s.vector_width / core::parts_of(problem.types.operand);
}

Settings default_settings(const Problem& problem, const DeviceTraits& device) {
  const Index m = problem.shape.m;
  const bool has_dense_rows = problem.b.line_stride == 1 && problem.b.compression.bits == 0;
  const int copies_b = int{!has_dense_rows && m >= rows_worth_a_copy};
  if (is_cpu(device)) {
    return {.lanes = 1,
            .rows = 1,
            .vectors = 8,
            .vector_width = cpu_vector_width(problem, device),
            .copies_b = copies_b};
  }
  // Eight lanes read a cache line. Few rows need more, to fill their groups.
  const int items = items_up_to(m >= 512 ? 512 : 256, device);
  const int lanes = std::min(m >= items / 8 ? 8 : 64, items);
  return {.lanes = lanes,
          .rows = items / lanes,
          .vectors = 1,
          .vector_width = core::widest_load_bytes / core::size_of(problem.types.sum),
          .copies_b = copies_b};
}

double seconds_of(const Settings& s, double density, const Problem& problem,
                  const DeviceTraits& device) {
  const auto m = static_cast<double>(problem.shape.m), n = static_cast<double>(problem.shape.n),
             k = static_cast<double>(problem.shape.k);
  const double element = core::size_of(core::total_type(problem.types));
  const double sector = problem.b.line_stride == 1 || s.copies_b == 1 ? 1 : 8;
  const double gathered = density * m * k * n * sector;
  const double passes_over_b = s.copies_b == 1 ? 3 : std::min(density * m * sector, 1.0);
  const double elements = m * k + m * n + passes_over_b * k * n;
  return (2 + s.copies_b) * core::launch_seconds(device) +
         element *
             (elements / core::memory_bandwidth(device) + gathered / core::cache_bandwidth(device));
}

class Sparse final : public Family {
 public:
  std::string_view name() const override { return "sparse"; }

  Algorithm algorithm() const override { return Algorithm::sparse; }

  std::span<const Parameter> parameters() const override {
    static constexpr std::array all = parameters_of(fields);
    return all;
  }

  std::string label(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return fmt::format("sparse {}x{}{}", s.rows, s.lanes * s.vectors * s.vector_width,
                       s.copies_b == 1 ? " on a copy of B" : "");
  }

  std::vector<Config> defaults(const Problem& problem, const DeviceTraits& device) const override {
    if (!problem.skips_zeros || problem.shape.k == 0) return {};
    return {pack(fields, default_settings(problem, device))};
  }

  std::optional<std::string> objection(const Config& config, const Problem& problem,
                                       const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    if (!problem.skips_zeros) return "it skips zeros, which only the sparse algorithm may";
    if (problem.shape.k == 0 || problem.repairs || core::is_batched(problem)) {
      return "it takes one whole product, with k above 0";
    }
    if (!std::has_single_bit(static_cast<unsigned>(s.lanes * s.vectors * s.vector_width)) ||
        s.vector_width < core::parts_of(problem.types.operand)) {
      return "lanes, vectors and vector_width must be powers of two, and a vector whole numbers";
    }
    return resource_objection(s.lanes * s.rows, 0, device.local_bytes, device);
  }

  Shape granule(const Config& config) const override {
    const Settings s = unpack(fields, config);
    return {.m = s.rows, .n = Index{s.lanes} * s.vectors * s.vector_width, .k = list_alignment};
  }

  Estimate estimate(const Config& config, const Problem& problem,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const auto m = static_cast<double>(problem.shape.m), n = static_cast<double>(problem.shape.n),
               k = static_cast<double>(problem.shape.k);
    const auto strips = static_cast<double>(ceil_div(problem.shape.n, strip_cols(s, problem)));
    const double copying = s.copies_b * (n + copy_cols) * (k / copy_steps + 1);
    return {.seconds = seconds_of(s, 1, problem, device),
            .work_items =
                std::max({m * list_items(device), (m + s.rows) * strips * s.lanes, copying}),
            .loop_iterations = k * (4 + s.vectors * (2 + s.vector_width))};
  }

  Geometry geometry(const Config& config, const Problem& panel,
                    const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const auto [m, n, k] = panel.shape;
    const Index strips = ceil_div(n, strip_cols(s, panel));
    const Index number = core::size_of(core::total_type(panel.types)), step = sizeof(std::int32_t);
    const Index pitch = round_up(k, list_alignment) | list_alignment;
    const Index copied = s.copies_b * strips * strip_cols(s, panel) * k;

    const auto groups = [&](Index tasks) {
      return is_cpu(device) ? cpu_group_count(device) : tasks;
    };
    const Index multiplying = groups(ceil_div(m, s.rows) * strips);
    const Index copying = groups(ceil_div(n, copy_cols) * ceil_div(k, copy_steps));
    return {.groups = s.copies_b == 1 ? std::array{groups(m), copying, multiplying}
                                      : std::array{groups(m), multiplying, Index{0}},
            .scratch_bytes =
                round_up(m, list_alignment) * step + m * pitch * (step + number) + copied * number};
  }

  std::vector<Program> programs(const Config& config, const Problem& problem,
                                const DeviceTraits& device) const override {
    const Settings s = unpack(fields, config);
    const int copy_items = items_up_to(copy_cols, device);
    Prelude prelude(problem, device, parameters(), config);
    prelude.define("K_GRANULE", s.vector_width);
    prelude.define("LIST_ALIGNMENT", list_alignment);
    prelude.define("LIST_ITEMS", list_items(device));
    prelude.define("COPY_ITEMS", copy_items);
    prelude.define("COPY_COLS", copy_cols);
    prelude.define("COPY_STEPS", copy_steps);
    Program program{.source = prelude.before(embedded::sparse_cl),
                    .entries = {{.name = "list", .group_size = list_items(device)}}};
    if (s.copies_b == 1) program.entries.push_back({.name = "copy_b", .group_size = copy_items});
    program.entries.push_back({.name = "multiply", .group_size = s.lanes * s.rows});
    return {program};
  }
};

constexpr Sparse instance;

} // namespace

const Family& family() { return instance; }

double seconds_at(double density, const Problem& problem, const DeviceTraits& device) {
  return seconds_of(default_settings(problem, device), density, problem, device);
}

} // namespace gemmsmith::kernels::sparse
