// Buffers over the host's own memory, for devices that share it. OpenCL lets a driver keep a copy
// behind such a buffer, and writing that back would undo what others wrote nearby. So a buffer is
// written only where there is known to be none.
#pragma once

#include "runtime/queue.hpp"

namespace gemmsmith::runtime {

/// Drivers work in place on whole pages.
inline constexpr std::size_t page_bytes = 4096;

cl::Buffer window_on(const Queue& queue, std::span<std::byte> pages, bool is_written);

/// Whether `window` shows a change to `byte`, which lies `offset` bytes in. Nothing else may be
/// using that byte, which ends as it began.
bool follows_the_host(const Queue& queue, const cl::Buffer& window, std::size_t offset,
                      std::byte& byte);

/// Makes what the device has written reach the host, where their caches do not agree by themselves.
void publish(const Queue& queue, const cl::Buffer& window);

/// Tries a window of one page. False on any failure.
bool windows_copy_nothing(const Queue& queue);

} // namespace gemmsmith::runtime
