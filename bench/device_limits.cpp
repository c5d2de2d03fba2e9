#include "bench/device_limits.hpp"

#include "bench/contender.hpp"
#include "embedded/device_limits_cl.hpp"
#include "execute/executor.hpp"
#include "runtime/program_cache.hpp"

#include <bit>

namespace gemmsmith::bench {
namespace {

using runtime::check;

constexpr std::size_t vector_bytes = sizeof(cl_uint4);

class Copier {
 public:
  Copier(const cl::Program& program, const runtime::Queue& queue, std::size_t bytes)
      : commands_(queue.commands), bytes_(bytes),
        group_size_(std::bit_floor(
            static_cast<std::size_t>(std::min(queue.device.traits.max_group_size, 256)))),
        from_(runtime::allocate(queue, static_cast<Index>(bytes))),
        to_(runtime::allocate(queue, static_cast<Index>(bytes))),
        copy_(kernel(program, "copy", to_)), nothing_(kernel(program, "nothing", to_)) {
    check(copy_.setArg(1, from_), "setting an argument");
    launch(kernel(program, "fill", from_), bytes / vector_bytes);
  }

  void copy_by_driver() const {
    check(commands_.enqueueCopyBuffer(from_, to_, 0, 0, bytes_), "copying a buffer");
  }
  void copy_by_kernel() const { launch(copy_, bytes_ / vector_bytes); }
  void do_nothing() const { launch(nothing_, group_size_); }
  void finish() const { check(commands_.finish(), "waiting for the queue"); }

 private:
  static cl::Kernel kernel(const cl::Program& program, const char* name, const cl::Buffer& to) {
    cl_int status = CL_SUCCESS;
    cl::Kernel made(program, name, &status);
    check(status, "creating a kernel");
    check(made.setArg(0, to), "setting an argument");
    return made;
  }

  void launch(const cl::Kernel& kernel, std::size_t items) const {
    check(commands_.enqueueNDRangeKernel(kernel, cl::NullRange, items, group_size_),
          "launching a kernel");
  }

  cl::CommandQueue commands_;
  std::size_t bytes_, group_size_;
  cl::Buffer from_, to_;
  cl::Kernel copy_, nothing_;
};

cl::Program build(const runtime::Queue& queue) {
  runtime::ProgramCache programs(queue, runtime::DiskCache::from_environment());
  return programs.get(
      {.text = std::string(embedded::device_limits_cl), .options = execute::build_options},
      [](const cl::Program& fresh, const runtime::Queue& aside) {
        const Copier small(fresh, aside, 256 * vector_bytes);
        small.copy_by_kernel();
        small.do_nothing();
        small.finish();
      });
}

} // namespace

DeviceLimits measure_limits(const runtime::Queue& queue, tune::Schedule schedule) {
  const core::DeviceTraits& device = queue.device.traits;
  const std::size_t bytes = std::bit_floor(
      static_cast<std::size_t>(std::min({rotated_bytes * (device.is_cpu ? 2 : 8),
                                         device.max_allocation_bytes, device.global_bytes / 8})));
  const Copier copier(build(queue), queue, bytes);

  std::vector<tune::Contestant> contestants;
  for (const auto call : {&Copier::copy_by_driver, &Copier::copy_by_kernel, &Copier::do_nothing}) {
    const tune::Batch batch = [&copier, call](int calls) {
      for (int i = 0; i < calls; ++i) (copier.*call)();
      copier.finish();
    };
    contestants.push_back(
        {.batch = batch, .calls = tune::calls_per_sample(batch, schedule.sample_seconds)});
  }
  schedule.pause_seconds = 0; // there is no rival here
  const std::vector<tune::Timing> timings = tune::race(contestants, schedule);
  return {.copy_bytes_per_second =
              2 * static_cast<double>(bytes) / std::min(timings[0].seconds, timings[1].seconds),
          .empty_launch_seconds = timings[2].seconds};
}

} // namespace gemmsmith::bench
