#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::direct {

/// See direct.cl.
const Family& family();

} // namespace gemmsmith::kernels::direct
