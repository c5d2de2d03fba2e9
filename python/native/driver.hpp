// The few OpenCL calls that device arrays need beside the library. All queues here are in order.
#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <span>
#include <string_view>

namespace gemmsmith::python {

/// Throws an Error that says what was being done.
void check(cl_int status, std::string_view doing);

cl_context context_of(cl_command_queue queue);
cl_device_id device_of(cl_command_queue queue);

// These run without the GIL, and answer signals.
void wait_until_over(cl_event event);
void upload(cl_command_queue queue, std::span<const std::byte> from, cl_mem to);
void download(cl_command_queue queue, cl_mem from, std::size_t offset, std::span<std::byte> to);

} // namespace gemmsmith::python
