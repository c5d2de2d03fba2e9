// How the speed of a `strict` f32 product of host operands grows with the devices that share it.
//
//   scaling MxNxK               on 1, 2, 4 and 8 one-core sub-devices of the CPU
//   scaling MxNxK FIRST SECOND  on one device, and on that with another
#include "bench/from_host.hpp"
#include "bench/measure.hpp"
#include "runtime/queue.hpp"

#include <array>
#include <cstdio>

namespace {

using namespace gemmsmith;

constexpr std::size_t most_cores = 8;
constexpr tune::Schedule schedule{.samples = 5};

std::vector<runtime::Queue> queues_of_cores() {
  cl::Device processor = runtime::device_named("cpu").handle;
  constexpr std::array<cl_device_partition_property, 3> one_each{CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  std::vector<cl::Device> cores;
  runtime::check(processor.createSubDevices(one_each.data(), &cores), "dividing the CPU");
  std::vector<runtime::Queue> queues;
  for (std::size_t i = 0; i < std::min(cores.size(), most_cores); ++i) {
    queues.push_back(runtime::open_queue(runtime::describe(cores[i])));
  }
  return queues;
}

runtime::Queue queue_of(std::string_view spec) {
  return runtime::open_queue(runtime::device_named(spec));
}

/// Over the first queue, the first two, the first four, and so on.
bench::Libraries teams_of(std::span<const runtime::Queue> queues) {
  std::vector<cl_command_queue> handles(queues.size());
  std::ranges::transform(queues, handles.begin(),
                         [](const runtime::Queue& queue) { return queue.commands(); });
  bench::Libraries teams;
  for (std::size_t count = 1; count <= handles.size(); count *= 2) {
    teams.push_back(bench::streaming_library(
        std::to_string(count), Context{std::span{handles}.first(count)}, Accuracy::strict));
  }
  return teams;
}

void run(const core::Shape& shape, std::span<const runtime::Queue> queues) {
  const tune::Case spec{.shape = shape};
  bench::check_fits_host(spec);
  for (const runtime::Queue& queue : queues) {
    fmt::print("{}, {} units\n", queue.device.traits.name, queue.device.traits.compute_units);
  }
  const std::vector<bench::Measurement> teams = bench::measure(spec, teams_of(queues), schedule);

  fmt::print("devices  seconds    GFLOPS     cv  speed-up  shares\n");
  for (const bench::Measurement& team : teams) {
    if (team.failure) throw Error(*team.failure);
    if (!team.verdict.correct || !team.report) {
      core::fail(Status::device_error, "the result on {} is wrong", team.library);
    }
    const double seconds = team.timing.seconds;
    fmt::print("{:>7} {:8.3f} {:9.1f} {:5.1f}% {:8.3f}x ", team.library, seconds,
               core::flops_of(tune::problem_of(spec)) / seconds / 1e9, 100 * team.timing.cv,
               teams.front().timing.seconds / seconds);
    for (const bench::DeviceUse& device : team.report->devices) {
      fmt::print(" {:.1f}%", 100 * device.share);
    }
    fmt::print("\n");
  }
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 2 && argc != 4) {
    std::fputs("usage: scaling MxNxK [DEVICE DEVICE]\n", stderr);
    return 2;
  }
  try {
    run(core::parse_shape(argv[1]),
        argc == 2 ? queues_of_cores() : std::vector{queue_of(argv[2]), queue_of(argv[3])});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
