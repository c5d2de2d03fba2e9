#include "kernels/projection/projection.hpp"

#include "embedded/projection_cl.hpp"
#include "kernels/common/cpu_grid.hpp"
#include "kernels/common/prelude.hpp"

#include <algorithm>

namespace gemmsmith::kernels::projection {
namespace {

using core::ceil_div;

constexpr int block_cols = 4;
constexpr int largest_group = 256;
constexpr int wave_lanes = 32;

/// Blocks that a work-item sums in a row. More would take the rounding error past 1e-7 in f32, and
/// with fewer the exchange of the sums would cost as much as making them.
constexpr Index most_steps = 64, least_steps = 8;

/// Enough that the last round of groups, which leaves cores idle, is a small part of the whole.
constexpr Index groups_per_core = 8;

/// Each group of `compare` leaves two numbers to download.
constexpr Index most_sketch_groups = 128;

struct Tiling {
  int block_rows;
  int lanes_m, lanes_n;
};

int group_size(const DeviceTraits& device) {
  // The exchange of sums needs a work-item for each probe.
  if (device.architecture == core::ArchitectureId::cpu || device.max_group_size < probes) return 1;
  return group_size_up_to(largest_group, device);
}

Tiling tiling_for(bool by_columns, const DeviceTraits& device) {
  const int items = group_size(device);
  // A lone work-item takes whole cache lines from each column.
  if (items == 1) return {.block_rows = by_columns ? 16 : 4, .lanes_m = 1, .lanes_n = 1};
  const int lanes_n = by_columns ? static_cast<int>(probes) : std::min(items, wave_lanes);
  return {.block_rows = 4, .lanes_m = items / lanes_n, .lanes_n = lanes_n};
}

Index wanted_groups(const DeviceTraits& device) {
  return groups_per_core * core::core_count(device);
}

Index launched_groups(Index useful, const DeviceTraits& device) {
  if (device.architecture == core::ArchitectureId::cpu) return cpu_group_count(device);
  return std::max<Index>(useful, 1);
}

Prelude prelude_for(Type elements, const DeviceTraits& device) {
  const Type real = core::types_for(elements).sum;
  Prelude prelude({.types = core::types_for(elements, real)}, device);
  prelude.define("VECTOR_WIDTH", 1);
  prelude.define("SKETCH_RUN", sketch_run);
  prelude.define("SKETCH_BY_ROWS", group_size(device) == 1 ? 1 : 0);
  return prelude;
}

} // namespace

Program project_program(Type elements, bool by_columns, const DeviceTraits& device) {
  Tiling tiling = tiling_for(by_columns, device);
  // Where the sums fit, half the work-items take the same rows: more loads of the matrix are then
  // in flight for each of the sketch.
  if (elements != Type::f64 && tiling.lanes_m > 1) {
    tiling.lanes_m /= 2;
    tiling.block_rows *= 2;
  }
  Prelude prelude = prelude_for(elements, device);
  prelude.define("BY_COLUMNS", by_columns ? 1 : 0);
  prelude.define("BLOCK_ROWS", tiling.block_rows);
  prelude.define("LANES_M", tiling.lanes_m);
  prelude.define("LANES_N", tiling.lanes_n);
  return {.source = prelude.before(embedded::projection_cl),
          .entries = {{.name = "project", .group_size = tiling.lanes_m * tiling.lanes_n}}};
}

Program sketches_program(Type real, const DeviceTraits& device) {
  const int items = group_size(device);
  Prelude prelude = prelude_for(real, device);
  prelude.define("GROUP_SIZE", items);
  return {.source = prelude.before(embedded::projection_cl),
          .entries = {{.name = "draw_signs", .group_size = items},
                      {.name = "add_slices", .group_size = items},
                      {.name = "compare", .group_size = items}}};
}

bool goes_by_columns(const core::Layout& matrix) {
  return core::is_column_major(matrix) || (matrix.cols == 1 && matrix.rows > 1);
}

bool is_aligned(const core::Layout& matrix, Type elements, Index base) {
  const core::Layout lines = goes_by_columns(matrix) ? core::transposed(matrix) : matrix;
  const Index width = std::min(block_cols, core::widest_load_bytes / core::size_of(elements));
  return lines.col_stride == 1 && lines.row_stride % width == 0 &&
         (base + lines.offset) % width == 0;
}

Slicing slicing_for(const core::Layout& matrix, const DeviceTraits& device) {
  const Tiling tiling = tiling_for(goes_by_columns(matrix), device);
  const Index bands =
      ceil_div(core::round_up(matrix.rows, sketch_run), Index{tiling.lanes_m} * tiling.block_rows);
  const Index step_cols = Index{tiling.lanes_n} * block_cols;
  const Index wanted_slices = std::max<Index>(wanted_groups(device) / std::max<Index>(bands, 1), 1);
  const Index steps = ceil_div(ceil_div(matrix.cols, step_cols), wanted_slices);
  const Index slice_cols = step_cols * std::clamp(steps, least_steps, most_steps);
  const Index slices = ceil_div(matrix.cols, slice_cols);
  return {.slice_cols = slice_cols,
          .slices = slices,
          .groups = launched_groups(bands * slices, device)};
}

Index most_slice_elements(Index rows, Index cols, const DeviceTraits& device) {
  Index most = 0;
  for (const bool by_columns : {false, true}) {
    const Tiling tiling = tiling_for(by_columns, device);
    const auto with_slices_of = [&](Index steps) {
      return sketch_size(rows) * ceil_div(cols, steps * tiling.lanes_n * block_cols);
    };
    // Slices are shorter than the longest only to make up the wanted groups.
    const Index when_filling = wanted_groups(device) * probes * tiling.lanes_m * tiling.block_rows;
    most = std::max(
        {most, with_slices_of(most_steps), std::min(with_slices_of(least_steps), when_filling)});
  }
  return most;
}

Index sketch_groups(Index elements, const DeviceTraits& device) {
  return launched_groups(std::min(ceil_div(elements, group_size(device)), most_sketch_groups),
                         device);
}

} // namespace gemmsmith::kernels::projection
