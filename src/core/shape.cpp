#include "core/shape.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace gemmsmith::core {

Shape parse_shape(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto parts = split(lower, 'x');
  Shape shape;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto extent = parts.size() == axes.size() ? parse_count(parts[i]) : std::nullopt;
    if (!extent || *extent < 1 || *extent > max_extent) {
      refuse("'{}' is not a shape: write MxNxK, such as 512x256x1024, with each from 1 to 2^40",
             text);
    }
    shape.*axes[i] = *extent;
  }
  return shape;
}

std::string to_string(const Shape& shape) {
  return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
}

} // namespace gemmsmith::core
