// One launch of one kernel function: the host's half of product.cl.
#pragma once

#include "execute/call.hpp"
#include "kernels/common/family.hpp"
#include "runtime/program_cache.hpp"

#include <functional>

namespace gemmsmith::execute {

/// A kernel function of a built program.
struct Entry {
  cl::Kernel kernel;
  std::size_t group_size = 1;
};

/// Some drivers print compiler warnings on the host program's standard error.
inline constexpr const char* build_options = "-w";

/// Launches each entry with nothing to do, for drivers that finish compiling only then.
using Rehearsal = std::function<void(const std::vector<Entry>&, const runtime::Queue&)>;

std::vector<Entry> build_entries(runtime::ProgramCache& programs, const kernels::Program& program,
                                 const Rehearsal& rehearse);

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
