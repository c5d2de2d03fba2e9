// The host's time in one planned call, beside bare launches of trivial kernels. The clock stops
// before the wait, and batches are short enough never to fill the driver's queue.
#include "gemmsmith/gemmsmith.hpp"
#include "runtime/queue.hpp"
#include "tune/timing.hpp"

#include <array>
#include <cstdio>

namespace {

using namespace gemmsmith;

constexpr int calls = 64, samples = 301, size = 64;

constexpr const char* bare_kernels = R"(
__kernel void empty(void) {}
__kernel void add(__global float* a, __global float* b, __global float* c) { *c = *a + *b; })";

struct Subject {
  const char* name;
  std::function<void()> call;
  std::vector<double> seconds{};
};

void run() {
  const Context context;
  const runtime::Queue queue = runtime::adopt_queue(context.queue());
  const std::vector<float> ones(std::size_t{size} * size, 1);
  std::array<cl::Buffer, 3> buffers;
  for (cl::Buffer& buffer : buffers) {
    buffer = runtime::allocate(queue, std::ssize(std::as_bytes(std::span{ones})));
    runtime::upload(queue, buffer, 0, std::as_bytes(std::span{ones}));
  }
  const View a = row_major(DevicePointer<float>{.buffer = buffers[0]()}, size, size);
  const View b = row_major(DevicePointer<float>{.buffer = buffers[1]()}, size, size);
  const View c = row_major(DevicePointer<float>{.buffer = buffers[2]()}, size, size);

  const cl::Program program(queue.context, bare_kernels, /*build=*/true);
  const cl::Kernel empty(program, "empty");
  cl::Kernel add(program, "add");
  const auto launch = [&](const cl::Kernel& kernel, cl::Event* event) {
    runtime::check(queue.commands.enqueueNDRangeKernel(kernel, cl::NullRange, 1, 1, nullptr, event),
                   "launching a bare kernel");
  };
  const auto launch_on_buffers = [&](cl::Event* event) {
    for (cl_uint i = 0; i < buffers.size(); ++i) add.setArg(i, buffers.at(i));
    launch(add, event);
  };

  std::array<Subject, 5> subjects{{
      {.name = "bare launch, no arguments", .call = [&] { launch(empty, nullptr); }},
      {.name = "bare launch on three buffers", .call = [&] { launch_on_buffers(nullptr); }},
      {.name = "gemmsmith_gemm without a result",
       .call =
           [&] {
             detail::check(
                 gemmsmith_gemm(context.raw(), &a.raw(), &b.raw(), &c.raw(), nullptr, nullptr));
           }},
      {.name = "bare launch on three buffers, with an event",
       .call =
           [&] {
             cl::Event event;
             launch_on_buffers(&event);
           }},
      {.name = "gemmsmith::gemm, which has an event", .call = [&] { gemm(context, a, b, c); }},
  }};
  for (int sample = 0; sample < samples; ++sample) {
    for (Subject& subject : subjects) {
      subject.seconds.push_back(tune::seconds_taken([&] {
        for (int i = 0; i < calls; ++i) subject.call();
      }));
      runtime::check(queue.commands.finish(), "waiting for the queue");
    }
  }
  fmt::print("{}, {}\n", context.device_name(), gemm(context, a, b, c).plan());
  for (const Subject& subject : subjects) {
    fmt::print("{:7.2f} us  {}\n", 1e6 * tune::summarise(subject.seconds).seconds / calls,
               subject.name);
  }
  runtime::check(queue.commands.finish(), "waiting for the queue");
}

} // namespace

int main() {
  try {
    run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
