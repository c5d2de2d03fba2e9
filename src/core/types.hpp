// Facts about the public enumerations.
#pragma once

#include "gemmsmith/types.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace gemmsmith::core {

inline constexpr std::array all_types{Type::f32, Type::f64};
inline constexpr std::array all_accuracies{Accuracy::full, Accuracy::strict};

constexpr int size_of(Type type) { return type == Type::f32 ? 4 : 8; }

constexpr double unit_roundoff(Type type) { return type == Type::f32 ? 0x1p-24 : 0x1p-53; }

constexpr std::string_view name_of(Type type) { return type == Type::f32 ? "f32" : "f64"; }

constexpr std::string_view name_of(Accuracy accuracy) {
  return accuracy == Accuracy::full ? "full" : "strict";
}

/// Calls `function` with a zero of the C++ type that holds `type`.
template <class Function>
decltype(auto) with_type(Type type, const Function& function) {
  if (type == Type::f32) return function(float{});
  return function(double{});
}

} // namespace gemmsmith::core
