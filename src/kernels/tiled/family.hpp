#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::tiled {

/// See tiled.cl.
const Family& family();

} // namespace gemmsmith::kernels::tiled
