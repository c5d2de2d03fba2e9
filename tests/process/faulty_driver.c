// Preloaded, it makes one launch hang, crash or do nothing, for each file of that name in the
// current folder. With a file named "fail", every launch after the third fails. Only a process that
// has uploaded operands is struck, which spares compilers. With one named "slow", each launch takes
// 20 ms more. Every event claims to have taken no time.
#define _GNU_SOURCE // NOLINT(*-reserved-identifier,*-identifier-naming): for RTLD_NEXT
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static bool has_operands;
static _Atomic int launches;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void* from, cl_uint waits, const cl_event* wait_list,
                            cl_event* event) {
  __typeof__(&clEnqueueWriteBuffer) real = NULL;
  *(void**)&real = dlsym(RTLD_NEXT, __func__);
  has_operands = true;
  return real(queue, buffer, blocks, offset, size, from, waits, wait_list, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_list, cl_event* event) {
  __typeof__(&clEnqueueNDRangeKernel) real = NULL;
  *(void**)&real = dlsym(RTLD_NEXT, __func__);
  // Not a launch that only rehearses a new program, which has a queue of its own and no event.
  if (has_operands && event != NULL) {
    if (access("fail", F_OK) == 0 && ++launches > 3) return CL_OUT_OF_RESOURCES;
    if (access("slow", F_OK) == 0) usleep(20000);
    if (unlink("hang") == 0) sleep(3600);
    if (unlink("crash") == 0) raise(SIGKILL);
    if (unlink("idle") == 0) return clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
  }
  return real(queue, kernel, axes, offset, global, local, waits, wait_list, event);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void* value,
                               size_t* written) {
  (void)event, (void)name, (void)size;
  if (value != NULL) *(cl_ulong*)value = 1;
  if (written != NULL) *written = sizeof(cl_ulong);
  return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
