#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::stream {

/// See stream.cl.
const Family& family();

} // namespace gemmsmith::kernels::stream
