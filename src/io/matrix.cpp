#include "io/matrix.hpp"

#include "core/error.hpp"
#include "core/shape.hpp"
#include "io/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gemmsmith::io {
namespace {

constexpr Index converted_at_once = 4096;
/// Four such arrays, and one that is being converted, fit the 128 TiB that a process can address.
constexpr Index most_bytes = Index{16} << 40U;

/// Real values as complex ones, in place.
void add_imaginary_parts(std::vector<double>& values) {
  const std::size_t count = values.size();
  values.resize(2 * count);
  for (std::size_t i = count; i-- > 0;) {
    values[2 * i] = values[i];
    values[2 * i + 1] = 0;
  }
}

std::span<std::byte> bytes_from(const Matrix& matrix, Index position) {
  return matrix.values.bytes.subspan(
      static_cast<std::size_t>(position * core::size_of(matrix.type)));
}

} // namespace

Index element_count(const Matrix& matrix) {
  return std::ssize(matrix.values.bytes) / core::size_of(matrix.type);
}

Axes axes_of(const Matrix& matrix) {
  const core::Layout& layout = matrix.layout;
  if (matrix.dimensions == 0) return {};
  if (matrix.dimensions == 1) return {{.size = layout.rows * layout.cols, .stride = 1}};
  Axes axes = dense_axes(matrix.stack, element_count(matrix) > 0 ? layout.rows * layout.cols : 0);
  axes.push_back({.size = layout.rows, .stride = layout.row_stride});
  axes.push_back({.size = layout.cols, .stride = layout.col_stride});
  return axes;
}

std::complex<double> value_at(const Matrix& matrix, Index position) {
  std::array<double, 2> parts{};
  read_values(matrix.type, bytes_from(matrix, position),
              std::span{parts}.first(static_cast<std::size_t>(core::parts_of(matrix.type))));
  return {parts[0], parts[1]};
}

Index byte_size(Type type, const Sizes& shape) {
  const auto count = count_of(shape);
  if (std::ranges::any_of(shape, [](Index size) { return size > core::max_extent; })) {
    core::refuse("the shape {} is past the limit of 2^40 for each size", to_string(shape));
  }
  if (!count || *count > most_bytes / core::size_of(type)) {
    core::refuse("an array of shape {} in {} does not fit the limit of 16 TiB", to_string(shape),
                 core::name_of(type));
  }
  return *count * core::size_of(type);
}

Matrix array_in(Storage values, Type type, const Sizes& shape) {
  values.bytes = values.bytes.first(static_cast<std::size_t>(byte_size(type, shape)));
  const auto dimensions = static_cast<int>(std::min<std::size_t>(shape.size(), 2));
  const auto last_axes = shape.end() - dimensions;
  return {.type = type,
          .values = std::move(values),
          .layout = core::dense_rows(dimensions > 0 ? last_axes[0] : 1,
                                     dimensions > 1 ? last_axes[1] : 1),
          .dimensions = dimensions,
          .stack = Sizes(shape.begin(), last_axes)};
}

Matrix make_array(Type type, const Sizes& shape, const std::string& folder) {
  return array_in(in_memory_or_temporary_file(byte_size(type, shape), folder), type, shape);
}

Matrix converted(Matrix matrix, Type type, const Workspace& workspace) {
  const Type old_type = matrix.type;
  if (old_type == type) return matrix;
  if (core::is_complex(old_type) && !core::is_complex(type)) {
    core::refuse("it is complex, so it can become c64 or c128, but not {}", core::name_of(type));
  }
  Matrix made = make_array(type, shape_of(matrix), workspace.folder);
  const Index count = element_count(matrix);
  std::vector<double> before, after;
  for (Index first = 0; first < count; first += converted_at_once) {
    const Index run = std::min(converted_at_once, count - first);
    before.resize(static_cast<std::size_t>(run * core::parts_of(old_type)));
    const auto to = bytes_from(made, first);
    read_values(old_type, bytes_from(matrix, first), before);
    if (core::parts_of(type) > core::parts_of(old_type)) add_imaginary_parts(before);
    after.resize(before.size());
    write_values(type, before, to);
    read_values(type, to, after);
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (std::isinf(after[i]) && std::isfinite(before[i])) {
        core::refuse("{} is too large for {}", before[i], core::name_of(type));
      }
    }
    workspace.progress(static_cast<double>(first + run) / static_cast<double>(count));
  }
  made.layout = matrix.layout;
  return made;
}

} // namespace gemmsmith::io
