#include "adapters/blas/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gemmsmith::blas {
namespace {

struct Speeds {
  double f32_flops, f64_flops;
  double bytes; ///< through memory, or across the bus
  double latency = 0;
};

/// Its memory outruns any bus, since what crosses the bus passes through memory too.
constexpr Speeds host_core{.f32_flops = 50e9, .f64_flops = 25e9, .bytes = 15e9};
/// Low, so that OpenCL on the processor is tried only in place of a BLAS that has proved slow.
constexpr Speeds opencl_core{.f32_flops = 15e9, .f64_flops = 7e9, .bytes = 5e9, .latency = 100e-6};
/// High, since a guess that is too low would keep every call from the card, and go uncorrected.
constexpr Speeds card{.f32_flops = 20e12, .f64_flops = 5e12, .bytes = 12e9, .latency = 100e-6};

/// A close call stays where the program meant it to go.
constexpr double least_gain = 1.1;
/// How much faster than expected the host may be, in a class that it has not been timed in.
constexpr double doubt = 2;
/// A place that lost may only have been busy. Trying it again takes at most 1% of the time.
constexpr double patience = 100;
/// A BLAS whose threads were asleep is slow until the system has spread them over the cores.
constexpr double shortest_host_trial = 0.05;

double bytes_of(const Gemm& gemm) {
  const auto m = static_cast<double>(gemm.m), n = static_cast<double>(gemm.n),
             k = static_cast<double>(gemm.k);
  const double trips_of_c = value_of(gemm.beta, gemm.type) == 0.0 ? 1 : 2;
  return (m * k + k * n + trips_of_c * m * n) * static_cast<double>(size_of(gemm.type));
}

/// With alpha = 0, a call only scales C.
bool multiplies(const Gemm& gemm) {
  return flops_of(gemm) > 0 && value_of(gemm.alpha, gemm.type) != 0.0;
}

Place other_than(Place place) { return place == Place::host ? Place::device : Place::host; }

} // namespace

Place CostModel::choose(const Gemm& gemm) {
  if (!multiplies(gemm)) return Place::host;
  const Class kind = class_of(gemm);
  const double host_guess = guess(gemm, Place::host), device_guess = guess(gemm, Place::device);

  const std::scoped_lock lock(mutex_);
  const History& of_host = history(kind, Place::host);
  const double host = host_guess * slowness(kind, Place::host);
  const double device = device_guess * slowness(kind, Place::device);
  if (least_gain * device >= host) {
    const bool is_due = history(kind, Place::device).seconds_elsewhere > patience * device;
    return is_due && seconds_to_pay_ <= 0 && least_gain * device_guess < host ? Place::device
                                                                              : Place::host;
  }
  seconds_to_pay_ -= host - device;
  if (seconds_to_pay_ > 0) return Place::host;
  if (of_host.count == 0 && host / doubt < device) return Place::host;
  if (of_host.seconds_here > 0 && of_host.seconds_here < shortest_host_trial) return Place::host;
  const bool is_due = of_host.seconds_elsewhere > patience * std::max(host, shortest_host_trial);
  return is_due && host_guess / doubt < device ? Place::host : Place::device;
}

void CostModel::learn(const Gemm& gemm, Place place, double seconds) {
  if (!multiplies(gemm)) return;
  const Class kind = class_of(gemm);
  const std::scoped_lock lock(mutex_);
  History& here = history(kind, place);
  History& elsewhere = history(kind, other_than(place));
  here.slowness.at(here.count++ % here.slowness.size()) = seconds / guess(gemm, place);
  here.seconds_here += seconds;
  elsewhere.seconds_elsewhere += seconds;
  here.seconds_elsewhere = elsewhere.seconds_here = 0;
}

CostModel::Class CostModel::class_of(const Gemm& gemm) {
  return {.type = gemm.type,
          .size = std::ilogb(flops_of(gemm)) / 2,
          .intensity = std::ilogb(flops_of(gemm) / bytes_of(gemm))};
}

bool CostModel::is_settled(const History& history, Place place) {
  // A device's first call of a new size also allocates its buffers.
  return history.count >= (place == Place::device ? 2U : 1U);
}

double CostModel::guess(const Gemm& gemm, Place place) const {
  const bool is_card = place == Place::device && machine_.has_gpu;
  const Speeds& of_core = place == Place::host ? host_core : opencl_core;
  const Speeds& speeds = is_card ? card : of_core;
  const double flops =
      (is_double(gemm.type) ? speeds.f64_flops : speeds.f32_flops) * (is_card ? 1 : machine_.cores);
  return speeds.latency + flops_of(gemm) / flops + bytes_of(gemm) / speeds.bytes;
}

double CostModel::slowness(const Class& wanted, Place place) const {
  double slowness = 1;
  int least_distance = std::numeric_limits<int>::max();
  for (const auto& [kind, history] : histories_.at(static_cast<std::size_t>(place))) {
    if (is_double(kind.type) != is_double(wanted.type) || !is_settled(history, place)) continue;
    const int distance = std::abs(kind.size - wanted.size) +
                         std::abs(kind.intensity - wanted.intensity) +
                         (kind.type == wanted.type ? 0 : 1);
    if (distance >= least_distance) continue;
    least_distance = distance;
    // Whatever disturbs a call makes it slower.
    slowness = std::ranges::min(
        std::span{history.slowness}.first(std::min(history.count, history.slowness.size())));
  }
  return slowness;
}

CostModel::History& CostModel::history(const Class& of, Place place) {
  return histories_.at(static_cast<std::size_t>(place))[of];
}

} // namespace gemmsmith::blas
