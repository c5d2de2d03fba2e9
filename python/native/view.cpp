#include "python/native/view.hpp"

#include <bit>

namespace gemmsmith::python {
namespace {

namespace nb = nanobind;

enum class Field : std::size_t { place, handle, offset, shape, strides, type };
enum class Place { host, buffer, prepared };

template <class T>
T field(const nb::tuple& fields, Field name) {
  return nb::cast<T>(fields[static_cast<std::size_t>(name)]);
}

} // namespace

View read_view(nb::handle view) {
  const auto fields = nb::cast<nb::tuple>(view);
  const auto shape = field<nb::tuple>(fields, Field::shape);
  const auto strides = field<nb::tuple>(fields, Field::strides);
  const auto at = [](const nb::tuple& numbers, std::size_t axis) {
    return nb::cast<std::int64_t>(numbers[axis]);
  };
  const std::size_t rows = shape.size() - 2, cols = rows + 1;
  gemmsmith_view raw =
      gemmsmith_host_view(field<gemmsmith_type>(fields, Field::type), nullptr, at(shape, rows),
                          at(shape, cols), at(strides, rows), at(strides, cols));
  raw.offset = field<std::size_t>(fields, Field::offset);

  const auto handle = field<Address>(fields, Field::handle);
  switch (static_cast<Place>(field<int>(fields, Field::place))) {
    case Place::host: raw.host = std::bit_cast<const void*>(handle); break;
    case Place::buffer: raw.buffer = std::bit_cast<_cl_mem*>(handle); break;
    case Place::prepared: raw.prepared = std::bit_cast<const gemmsmith_operand*>(handle); break;
  }

  View result{raw};
  for (std::size_t axis = rows; axis-- > 0;)
    result = result.batched(at(shape, axis), at(strides, axis));
  return result;
}

} // namespace gemmsmith::python
