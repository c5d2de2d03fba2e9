#include "bench/measure.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace gemmsmith::bench {
namespace {

constexpr double long_call_seconds = 0.25;

/// Runs `step` unless the library has failed, and notes it if it fails now.
template <class Step>
void attempt(Measurement& measurement, const Step& step) {
  if (measurement.failure) return;
  try {
    step();
  } catch (const Error& error) {
    measurement.failure = error;
  }
}

} // namespace

Fixture::Fixture(const tune::Case& spec)
    : workload_(spec), reference_(workload_), weights_(workload_) {}

Rotation Fixture::rotation(bool is_from_host) {
  const auto bytes =
      static_cast<Index>(workload_.a().size() + workload_.b().size() + workload_.c_bytes());
  return {.workload = &workload_,
          .reference = &reference_,
          .weights = &weights_,
          .copies = is_from_host ? 1 : copies_for(bytes),
          .is_from_host = is_from_host};
}

bool fits(const tune::Case& spec, const core::DeviceTraits& device) {
  const auto [m, n, k] = spec.shape;
  const Index most = device.max_allocation_bytes / core::size_of(spec.types.operand) / spec.batch;
  const Index most_results =
      device.max_allocation_bytes / core::size_of(spec.types.output) / spec.batch;
  return m <= most / k && k <= most / n && m <= most_results / n;
}

void check_fits(const tune::Case& spec, const core::DeviceTraits& device) {
  if (!fits(spec, device)) {
    core::refuse("{} has an operand past the {} that {} can allocate at once",
                 tune::to_string(spec), core::format_byte_size(device.max_allocation_bytes),
                 device.name);
  }
}

void check_fits_host(const tune::Case& spec) {
  const Index memory = Index{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  if (tune::least_traffic(spec) > static_cast<double>(memory)) {
    core::refuse("{} has operands past the host's {} of memory", tune::to_string(spec),
                 core::format_byte_size(memory));
  }
}

std::vector<Measurement> measure(const tune::Case& spec, const Libraries& libraries,
                                 const tune::Schedule& schedule,
                                 const std::optional<tune::Schedule>& for_long_calls) {
  Fixture fixture(spec);

  std::vector<Measurement> measurements(libraries.size());
  std::vector<std::unique_ptr<Contender>> contenders(libraries.size());
  std::vector<tune::Contestant> contestants(libraries.size());
  bool are_calls_long = true;
  for (std::size_t i = 0; i < libraries.size(); ++i) {
    measurements[i].library = libraries[i]->name();
    measurements[i].accuracy = libraries[i]->accuracy();
    measurements[i].variant = libraries[i]->variant();
    measurements[i].is_from_host = libraries[i]->is_from_host();
    contestants[i].batch = [&, i](int calls) {
      attempt(measurements[i], [&] { contenders[i]->run(calls); });
    };
    attempt(measurements[i], [&] {
      contenders[i] = libraries[i]->load(fixture.rotation(libraries[i]->is_from_host()));
      double call_seconds = 0;
      const tune::Batch timed = [&](int calls) {
        call_seconds = tune::seconds_taken([&] { contenders[i]->run(calls); }) / calls;
      };
      contestants[i].calls = tune::calls_per_sample(timed, schedule.sample_seconds);
      are_calls_long = are_calls_long && call_seconds >= long_call_seconds;
      contenders[i]->forget_results();
    });
    if (measurements[i].failure) contenders[i].reset(); // the others may need its memory
  }

  const std::vector<tune::Timing> timings =
      tune::race(contestants, are_calls_long ? for_long_calls.value_or(schedule) : schedule);
  for (std::size_t i = 0; i < libraries.size(); ++i) {
    attempt(measurements[i], [&] {
      measurements[i].plan = contenders[i]->plan();
      measurements[i].timing = timings[i];
      measurements[i].verdict = contenders[i]->judge(measurements[i].accuracy);
      measurements[i].report = contenders[i]->report();
    });
  }
  return measurements;
}

} // namespace gemmsmith::bench
