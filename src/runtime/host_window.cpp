#include "runtime/host_window.hpp"

#include <array>
#include <memory>

namespace gemmsmith::runtime {

cl::Buffer window_on(const Queue& queue, std::span<std::byte> pages, bool is_written) {
  cl_int status = CL_SUCCESS;
  cl::Buffer window(queue.context,
                    CL_MEM_USE_HOST_PTR | (is_written ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY),
                    pages.size(), pages.data(), &status);
  check(status, "sharing the host's memory");
  return window;
}

bool follows_the_host(const Queue& queue, const cl::Buffer& window, std::size_t offset,
                      std::byte& byte) {
  const auto shows_the_byte = [&] {
    std::byte seen{};
    const cl_int status = queue.commands.enqueueReadBuffer(window, CL_TRUE, offset, 1, &seen);
    return status == CL_SUCCESS && seen == byte;
  };
  // Twice, since a driver may make its copy at the first use.
  byte = ~byte;
  const bool shows_the_change = shows_the_byte();
  byte = ~byte;
  return shows_the_change && shows_the_byte();
}

void publish(const Queue& queue, const cl::Buffer& window) {
  cl_int status = CL_SUCCESS;
  void* const mapped = queue.commands.enqueueMapBuffer(
      window, CL_TRUE, CL_MAP_READ, 0, query<CL_MEM_SIZE>(window), nullptr, nullptr, &status);
  check(status, "mapping a result");
  cl::Event unmapped;
  check(queue.commands.enqueueUnmapMemObject(window, mapped, nullptr, &unmapped),
        "mapping a result");
  wait_for(unmapped);
}

bool windows_copy_nothing(const Queue& queue) {
  struct alignas(page_bytes) Page {
    std::array<std::byte, page_bytes> bytes{};
  };
  const auto page = std::make_unique<Page>();
  try {
    const Queue aside = sibling_queue(queue);
    const cl::Buffer window = window_on(aside, page->bytes, true);
    // A read or a write could take a short cut that kernels do not.
    for (const std::byte value : {std::byte{1}, std::byte{2}}) {
      page->bytes.front() = value;
      cl::Event copied;
      check(aside.commands.enqueueCopyBuffer(window, window, 0, page_bytes / 2, page_bytes / 2,
                                             nullptr, &copied),
            "copying within a buffer");
      // Whatever the event then says, the copy must be over before the page is freed.
      aside.commands.finish();
      wait_for(copied);
      if (page->bytes[page_bytes / 2] != value) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace gemmsmith::runtime
