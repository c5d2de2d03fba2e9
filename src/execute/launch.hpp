// One launch of one kernel function: the host's half of product.cl.
#pragma once

#include "execute/call.hpp"
#include "kernels/common/family.hpp"

#include <functional>

namespace gemmsmith::execute {

/// The sizes, offsets and strides of one product, as product.cl reads them.
using TableRow = std::array<cl_long, 16>;

TableRow table_row(const Call& call);

using ArgumentSink = std::function<void(const void* value, std::size_t size)>;

/// For a kernel that was built for `problem`. Operands without memory, which it will not read, get
/// the output's buffer.
void list_arguments(const Call& call, const core::Problem& problem,
                    const kernels::Geometry& geometry, cl_mem scratch, const ArgumentSink& sink);
void set_arguments(const cl::Kernel& kernel, const Call& call, const core::Problem& problem,
                   const kernels::Geometry& geometry, cl_mem scratch);

/// `event` may be null.
void launch(const cl::CommandQueue& queue, const cl::Kernel& kernel, Index groups,
            std::size_t group_size, std::span<const cl_event> wait_list, cl::Event* event);

} // namespace gemmsmith::execute
