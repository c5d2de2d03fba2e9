#pragma once

#include "core/error.hpp"
#include "core/stopwatch.hpp"

#include <algorithm>

namespace gemmsmith::execute {

struct ProgressHandler {
  gemmsmith_progress_handler tell = nullptr;
  void* user = nullptr;
};

/// Tells the caller how far its call has come. Only for the thread that made the call.
class ProgressMeter {
 public:
  static constexpr double seconds_between_reports = 0.1;

  explicit ProgressMeter(const ProgressHandler& handler) : handler_(handler) {}

  /// If one is due. Fails with Status::cancelled if the caller wants no more.
  void report(double done) {
    if (handler_.tell == nullptr || since_report_.seconds() < seconds_between_reports) return;
    since_report_ = {};
    // A tile that is redone must not take it past the end, nor a later report back.
    done_ = std::clamp(done, done_, 1.0);
    if (handler_.tell(done_, handler_.user) != 0)
      core::fail(Status::cancelled, "the call was cancelled");
  }

  /// When there is nothing left to cancel.
  void finish() const {
    if (handler_.tell != nullptr) handler_.tell(1, handler_.user);
  }

 private:
  ProgressHandler handler_;
  core::Stopwatch since_report_;
  double done_ = 0;
};

} // namespace gemmsmith::execute
