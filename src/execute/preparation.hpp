// Making a PreparedOperand. Each function returns finished.
#pragma once

#include "execute/prepared_operand.hpp"
#include "execute/team.hpp"

namespace gemmsmith::execute {

struct Preparation {
  Type type = Type::f32;
  Operand matrix{};
  Side side = Side::left;
  Accuracy accuracy = Accuracy::full;
  std::span<const cl_event> wait_list{};
};

/// Refuses what no form can be made of.
void check_request(const Preparation& request, const core::DeviceTraits& device);

/// Copies the matrix's elements as they lie, conjugated or not.
Call copy_call(const Preparation& request, const Operand& to);

/// On the first device, and aligned.
PreparedOperand copy_of(Team& team, const Preparation& request);

/// A copy of the matrix, and the packed form that large products would otherwise make each time.
PreparedOperand prepare_operand(Team& team, const Preparation& request);

/// Gives `operand` a packed form in `precision`, which is split_f16 or f16.
void pack_operand(Engine& engine, PreparedOperand& operand, Side side, Precision precision);

} // namespace gemmsmith::execute
