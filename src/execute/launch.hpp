// One launch of one kernel function: the host's half of product.cl.
#pragma once

#include "execute/call.hpp"
#include "kernels/common/family.hpp"

namespace gemmsmith::execute {

/// Operands without memory, which the kernel will not read, get the output's buffer.
void set_arguments(const cl::Kernel& kernel, const Call& call, const kernels::Geometry& geometry,
                   cl_mem scratch);

/// `event` may be null.
void launch(const cl::CommandQueue& queue, const cl::Kernel& kernel, Index groups,
            std::size_t group_size, std::span<const cl_event> wait_list, cl::Event* event);

} // namespace gemmsmith::execute
