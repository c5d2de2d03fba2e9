#pragma once

#include "runtime/devices.hpp"

#include <span>

namespace gemmsmith::runtime {

/// A command queue, with the context and the device that it belongs to.
struct Queue {
  Device device;
  cl::Context context;
  cl::CommandQueue commands;
  bool in_order = true;
};

/// A new in-order queue in a context of its own.
Queue open_queue(const Device& device);

/// Another in-order queue on the device and in the context of `queue`.
Queue sibling_queue(const Queue& queue);

/// Shares a queue that the caller made.
Queue adopt_queue(cl_command_queue commands);

cl::Buffer allocate(const Queue& queue, core::Index bytes);

/// An event that completes after all of `wait_list`, for a call that has nothing to launch.
cl::Event enqueue_marker(const Queue& queue, std::span<const cl_event> wait_list);

/// `event`, or if its command has failed, a marker behind all that is queued. Whatever waits for a
/// failed event fails too, so one call would take all later ones with it.
cl::Event without_failure(const Queue& queue, const cl::Event& event);

/// Makes all later commands wait for `event`.
void enqueue_barrier(const Queue& queue, cl_event event);

/// Returns after `wait_list`, and after all that an in-order queue holds.
void wait_for_earlier_work(const Queue& queue, std::span<const cl_event> wait_list);

/// Both return once the transfer is complete. `offset` is in bytes.
void upload(const Queue& queue, const cl::Buffer& to, core::Index offset,
            std::span<const std::byte> from);
void download(const Queue& queue, const cl::Buffer& from, core::Index offset,
              std::span<std::byte> to, std::span<const cl_event> wait_list = {});

} // namespace gemmsmith::runtime
