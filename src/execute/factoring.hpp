#pragma once

#include "execute/preparation.hpp"

namespace gemmsmith::execute {

/// Two thin matrices whose product is within the request's tolerance of its matrix. A `max_rank` of
/// zero is that at which they take half of the matrix's memory. Returns finished.
PreparedOperand factor_operand(Team& team, const Preparation& request, Index max_rank);

} // namespace gemmsmith::execute
