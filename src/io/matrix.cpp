#include "io/matrix.hpp"

#include "core/error.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"
#include "gemmsmith/view.hpp"
#include "io/element.hpp"

#include <unistd.h>

#include <array>
#include <cmath>

namespace gemmsmith::io {
namespace {

constexpr Index converted_at_once = 4096;

/// Real values as complex ones, in place.
void add_imaginary_parts(std::vector<double>& values) {
  const std::size_t count = values.size();
  values.resize(2 * count);
  for (std::size_t i = count; i-- > 0;) {
    values[2 * i] = values[i];
    values[2 * i + 1] = 0;
  }
}

decltype(Matrix::values) zeros(Type type, Index count) {
  const auto of = [count](auto zero) -> decltype(Matrix::values) {
    return std::vector(static_cast<std::size_t>(count), zero);
  };
  switch (type) {
    case Type::f16: return of(Float16{});
    case Type::bf16: return of(BFloat16{});
    case Type::c64: return of(std::complex<float>{});
    case Type::c128: return of(std::complex<double>{});
    default: return core::with_real(type, of);
  }
}

} // namespace

Type element_type(const Matrix& matrix) {
  return std::visit([]<class Value>(const std::vector<Value>&) { return type_of<Value>; },
                    matrix.values);
}

Index element_count(const Matrix& matrix) {
  return std::visit([](const auto& values) -> Index { return std::ssize(values); }, matrix.values);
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

std::span<const std::byte> bytes_of(const Matrix& matrix) {
  return std::visit([](const auto& values) { return std::as_bytes(std::span{values}); },
                    matrix.values);
}

std::span<std::byte> bytes_of(Matrix& matrix) {
  return std::visit([](auto& values) { return std::as_writable_bytes(std::span{values}); },
                    matrix.values);
}

std::complex<double> value_at(const Matrix& matrix, Index position) {
  const Type type = element_type(matrix);
  std::array<double, 2> parts{};
  read_values(type,
              bytes_of(matrix).subspan(static_cast<std::size_t>(position * core::size_of(type))),
              std::span{parts}.first(static_cast<std::size_t>(core::parts_of(type))));
  return {parts[0], parts[1]};
}

Matrix make_array(Type type, const Sizes& shape) {
  const Index memory = Index{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  const auto count = count_of(shape);
  if (std::ranges::any_of(shape, [](Index size) { return size > core::max_extent; })) {
    core::refuse("the shape {} is past the limit of 2^40 for each size", to_string(shape));
  }
  if (!count || *count > memory / core::size_of(type)) {
    core::refuse("an array of shape {} in {} does not fit this machine's {} of memory",
                 to_string(shape), core::name_of(type), core::format_byte_size(memory));
  }
  const auto dimensions = static_cast<int>(std::min<std::size_t>(shape.size(), 2));
  const auto last_axes = shape.end() - dimensions;
  return {.values = zeros(type, *count),
          .layout = core::dense_rows(dimensions > 0 ? last_axes[0] : 1,
                                     dimensions > 1 ? last_axes[1] : 1),
          .dimensions = dimensions,
          .stack = Sizes(shape.begin(), last_axes)};
}

Matrix converted(Matrix matrix, Type type) {
  const Type old_type = element_type(matrix);
  if (old_type == type) return matrix;
  if (core::is_complex(old_type) && !core::is_complex(type)) {
    core::refuse("it is complex, so it can become c64 or c128, but not {}", core::name_of(type));
  }
  Matrix made = make_array(type, shape_of(matrix));
  const Index count = element_count(matrix);
  std::vector<double> before, after;
  for (Index first = 0; first < count; first += converted_at_once) {
    const Index run = std::min(converted_at_once, count - first);
    before.resize(static_cast<std::size_t>(run * core::parts_of(old_type)));
    const auto to = bytes_of(made).subspan(static_cast<std::size_t>(first * core::size_of(type)));
    read_values(old_type,
                bytes_of(matrix).subspan(static_cast<std::size_t>(first * core::size_of(old_type))),
                before);
    if (core::parts_of(type) > core::parts_of(old_type)) add_imaginary_parts(before);
    after.resize(before.size());
    write_values(type, before, to);
    read_values(type, to, after);
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (std::isinf(after[i]) && std::isfinite(before[i])) {
        core::refuse("{} is too large for {}", before[i], core::name_of(type));
      }
    }
  }
  matrix.values = std::move(made.values);
  return matrix;
}

} // namespace gemmsmith::io
