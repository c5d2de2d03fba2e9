// CLBlast's five types in gemmsmith's terms. A scalar survives the way there and back.
#pragma once

#include "gemmsmith/view.hpp"

#include <CL/cl.h>
#include <clblast_half.h>

#include <complex>
#include <type_traits>

namespace gemmsmith::adapters {

template <class T>
inline constexpr auto type_code = static_cast<gemmsmith_type>(
    type_of<std::conditional_t<std::is_same_v<T, cl_half>, Float16, T>>);

template <class T>
gemmsmith_scalar widened(T value) {
  if constexpr (std::is_same_v<T, cl_half>) {
    return widened(HalfToFloat(value));
  } else {
    return {.real = std::real(value), .imag = std::imag(value)};
  }
}

template <class T>
T narrowed(gemmsmith_scalar scalar) {
  if constexpr (std::is_same_v<T, cl_half>) {
    return FloatToHalf(narrowed<float>(scalar));
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(scalar.real);
  } else {
    return T{std::complex{scalar.real, scalar.imag}};
  }
}

} // namespace gemmsmith::adapters
