// The enumerations of gemmsmith.h as C++ types, and the exception that every failure becomes.
#pragma once

#include "gemmsmith/gemmsmith.h"

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

// Classes that hold the C structs lie in this inline namespace, which changes when one of those
// grows. Libraries that were built against different versions then share no inline function.
#define GEMMSMITH_ABI abi1

namespace gemmsmith {

enum class Type : gemmsmith_type {
  f32 = GEMMSMITH_F32,
  f64 = GEMMSMITH_F64,
  f16 = GEMMSMITH_F16,
  bf16 = GEMMSMITH_BF16,
  c64 = GEMMSMITH_C64,
  c128 = GEMMSMITH_C128,
};

enum class Activation : gemmsmith_activation {
  none = GEMMSMITH_ACTIVATION_NONE,
  relu = GEMMSMITH_ACTIVATION_RELU,
  gelu = GEMMSMITH_ACTIVATION_GELU,
  gelu_tanh = GEMMSMITH_ACTIVATION_GELU_TANH,
  silu = GEMMSMITH_ACTIVATION_SILU,
  sigmoid = GEMMSMITH_ACTIVATION_SIGMOID,
  tanh = GEMMSMITH_ACTIVATION_TANH,
};

/// Elements of Type::f16 and Type::bf16, for programs that have no types of their own for them.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

enum class Precision : gemmsmith_precision {
  f32 = GEMMSMITH_PRECISION_F32,
  f64 = GEMMSMITH_PRECISION_F64,
  f16 = GEMMSMITH_PRECISION_F16,
  bf16 = GEMMSMITH_PRECISION_BF16,
  tf32 = GEMMSMITH_PRECISION_TF32,
  split_f16 = GEMMSMITH_PRECISION_SPLIT_F16,
};

/// Accuracy::full, Accuracy::strict, or a tolerance such as 1e-3.
class Accuracy {
 public:
  enum Mode : gemmsmith_accuracy {
    full = GEMMSMITH_ACCURACY_FULL,
    strict = GEMMSMITH_ACCURACY_STRICT
  };

  constexpr Accuracy(Mode mode = full) : mode_(mode) {}           // NOLINT(*-explicit-*)
  constexpr Accuracy(double tolerance) : tolerance_(tolerance) {} // NOLINT(*-explicit-*)

  /// Under a tolerance this is `full`, which is what a miss gives.
  [[nodiscard]] constexpr Mode mode() const { return mode_; }
  [[nodiscard]] constexpr std::optional<double> tolerance() const { return tolerance_; }

  bool operator==(const Accuracy&) const = default;

 private:
  Mode mode_ = full;
  std::optional<double> tolerance_;
};

enum class Algorithm : gemmsmith_algorithm {
  automatic = GEMMSMITH_ALGORITHM_AUTOMATIC,
  classical = GEMMSMITH_ALGORITHM_CLASSICAL,
  strassen = GEMMSMITH_ALGORITHM_STRASSEN,
  low_rank = GEMMSMITH_ALGORITHM_LOW_RANK,
  sparse = GEMMSMITH_ALGORITHM_SPARSE,
};

/// Of a product: A is on the left, and B on the right.
enum class Side : gemmsmith_side { left = GEMMSMITH_SIDE_LEFT, right = GEMMSMITH_SIDE_RIGHT };

enum class Status : gemmsmith_status {
  ok = GEMMSMITH_OK,
  invalid_argument = GEMMSMITH_INVALID_ARGUMENT,
  no_device = GEMMSMITH_NO_DEVICE,
  unsupported = GEMMSMITH_UNSUPPORTED,
  out_of_memory = GEMMSMITH_OUT_OF_MEMORY,
  device_error = GEMMSMITH_DEVICE_ERROR,
  system_error = GEMMSMITH_SYSTEM_ERROR,
  cancelled = GEMMSMITH_CANCELLED,
  forked = GEMMSMITH_FORKED,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] Status status() const noexcept { return status_; }

 private:
  Status status_;
};

} // namespace gemmsmith
