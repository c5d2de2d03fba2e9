#include "python/native/driver.hpp"

#include "gemmsmith/types.hpp"
#include "python/native/interpreter.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

namespace gemmsmith::python {
namespace {

using namespace std::chrono_literals;

/// Calls `move` with the start and length of each piece, of which the slowest bus takes 0.2 s.
template <class Move>
void in_pieces(std::size_t bytes, const Move& move) {
  constexpr std::size_t piece = std::size_t{64} << 20U;
  for (std::size_t start = 0; start < bytes; start += piece) {
    if (start > 0) handle_signals();
    move(start, std::min(piece, bytes - start));
  }
}

template <class Handle>
Handle query(cl_command_queue queue, cl_command_queue_info name) {
  Handle handle = nullptr;
  check(clGetCommandQueueInfo(queue, name, sizeof(void*), static_cast<void*>(&handle), nullptr),
        "querying a queue");
  return handle;
}

bool is_over(cl_event event) {
  cl_int state = CL_COMPLETE;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
        "querying an event");
  return state <= CL_COMPLETE;
}

} // namespace

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const bool lacks_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                            status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_HOST_MEMORY;
  throw Error(lacks_memory ? Status::out_of_memory : Status::device_error,
              std::string(doing) + (lacks_memory ? " failed for lack of memory" : " failed") +
                  " (OpenCL status " + std::to_string(status) + ")");
}

cl_context context_of(cl_command_queue queue) { return query<cl_context>(queue, CL_QUEUE_CONTEXT); }

cl_device_id device_of(cl_command_queue queue) {
  return query<cl_device_id>(queue, CL_QUEUE_DEVICE);
}

void wait_until_over(cl_event event) {
  // No signal ends a driver's own wait. Naps in proportion to the time so far add at most 2%, and
  // the system cannot time the shortest of them.
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  auto signals_due = start + 50ms;
  while (!is_over(event)) {
    const auto now = Clock::now();
    if (now >= signals_due) {
      handle_signals();
      signals_due = now + 50ms;
    }
    if (now - start < 5ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>((now - start) / 100, 50ms));
    }
  }
}

void upload(cl_command_queue queue, std::span<const std::byte> from, cl_mem to) {
  in_pieces(from.size(), [&](std::size_t start, std::size_t bytes) {
    check(clEnqueueWriteBuffer(queue, to, CL_TRUE, start, bytes, &from[start], 0, nullptr, nullptr),
          "copying to the device");
  });
}

void download(cl_command_queue queue, cl_mem from, std::size_t offset, std::span<std::byte> to) {
  in_pieces(to.size(), [&](std::size_t start, std::size_t bytes) {
    check(clEnqueueReadBuffer(queue, from, CL_TRUE, offset + start, bytes, &to[start], 0, nullptr,
                              nullptr),
          "copying from the device");
  });
}

} // namespace gemmsmith::python
