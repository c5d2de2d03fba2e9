#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::skinny {

/// See skinny.cl.
const Family& family();

} // namespace gemmsmith::kernels::skinny
