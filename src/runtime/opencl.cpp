#include "runtime/opencl.hpp"

#include <algorithm>
#include <array>

namespace gemmsmith::runtime {
namespace {

struct Meaning {
  cl_int code;
  std::string_view name;
  Status status;
};

#define MEANING(code, status)                                                                      \
  Meaning { code, #code, Status::status }

// Handles come from the caller, so a complaint about one is the caller's to fix, and trying
// another plan would not help.
constexpr std::array meanings{
    MEANING(CL_INVALID_COMMAND_QUEUE, invalid_argument),
    MEANING(CL_INVALID_CONTEXT, invalid_argument),
    MEANING(CL_INVALID_EVENT, invalid_argument),
    MEANING(CL_INVALID_EVENT_WAIT_LIST, invalid_argument),
    MEANING(CL_INVALID_MEM_OBJECT, invalid_argument),
    MEANING(CL_INVALID_BUFFER_SIZE, out_of_memory),
    MEANING(CL_MEM_OBJECT_ALLOCATION_FAILURE, out_of_memory),
    MEANING(CL_OUT_OF_HOST_MEMORY, out_of_memory),
    MEANING(CL_BUILD_PROGRAM_FAILURE, device_error),
    MEANING(CL_COMPILER_NOT_AVAILABLE, device_error),
    MEANING(CL_DEVICE_NOT_AVAILABLE, device_error),
    MEANING(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, device_error),
    MEANING(CL_INVALID_ARG_SIZE, device_error),
    MEANING(CL_INVALID_BINARY, device_error),
    MEANING(CL_INVALID_BUILD_OPTIONS, device_error),
    MEANING(CL_INVALID_DEVICE, device_error),
    MEANING(CL_INVALID_GLOBAL_WORK_SIZE, device_error),
    MEANING(CL_INVALID_KERNEL_ARGS, device_error),
    MEANING(CL_INVALID_KERNEL_NAME, device_error),
    MEANING(CL_INVALID_OPERATION, device_error),
    MEANING(CL_INVALID_PROGRAM_EXECUTABLE, device_error),
    MEANING(CL_INVALID_VALUE, device_error),
    MEANING(CL_INVALID_WORK_GROUP_SIZE, device_error),
    MEANING(CL_INVALID_WORK_ITEM_SIZE, device_error),
    MEANING(CL_MISALIGNED_SUB_BUFFER_OFFSET, device_error),
    MEANING(CL_OUT_OF_RESOURCES, device_error),
};

#undef MEANING

} // namespace

void fail_with(cl_int status, std::string_view doing) {
  const auto* const meaning = std::ranges::find(meanings, status, &Meaning::code);
  if (meaning == meanings.end()) {
    core::fail(Status::device_error, "{} failed: OpenCL status {}", doing, status);
  }
  core::fail(meaning->status, "{} failed: {}", doing, meaning->name);
}

void wait_for(const cl::Event& event) {
  check(event.wait(), "waiting for the device");
  // Some drivers report a failed command only here.
  const cl_int state = query<CL_EVENT_COMMAND_EXECUTION_STATUS>(event);
  if (state < 0) fail_with(state, "a command on the device");
}

void wait_for(std::span<const cl_event> events) {
  for (cl_event event : events) wait_for(cl::Event(event, /*retainObject=*/true));
}

} // namespace gemmsmith::runtime
