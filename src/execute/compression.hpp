#pragma once

#include "execute/preparation.hpp"

namespace gemmsmith::execute {

/// The matrix as integers and scales, in lines that run along k and are padded to whole blocks.
/// Returns finished.
PreparedOperand compress_operand(Team& team, const Preparation& request,
                                 core::Compression compression);

} // namespace gemmsmith::execute
