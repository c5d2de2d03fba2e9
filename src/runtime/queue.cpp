#include "runtime/queue.hpp"

#include "core/text.hpp"

namespace gemmsmith::runtime {
namespace {

/// Newer drivers have dropped the 1.1 calls, and 1.1 drivers lack their replacements.
bool is_opencl_1_1(const Queue& queue) {
  return queue.device.traits.platform_version.starts_with("OpenCL 1.1");
}

} // namespace

Queue open_queue(const Device& device) {
  cl_int status = CL_SUCCESS;
  const cl::Context context(device.handle, nullptr, nullptr, nullptr, &status);
  check(status, "creating a context");
  return sibling_queue({.device = device, .context = context, .commands = {}});
}

Queue sibling_queue(const Queue& queue) {
  cl_int status = CL_SUCCESS;
  const cl::CommandQueue commands(queue.context, queue.device.handle, 0, &status);
  check(status, "creating a queue");
  return {.device = queue.device, .context = queue.context, .commands = commands};
}

Queue adopt_queue(cl_command_queue commands) {
  const cl::CommandQueue shared(commands, /*retainObject=*/true);
  return {.device = describe(query<CL_QUEUE_DEVICE>(shared)),
          .context = query<CL_QUEUE_CONTEXT>(shared),
          .commands = shared,
          .in_order =
              (query<CL_QUEUE_PROPERTIES>(shared) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0};
}

cl::Buffer allocate(const Queue& queue, core::Index bytes) {
  cl_int status = CL_SUCCESS;
  cl::Buffer buffer(queue.context, CL_MEM_READ_WRITE, static_cast<std::size_t>(bytes), nullptr,
                    &status);
  if (status != CL_SUCCESS) {
    core::fail(Status::out_of_memory, "{} has no room for {} (OpenCL status {})",
               queue.device.traits.name, core::format_byte_size(bytes), status);
  }
  return buffer;
}

cl::Event enqueue_marker(const Queue& queue, std::span<const cl_event> wait_list) {
  const auto count = static_cast<cl_uint>(wait_list.size());
  const cl_event* const events = count > 0 ? wait_list.data() : nullptr;
  cl::Event marker;
  if (is_opencl_1_1(queue)) {
    if (count > 0) check(clEnqueueWaitForEvents(queue.commands(), count, events), "queuing a wait");
    check(clEnqueueMarker(queue.commands(), &marker()), "queuing a marker");
  } else {
    check(clEnqueueMarkerWithWaitList(queue.commands(), count, events, &marker()),
          "queuing a marker");
  }
  return marker;
}

cl::Event without_failure(const Queue& queue, const cl::Event& event) {
  return query<CL_EVENT_COMMAND_EXECUTION_STATUS>(event) < 0 ? enqueue_marker(queue, {}) : event;
}

void enqueue_barrier(const Queue& queue, cl_event event) {
  check(is_opencl_1_1(queue) ? clEnqueueWaitForEvents(queue.commands(), 1, &event)
                             : clEnqueueBarrierWithWaitList(queue.commands(), 1, &event, nullptr),
        "queuing a wait");
}

void wait_for_earlier_work(const Queue& queue, std::span<const cl_event> wait_list) {
  wait_for(wait_list);
  if (queue.in_order) check(queue.commands.finish(), "waiting for the queue");
}

void upload(const Queue& queue, const cl::Buffer& to, core::Index offset,
            std::span<const std::byte> from) {
  // A blocking write may return before the data arrives, which an out-of-order queue would expose.
  cl::Event arrived;
  check(queue.commands.enqueueWriteBuffer(to, CL_TRUE, static_cast<std::size_t>(offset),
                                          from.size(), from.data(), nullptr, &arrived),
        "copying to the device");
  wait_for(arrived);
}

void download(const Queue& queue, const cl::Buffer& from, core::Index offset,
              std::span<std::byte> to, std::span<const cl_event> wait_list) {
  cl::Event arrived;
  check(clEnqueueReadBuffer(queue.commands(), from(), CL_TRUE, static_cast<std::size_t>(offset),
                            to.size(), to.data(), static_cast<cl_uint>(wait_list.size()),
                            wait_list.empty() ? nullptr : wait_list.data(), &arrived()),
        "copying from the device");
  wait_for(arrived);
}

} // namespace gemmsmith::runtime
