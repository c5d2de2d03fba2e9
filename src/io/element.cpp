#include "io/element.hpp"

#include <Eigen/Core>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace gemmsmith::io {
namespace {

template <class Function>
void with_element(Type type, const Function& function) {
  switch (type) {
    case Type::f16: function(Eigen::half{}); break;
    case Type::bf16: function(Eigen::bfloat16{}); break;
    default: core::with_real(core::component_of(type), function);
  }
}

/// Eigen rounds from f32, and rounding to nearest twice can go the wrong way at a tie. Truncating,
/// with the last bit set if anything was lost, keeps what the second rounding needs to know.
float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const bool went_up = std::abs(nearest) > std::abs(value);
  const bool went_down = std::abs(nearest) < std::abs(value);
  const std::uint32_t truncated = std::bit_cast<std::uint32_t>(nearest) - std::uint32_t{went_up};
  return std::bit_cast<float>(truncated | std::uint32_t{went_up || went_down});
}

} // namespace

void read_values(Type type, std::span<const std::byte> elements, std::span<double> values) {
  with_element(type, [&]<class Element>(Element element) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(static_cast<void*>(&element), &elements[i * sizeof element], sizeof element);
      values[i] = static_cast<double>(element);
    }
  });
}

void write_values(Type type, std::span<const double> values, std::span<std::byte> elements) {
  with_element(type, [&]<class Element>(Element element) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (sizeof element == 2) {
        element = Element{rounded_to_odd(values[i])};
      } else {
        element = static_cast<Element>(values[i]);
      }
      std::memcpy(&elements[i * sizeof element], &element, sizeof element);
    }
  });
}

double rounded_to(Type type, double value) {
  std::array<std::byte, sizeof value> element{};
  write_values(type, {&value, 1}, element);
  read_values(type, element, {&value, 1});
  return value;
}

} // namespace gemmsmith::io
