#include "faults/layer.hpp"

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <dlfcn.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

namespace gemmsmith::test::layer {
namespace {

using enum Kind;
enum Object : std::uint8_t { contexts, queues, buffers, programs, kernels, events };

std::mutex mutex;
std::optional<Fault> pending;
bool has_struck = false;
std::array<std::atomic<long>, 6> held;

bool fails(Kind kind) {
  const std::scoped_lock lock(mutex);
  if (!pending || pending->kind != kind || pending->after-- > 0) return false;
  if (!pending->persists) pending.reset();
  return has_struck = true;
}

bool is_lost() {
  const std::scoped_lock lock(mutex);
  return pending && pending->persists;
}

cl_int status_for(Kind kind) {
  return kind == allocation ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
}

template <class... Arguments>
auto last_of(Arguments... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tuple{arguments...});
}

template <class Driver, class... Arguments>
auto create(Kind kind, Object object, Driver driver, Arguments... arguments) {
  decltype(driver(arguments...)) made = nullptr;
  if (!fails(kind)) {
    made = driver(arguments...);
  } else if (cl_int* const status = last_of(arguments...)) {
    *status = status_for(kind);
  }
  if (made != nullptr) ++held.at(object);
  return made;
}

template <class Driver, class... Arguments>
cl_int call(Kind kind, Driver driver, Arguments... arguments) {
  return fails(kind) ? status_for(kind) : driver(arguments...);
}

template <class Driver, class... Arguments>
cl_int enqueue(Kind kind, Driver driver, Arguments... arguments) {
  const cl_int status = call(kind, driver, arguments...);
  if (status == CL_SUCCESS && last_of(arguments...) != nullptr) ++held[events];
  return status;
}

/// A wait that fails once leaves the work running. On a device that is lost, the work has ended.
template <class Driver, class... Arguments>
cl_int await(Driver driver, Arguments... arguments) {
  if (!fails(wait)) return driver(arguments...);
  if (is_lost()) driver(arguments...);
  return status_for(wait);
}

} // namespace

void inject(const Fault& fault) {
  const std::scoped_lock lock(mutex);
  pending = fault;
}

bool heal() {
  const std::scoped_lock lock(mutex);
  pending.reset();
  return std::exchange(has_struck, false);
}

References references() {
  References counts{};
  for (std::size_t i = 0; i < counts.size(); ++i) counts.at(i) = held.at(i);
  return counts;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
#define DRIVER(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))
#define COUNTED(Name, Handle, object)                                                              \
  cl_int clRetain##Name(Handle handle) {                                                           \
    ++held[object];                                                                                \
    return DRIVER(clRetain##Name)(handle);                                                         \
  }                                                                                                \
  cl_int clRelease##Name(Handle handle) {                                                          \
    --held[object];                                                                                \
    return DRIVER(clRelease##Name)(handle);                                                        \
  }
#define AFTER cl_uint waits, const cl_event *wait_list

#pragma GCC visibility push(default)
extern "C" {

COUNTED(Context, cl_context, contexts)
COUNTED(CommandQueue, cl_command_queue, queues)
COUNTED(MemObject, cl_mem, buffers)
COUNTED(Program, cl_program, programs)
COUNTED(Kernel, cl_kernel, kernels)
COUNTED(Event, cl_event, events)

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user,
                           cl_int* status) {
  return create(allocation, contexts, DRIVER(clCreateContext), properties, count, devices, notify,
                user, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  return create(allocation, queues, DRIVER(clCreateCommandQueue), context, device, properties,
                status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  return create(allocation, buffers, DRIVER(clCreateBuffer), context, flags, size, host, status);
}

cl_event clCreateUserEvent(cl_context context, cl_int* status) {
  return create(allocation, events, DRIVER(clCreateUserEvent), context, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** sources,
                                     const size_t* lengths, cl_int* status) {
  return create(build, programs, DRIVER(clCreateProgramWithSource), context, count, sources,
                lengths, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries,
                                     cl_int* statuses, cl_int* status) {
  return create(build, programs, DRIVER(clCreateProgramWithBinary), context, count, devices,
                lengths, binaries, statuses, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* user) {
  return call(build, DRIVER(clBuildProgram), program, count, devices, options, notify, user);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return create(build, kernels, DRIVER(clCreateKernel), program, name, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  // One argument of each launch stands for all.
  if (index == 0 && fails(launch)) return status_for(launch);
  return DRIVER(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t* offset, const size_t* items, const size_t* group, AFTER,
                              cl_event* event) {
  return enqueue(launch, DRIVER(clEnqueueNDRangeKernel), queue, kernel, axes, offset, items, group,
                 waits, wait_list, event);
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event* event) {
  return enqueue(launch, DRIVER(clEnqueueMarker), queue, event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, AFTER, cl_event* event) {
  return enqueue(launch, DRIVER(clEnqueueMarkerWithWaitList), queue, waits, wait_list, event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, AFTER, cl_event* event) {
  return enqueue(launch, DRIVER(clEnqueueBarrierWithWaitList), queue, waits, wait_list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void* to, AFTER, cl_event* event) {
  return enqueue(transfer, DRIVER(clEnqueueReadBuffer), queue, buffer, blocks, offset, size, to,
                 waits, wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void* from, AFTER, cl_event* event) {
  return enqueue(transfer, DRIVER(clEnqueueWriteBuffer), queue, buffer, blocks, offset, size, from,
                 waits, wait_list, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, AFTER, cl_event* event) {
  return enqueue(transfer, DRIVER(clEnqueueCopyBuffer), queue, from, to, from_offset, to_offset,
                 size, waits, wait_list, event);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, AFTER, cl_event* event, cl_int* status) {
  if (fails(transfer)) {
    if (status != nullptr) *status = CL_MAP_FAILURE;
    return nullptr;
  }
  void* const mapped = DRIVER(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, size, waits,
                                                  wait_list, event, status);
  if (mapped != nullptr && event != nullptr) ++held[events];
  return mapped;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* mapped, AFTER,
                               cl_event* event) {
  return enqueue(transfer, DRIVER(clEnqueueUnmapMemObject), queue, buffer, mapped, waits, wait_list,
                 event);
}

cl_int clWaitForEvents(cl_uint count, const cl_event* list) {
  return await(DRIVER(clWaitForEvents), count, list);
}

cl_int clFinish(cl_command_queue queue) { return await(DRIVER(clFinish), queue); }

cl_int clFlush(cl_command_queue queue) { return await(DRIVER(clFlush), queue); }

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value,
                      size_t* written) {
  return call(wait, DRIVER(clGetEventInfo), event, name, size, value, written);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)

} // namespace gemmsmith::test::layer
