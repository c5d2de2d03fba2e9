// Whether a call would finish sooner on the device, transfers included, than in the host's BLAS.
//
// Each place has a guess from the call's flops and bytes. The times of earlier calls correct it,
// within classes of calls that are alike in size and in flops for each byte.
#pragma once

#include "adapters/blas/gemm.hpp"
#include "adapters/blas/machine.hpp"

#include <array>
#include <map>
#include <mutex>

namespace gemmsmith::blas {

enum class Place : std::uint8_t { host, device };

/// Thread-safe. It is told the times, and reads no clock.
class CostModel {
 public:
  /// One core does less than this in about the time that a device takes to answer.
  static constexpr double least_flops = 1 << 23;
  /// What OpenCL takes to start. Calls stay on the host until they would have saved as much.
  static constexpr double starting_seconds = 0.5;

  explicit CostModel(const Machine& machine) : machine_(machine) {}

  Place choose(const Gemm& gemm);
  void learn(const Gemm& gemm, Place place, double seconds);

 private:
  /// The two numbers are logarithms.
  struct Class {
    Type type;
    int size, intensity;

    auto operator<=>(const Class&) const = default;
  };

  /// Of one class in one place.
  struct History {
    std::array<double, 4> slowness{}; ///< the latest times, over their guesses
    std::size_t count = 0;
    double seconds_elsewhere = 0; ///< that the class has taken since its last call here
    double seconds_here = 0;      ///< and since its last call elsewhere
  };

  static Class class_of(const Gemm& gemm);
  static bool is_settled(const History& history, Place place);

  [[nodiscard]] double guess(const Gemm& gemm, Place place) const;
  [[nodiscard]] double slowness(const Class& wanted, Place place) const;
  History& history(const Class& of, Place place);

  Machine machine_;
  std::mutex mutex_;
  std::array<std::map<Class, History>, 2> histories_; ///< by Place
  double seconds_to_pay_ = starting_seconds;
};

} // namespace gemmsmith::blas
