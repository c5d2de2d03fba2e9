// Facts about the public enumerations, and the types of one product.
#pragma once

#include "gemmsmith/types.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gemmsmith::core {

inline constexpr std::array real_types{Type::f32, Type::f64, Type::f16, Type::bf16};
inline constexpr std::array all_types{Type::f32,  Type::f64, Type::f16,
                                      Type::bf16, Type::c64, Type::c128};
inline constexpr std::array all_activations{
    Activation::none, Activation::relu,    Activation::gelu, Activation::gelu_tanh,
    Activation::silu, Activation::sigmoid, Activation::tanh};
inline constexpr std::array all_accuracies{Accuracy::full, Accuracy::strict};
inline constexpr std::array all_algorithms{Algorithm::automatic, Algorithm::classical,
                                           Algorithm::strassen, Algorithm::low_rank,
                                           Algorithm::sparse};

constexpr bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }

/// The real numbers in one element.
constexpr int parts_of(Type type) { return is_complex(type) ? 2 : 1; }

/// The type of those.
constexpr Type component_of(Type type) {
  if (type == Type::c128) return Type::f64;
  return type == Type::c64 ? Type::f32 : type;
}

constexpr int size_of(Type type) {
  const Type component = component_of(type);
  if (component == Type::f64) return 8 * parts_of(type);
  return component == Type::f32 ? 4 * parts_of(type) : 2;
}

/// The narrowest type that holds every value of both.
constexpr Type promoted(Type left, Type right) {
  if (left == right) return left;
  const bool is_wide = component_of(left) == Type::f64 || component_of(right) == Type::f64;
  if (is_complex(left) || is_complex(right)) return is_wide ? Type::c128 : Type::c64;
  return is_wide ? Type::f64 : Type::f32;
}

constexpr Precision precision_of(Type type) {
  switch (component_of(type)) {
    case Type::f64: return Precision::f64;
    case Type::f16: return Precision::f16;
    case Type::bf16: return Precision::bf16;
    default: return Precision::f32;
  }
}

/// The largest relative error of rounding to it, barring underflow.
constexpr double unit_roundoff(Precision precision) {
  switch (precision) {
    case Precision::f64: return 0x1p-53;
    case Precision::split_f16: return 0x1p-22;
    case Precision::tf32:
    case Precision::f16: return 0x1p-11;
    case Precision::bf16: return 0x1p-8;
    case Precision::f32: break;
  }
  return 0x1p-24;
}

constexpr double unit_roundoff(Type type) { return unit_roundoff(precision_of(type)); }

constexpr std::string_view name_of(Precision precision) {
  switch (precision) {
    case Precision::f64: return "f64";
    case Precision::f16: return "f16";
    case Precision::bf16: return "bf16";
    case Precision::tf32: return "tf32";
    case Precision::split_f16: return "split_f16";
    case Precision::f32: break;
  }
  return "f32";
}

constexpr std::string_view name_of(Type type) {
  if (is_complex(type)) return type == Type::c64 ? "c64" : "c128";
  return name_of(precision_of(type));
}

constexpr std::string_view name_of(Activation activation) {
  switch (activation) {
    case Activation::relu: return "relu";
    case Activation::gelu: return "gelu";
    case Activation::gelu_tanh: return "gelu_tanh";
    case Activation::silu: return "silu";
    case Activation::sigmoid: return "sigmoid";
    case Activation::tanh: return "tanh";
    case Activation::none: break;
  }
  return "none";
}

constexpr std::string_view name_of(Accuracy::Mode mode) {
  return mode == Accuracy::full ? "full" : "strict";
}

constexpr std::string_view name_of(Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::classical: return "classical";
    case Algorithm::strassen: return "strassen";
    case Algorithm::low_rank: return "low-rank";
    case Algorithm::sparse: return "sparse";
    case Algorithm::automatic: break;
  }
  return "auto";
}

/// Whether it names an algorithm with fewer multiplications than the classical one.
constexpr bool saves_work(Algorithm algorithm) {
  return algorithm != Algorithm::automatic && algorithm != Algorithm::classical;
}

/// The algorithm that a caller asks for.
struct Method {
  Algorithm algorithm = Algorithm::automatic;
  int levels = 0; ///< of Strassen's; zero leaves them to the crossover

  bool operator==(const Method&) const = default;
};

/// Refuses one that cannot serve operands of that type at that accuracy.
void check_method(const Method& method, Type operand, Accuracy accuracy);

/// Matrix units truncate as they accumulate, so the norm-wise error grows with each step of k.
inline constexpr double matrix_unit_error_per_step = 1.2e-9;

/// Refuses a tolerance that is not above 0 and below 1.
void check_accuracy(Accuracy accuracy);

/// Reads "full", "strict" or a tolerance.
Accuracy parse_accuracy(std::string_view text);

/// As parse_accuracy reads it.
std::string to_string(Accuracy accuracy);

/// Of out = alpha * A * B + beta * C.
struct Types {
  Type operand = Type::f32; ///< A and B
  Type sum = Type::f32;     ///< of arithmetic, complex or not: f32 or f64
  Type addend = Type::f32;  ///< C
  Type output = Type::f32;

  bool operator==(const Types&) const = default;
};

/// With C of the output's type.
constexpr Types types_for(Type operand, Type output) {
  return {.operand = operand,
          .sum = component_of(operand) == Type::f64 ? Type::f64 : Type::f32,
          .addend = output,
          .output = output};
}

constexpr Types types_for(Type operand) { return types_for(operand, operand); }

/// The type that holds a whole sum, or alpha.
constexpr Type total_type(const Types& types) {
  if (!is_complex(types.operand)) return types.sum;
  return types.sum == Type::f64 ? Type::c128 : Type::c64;
}

/// Refuses a matrix that is complex where A is not, or the reverse.
void check_kind(Type operand, std::string_view name, Type type);

/// The same for the output and C.
void check_types(const Types& types);

/// As in "f32" or "f16 to f32".
std::string to_string(const Types& types);

/// Whether the output would round a partial sum. Where k is cut, those then wait in a *carry*.
constexpr bool needs_carry(const Types& types) {
  return size_of(types.output) < size_of(total_type(types));
}

/// The types of one of several passes over k, each of which adds to the sums of the one before.
constexpr Types types_of_pass(Types types, bool is_first, bool is_last) {
  const Type partial = needs_carry(types) ? total_type(types) : types.output;
  if (!is_first) types.addend = partial;
  if (!is_last) types.output = partial;
  return types;
}

/// Calls `function` with a zero of the C++ type for `type`, which is f32 or f64.
template <class Function>
decltype(auto) with_real(Type type, const Function& function) {
  if (type == Type::f32) return function(float{});
  return function(double{});
}

} // namespace gemmsmith::core
