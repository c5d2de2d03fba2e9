#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::cpu {

/// See cpu.cl.
const Family& family();

} // namespace gemmsmith::kernels::cpu
