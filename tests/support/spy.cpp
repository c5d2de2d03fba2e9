#include "support/spy.hpp"

#include <algorithm>

namespace gemmsmith::test {
namespace {

std::atomic<Spy*> active;

struct Allocation {
  std::shared_ptr<Spy::Bytes> bytes;
  std::size_t size;
};

void CL_CALLBACK forget(cl_mem /*buffer*/, void* user) {
  const std::unique_ptr<Allocation> allocation(static_cast<Allocation*>(user));
  allocation->bytes->alive -= allocation->size;
}

Spy* spy_in(cl_context context) {
  Spy* const spy = active;
  return spy != nullptr && (spy->only_in == nullptr || spy->only_in == context) ? spy : nullptr;
}

Spy* spy_on(cl_command_queue queue) {
  cl_context context = nullptr;
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, nullptr);
  return spy_in(context);
}

} // namespace

Spy::Spy() {
  active = this;
  gemmsmith_set_log_handler(
      [](gemmsmith_log_level level, const char* message, void* user) {
        if (level == GEMMSMITH_LOG_WARNING) static_cast<Spy*>(user)->warnings.emplace_back(message);
      },
      this);
}

Spy::~Spy() {
  gemmsmith_set_log_handler(nullptr, nullptr);
  active = nullptr;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

decltype(clCreateBuffer) __real_clCreateBuffer;
decltype(clCreateProgramWithSource) __real_clCreateProgramWithSource;
decltype(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;
decltype(clEnqueueReadBuffer) __real_clEnqueueReadBuffer;
decltype(clEnqueueWriteBuffer) __real_clEnqueueWriteBuffer;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                             cl_int* status) {
  Spy* const spy = spy_in(context);
  if (spy == nullptr) return __real_clCreateBuffer(context, flags, size, host, status);
  const bool is_window = (flags & CL_MEM_USE_HOST_PTR) != 0;
  const bool is_on_device = !is_window && (flags & CL_MEM_ALLOC_HOST_PTR) == 0;
  if ((is_window ? spy->refuses_windows : size > spy->largest_allocation) ||
      (is_on_device &&
       (spy->bytes->alive + size > spy->device_bytes || spy->allocations_to_refuse-- > 0))) {
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = __real_clCreateBuffer(context, flags, size, host, status);
  if (buffer != nullptr && !is_window) ++spy->allocations;
  if (buffer != nullptr && is_on_device) {
    spy->bytes->peak = std::max(spy->bytes->peak.load(), spy->bytes->alive += size);
    clSetMemObjectDestructorCallback(buffer, forget,
                                     new Allocation{.bytes = spy->bytes, .size = size});
  }
  return buffer;
}

cl_program __wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char** sources,
                                            const std::size_t* lengths, cl_int* status) {
  if (Spy* const spy = active) {
    ++spy->compilations;
    if (spy->breaks_build && spy->breaks_build({sources[0], lengths[0]})) {
      const char* broken = "broken on purpose";
      return __real_clCreateProgramWithSource(context, 1, &broken, nullptr, status);
    }
    if (const auto changed = spy->miscompiles
                                 ? core::edited({sources[0], lengths[0]}, *spy->miscompiles)
                                 : std::nullopt) {
      const char* text = changed->c_str();
      return __real_clCreateProgramWithSource(context, 1, &text, nullptr, status);
    }
  }
  return __real_clCreateProgramWithSource(context, count, sources, lengths, status);
}

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const std::size_t* offset, const std::size_t* items,
                                     const std::size_t* group, cl_uint wait_count,
                                     const cl_event* wait_list, cl_event* event) {
  if (Spy* const spy = spy_on(queue)) {
    const int earlier = spy->launches++;
    const cl_int status = spy->launch_status ? spy->launch_status(earlier) : CL_SUCCESS;
    if (status != CL_SUCCESS) return status;
  }
  return __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group, wait_count,
                                       wait_list, event);
}

cl_int __wrap_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                  std::size_t offset, std::size_t size, void* to,
                                  cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  if (Spy* const spy = spy_on(queue)) {
    const int earlier = spy->reads++;
    const cl_int status = spy->read_status ? spy->read_status(earlier) : CL_SUCCESS;
    if (status != CL_SUCCESS) return status;
    spy->bytes_read += size;
  }
  return __real_clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, wait_count, wait_list,
                                    event);
}

cl_int __wrap_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                   std::size_t offset, std::size_t size, const void* from,
                                   cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  if (Spy* const spy = spy_on(queue)) spy->bytes_written += size;
  return __real_clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, from, wait_count,
                                     wait_list, event);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

} // namespace gemmsmith::test
