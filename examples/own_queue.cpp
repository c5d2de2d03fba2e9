// Multiplies in a program's own buffers, on its own queue.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <gemmsmith/gemmsmith.hpp>

#include <array>
#include <cstdio>

int main() try {
  const cl::Context opencl(CL_DEVICE_TYPE_DEFAULT);
  const cl::CommandQueue queue(opencl);
  // A, B transposed and C, one after another in one buffer.
  std::array<float, 16> values{1, 2, 3, 4, 5, 6, 7, 9, 11, 8, 10, 12};
  const cl::Buffer buffer(opencl, CL_MEM_COPY_HOST_PTR, sizeof values, values.data());
  const auto at = [&buffer](std::size_t offset) {
    return gemmsmith::DevicePointer<float>{.buffer = buffer(), .offset = offset};
  };

  const gemmsmith::Context context{queue()};
  const gemmsmith::Result done = gemmsmith::gemm(context, gemmsmith::row_major(at(0), 2, 3),
                                                 gemmsmith::row_major(at(6), 2, 3).transposed(),
                                                 gemmsmith::row_major(at(12), 2, 2));

  const std::vector after{cl::Event(done.event(), /*retainObject=*/true)};
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof values, values.data(), &after);
  std::printf("%g %g %g %g\n", values[12], values[13], values[14], values[15]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
