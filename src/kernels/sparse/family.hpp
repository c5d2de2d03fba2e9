#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::sparse {

/// Its estimates are for an A without zeros, since they bound its launches.
const Family& family();

/// Of its first default, if that share of A's elements is not zero.
double seconds_at(double density, const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels::sparse
