#include "bench/device_limits.hpp"

#include "bench/contender.hpp"
#include "embedded/device_limits_cl.hpp"
#include "execute/helper_kernels.hpp"

#include <bit>

namespace gemmsmith::bench {
namespace {

using execute::Entry;
using runtime::check;

constexpr Index copied_by_an_item = sizeof(cl_uint4);

/// Twelve chains and two constants fit a CPU's sixteen vector registers.
constexpr int chains = 12, steps = 16, rounds = 128;
constexpr double arithmetic_launch_seconds = 5e-3;

int lanes_of(Type real, const core::DeviceTraits& device) {
  return device.architecture == core::ArchitectureId::cpu ? core::vector_width(device, real) : 1;
}

kernels::Program program_for(Type real, const core::DeviceTraits& device) {
  const int group = kernels::group_size_up_to(256, device), lanes = lanes_of(real, device);
  const char* const name = real == Type::f64 ? "double" : "float";
  const std::string prelude =
      fmt::format("{}#define REAL {}\n#define VECTOR {}{}\n#define CHAINS {}\n#define STEPS "
                  "{}\n#define ROUNDS {}\n",
                  real == Type::f64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "", name,
                  name, lanes > 1 ? std::to_string(lanes) : "", chains, steps, rounds);
  return {.source = prelude + std::string(embedded::device_limits_cl),
          .entries = {{.name = "fill", .group_size = group},
                      {.name = "copy", .group_size = group},
                      {.name = "nothing", .group_size = group},
                      {.name = "multiply_add", .group_size = lanes > 1 ? 1 : group}}};
}

/// The kernels of device_limits.cl, on two buffers of `bytes`.
class Rig {
 public:
  Rig(const std::vector<Entry>& entries, const runtime::Queue& queue, Type real, Index bytes)
      : commands_(queue.commands), bytes_(bytes), from_(runtime::allocate(queue, bytes)),
        to_(runtime::allocate(queue, bytes)), copy_(entries[1]), nothing_(entries[2]),
        multiply_add_(entries[3]) {
    const core::DeviceTraits& device = queue.device.traits;
    const int lanes = lanes_of(real, device);
    const auto group = static_cast<Index>(multiply_add_.group_size);
    const Index item_flops = Index{2} * lanes * chains * steps * rounds;
    const auto wanted =
        static_cast<Index>(arithmetic_launch_seconds * core::peak_flops(device, real));
    // Every core gets as many groups as every other.
    arithmetic_items_ =
        std::min(core::round_up(wanted / item_flops + 1, group * core::core_count(device)),
                 bytes / (Index{lanes} * core::size_of(real)));
    flops_ = static_cast<double>(arithmetic_items_ * item_flops);

    execute::set_all(entries[0], from_());
    execute::set_all(copy_, to_(), from_());
    execute::set_all(nothing_, to_());
    execute::set_all(multiply_add_, to_(), 0.999F);
    launch(entries[0], bytes / copied_by_an_item);
  }

  /// Of one multiply_add().
  [[nodiscard]] double flops() const { return flops_; }

  void copy_by_driver() const {
    check(commands_.enqueueCopyBuffer(from_, to_, 0, 0, static_cast<std::size_t>(bytes_)),
          "copying a buffer");
  }
  void copy_by_kernel() const { launch(copy_, bytes_ / copied_by_an_item); }
  void do_nothing() const { launch(nothing_, static_cast<Index>(nothing_.group_size)); }
  void multiply_add() const { launch(multiply_add_, arithmetic_items_); }
  void finish() const { check(commands_.finish(), "waiting for the queue"); }

 private:
  void launch(const Entry& entry, Index items) const {
    execute::launch(commands_, entry.kernel, items / static_cast<Index>(entry.group_size),
                    entry.group_size, {}, nullptr);
  }

  cl::CommandQueue commands_;
  Index bytes_, arithmetic_items_ = 0;
  double flops_ = 0;
  cl::Buffer from_, to_;
  Entry copy_, nothing_, multiply_add_;
};

constexpr std::array rig_calls{&Rig::copy_by_driver, &Rig::copy_by_kernel, &Rig::do_nothing,
                               &Rig::multiply_add};

std::vector<Entry> build(const runtime::Queue& queue, Type real) {
  runtime::ProgramCache programs(queue, runtime::DiskCache::from_environment());
  return execute::build_entries(
      programs, program_for(real, queue.device.traits),
      [real](const std::vector<Entry>& fresh, const runtime::Queue& aside) {
        const Rig small(fresh, aside, real, 256 * copied_by_an_item);
        for (const auto call : rig_calls) (small.*call)();
        small.finish();
      });
}

} // namespace

DeviceLimits measure_limits(const runtime::Queue& queue, Type sum, tune::Schedule schedule) {
  const core::DeviceTraits& device = queue.device.traits;
  const auto bytes = static_cast<Index>(std::bit_floor(
      static_cast<std::size_t>(std::min({rotated_bytes * (device.is_cpu ? 2 : 8),
                                         device.max_allocation_bytes, device.global_bytes / 8}))));
  const Rig rig(build(queue, sum), queue, sum, bytes);

  std::vector<tune::Contestant> contestants;
  for (const auto call : rig_calls) {
    const tune::Batch batch = [&rig, call](int calls) {
      for (int i = 0; i < calls; ++i) (rig.*call)();
      rig.finish();
    };
    contestants.push_back(
        {.batch = batch, .calls = tune::calls_per_sample(batch, schedule.sample_seconds)});
  }
  schedule.pause_seconds = 0; // there is no rival here
  const std::vector<tune::Timing> timings = tune::race(contestants, schedule);
  return {.peak_flops = rig.flops() / timings[3].seconds,
          .copy_bytes_per_second =
              2 * static_cast<double>(bytes) / std::min(timings[0].seconds, timings[1].seconds),
          .empty_launch_seconds = timings[2].seconds};
}

double transfer_seconds(const runtime::Queue& queue, const tune::Case& spec) {
  const auto [m, n, k] = spec.shape;
  const Index element = spec.batch * core::size_of(spec.types.operand);
  const std::array bytes{m * k * element, k * n * element,
                         m * n * spec.batch * core::size_of(spec.types.output)};
  const Index largest = std::ranges::max(bytes);
  std::vector<std::byte> host(static_cast<std::size_t>(largest));
  const auto part = [&](std::size_t operand) {
    return std::span{host}.first(static_cast<std::size_t>(bytes.at(operand)));
  };
  const cl::Buffer buffer = runtime::allocate(queue, largest);
  runtime::upload(queue, buffer, 0, host);

  const tune::Batch batch = [&](int calls) {
    for (int i = 0; i < calls; ++i) {
      runtime::upload(queue, buffer, 0, part(0));
      runtime::upload(queue, buffer, 0, part(1));
      runtime::download(queue, buffer, 0, part(2));
    }
  };
  const tune::Contestant alone{.batch = batch, .calls = tune::calls_per_sample(batch, 0.005)};
  return tune::race({&alone, 1}, {.samples = 3}).front().seconds;
}

} // namespace gemmsmith::bench
