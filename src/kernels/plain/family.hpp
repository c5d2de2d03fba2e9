#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::plain {

/// See plain.cl.
const Family& family();

} // namespace gemmsmith::kernels::plain
