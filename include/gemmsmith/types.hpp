// The enumerations of gemmsmith.h as C++ types, and the exception that every failure becomes.
#pragma once

#include "gemmsmith/gemmsmith.h"

#include <stdexcept>
#include <string>

namespace gemmsmith {

enum class Type : gemmsmith_type { f32 = GEMMSMITH_F32, f64 = GEMMSMITH_F64 };

enum class Accuracy : gemmsmith_accuracy { full = GEMMSMITH_FULL, strict = GEMMSMITH_STRICT };

enum class Status : gemmsmith_status {
  ok = GEMMSMITH_OK,
  invalid_argument = GEMMSMITH_INVALID_ARGUMENT,
  no_device = GEMMSMITH_NO_DEVICE,
  unsupported = GEMMSMITH_UNSUPPORTED,
  out_of_memory = GEMMSMITH_OUT_OF_MEMORY,
  device_error = GEMMSMITH_DEVICE_ERROR,
  system_error = GEMMSMITH_SYSTEM_ERROR,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] Status status() const noexcept { return status_; }

 private:
  Status status_;
};

} // namespace gemmsmith
