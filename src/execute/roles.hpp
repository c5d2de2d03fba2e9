// The five operands of a call, for code that treats them alike.
#pragma once

#include "execute/call.hpp"

#include <array>

namespace gemmsmith::execute {

enum class Role : std::uint8_t { a, b, c, out, bias };

inline constexpr std::array all_roles{Role::out, Role::c, Role::a, Role::b, Role::bias};
inline constexpr auto input_roles = std::span{all_roles}.subspan<1>();

template <class Value>
struct PerRole {
  std::array<Value, all_roles.size()> values{};

  Value& operator[](Role role) { return values[static_cast<std::size_t>(role)]; }
  const Value& operator[](Role role) const { return values[static_cast<std::size_t>(role)]; }
};

/// Of a Call, const or not.
template <class AnyCall>
auto& operand_of(AnyCall& call, Role role) {
  switch (role) {
    case Role::a: return call.a;
    case Role::b: return call.b;
    case Role::c: return call.c;
    case Role::bias: return call.bias;
    case Role::out: break;
  }
  return call.out;
}

inline Type element_type(const Call& call, Role role) {
  switch (role) {
    case Role::c: return call.types.addend;
    case Role::out: return call.types.output;
    case Role::bias: return call.bias_type.value_or(call.types.output);
    default: return call.types.operand;
  }
}

/// Whether a call that is in its normal form, and not empty, touches the operand.
inline bool uses(const Call& call, Role role) {
  switch (role) {
    case Role::c: return reads_c(call);
    case Role::out: return true;
    case Role::bias: return call.bias_type.has_value();
    default: return shape_of(call).k > 0;
  }
}

/// For messages about a call that has not been transposed.
inline std::string_view name_of(const Call& call, Role role) {
  switch (role) {
    case Role::a: return "A";
    case Role::b: return "B";
    case Role::c: return call.c_name;
    case Role::bias: return "the bias";
    case Role::out: break;
  }
  return "C";
}

} // namespace gemmsmith::execute
