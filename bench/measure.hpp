#pragma once

#include "bench/contender.hpp"
#include "bench/weight_store.hpp"
#include "core/device_traits.hpp"
#include "tune/timing.hpp"

#include <optional>

namespace gemmsmith::bench {

struct Measurement {
  std::string library, plan;
  Accuracy accuracy;
  tune::Variant variant;
  bool is_from_host = false;
  std::optional<SelfReport> report;
  std::optional<double> predicted_gflops;
  tune::Timing timing;
  tune::Verdict verdict;
  std::optional<Error> failure; ///< if set, there is no timing and no verdict
};

/// What all contenders on one case share.
class Fixture {
 public:
  explicit Fixture(const tune::Case& spec);
  Fixture(const Fixture&) = delete;
  Fixture& operator=(const Fixture&) = delete;
  ~Fixture() = default;

  [[nodiscard]] Rotation rotation(bool is_from_host = false);

 private:
  tune::Workload workload_;
  tune::Reference reference_;
  WeightStore weights_;
};

/// Whether the device can hold each operand.
bool fits(const tune::Case& spec, const core::DeviceTraits& device);

/// Refuses a case that does not.
void check_fits(const tune::Case& spec, const core::DeviceTraits& device);

/// Likewise for the host's memory.
void check_fits_host(const tune::Case& spec);

/// Every library on one case by one method, in the order given: warmed up, timed in turns, and
/// checked afterwards. One that fails does not stop the others. `for_long_calls` takes the place of
/// `schedule` if every library's call lasts a quarter of a second or more.
std::vector<Measurement> measure(const tune::Case& spec, const Libraries& libraries,
                                 const tune::Schedule& schedule,
                                 const std::optional<tune::Schedule>& for_long_calls = {});

} // namespace gemmsmith::bench
