// The host's half of sum.cl. It is pure.
#pragma once

#include "kernels/common/family.hpp"

namespace gemmsmith::kernels::sum {

/// The most elements in one launch, which keeps every index within 32 bits.
inline constexpr Index most_elements = Index{1} << 30;

/// Has the one entry `add`. Of the problem only the types and the epilogue count.
Program program(const Problem& problem, const DeviceTraits& device);

Geometry geometry(const Problem& problem, const DeviceTraits& device);

} // namespace gemmsmith::kernels::sum
