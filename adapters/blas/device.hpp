// The core library and a context, which are loaded and made at the first call that needs them.
#pragma once

#include "adapters/blas/recorder.hpp"

#include <atomic>

namespace gemmsmith::blas {

/// Thread-safe.
class Device {
 public:
  struct Outcome {
    bool is_done = false;
    /// Whether it started OpenCL or compiled, so that its time says nothing of the next call's.
    bool had_setup = false;
    std::vector<Block> stored{}; ///< the rest of C can still be computed elsewhere
  };

  explicit Device(Recorder& recorder) : recorder_(&recorder) {}

  /// False once it is known that it cannot.
  [[nodiscard]] bool can_take(Type type) const;

  Outcome multiply(const Gemm& gemm);

 private:
  struct Library {
    decltype(&gemmsmith_context_create) context_create;
    decltype(&gemmsmith_context_device_name) context_device_name;
    decltype(&gemmsmith_context_compile_seconds) context_compile_seconds;
    decltype(&gemmsmith_error_message) error_message;
    decltype(&gemmsmith_gemm) gemm;
  };

  bool load_library();
  void open();
  gemmsmith_status call_library(const Gemm& gemm, std::vector<Block>& stored) const;
  void note_failure(gemmsmith_status status, Type type);

  Recorder* recorder_;
  std::once_flag opening_;
  Library library_{};
  gemmsmith_context* context_ = nullptr;
  std::atomic<bool> lacks_f64_{false}, has_refused_{false};
  std::atomic<int> failures_in_a_row_{0};
};

} // namespace gemmsmith::blas
