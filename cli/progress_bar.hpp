#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace gemmsmith::cli {

/// On standard error: one line that is redrawn on a terminal, and elsewhere a line now and then.
class ProgressBar {
 public:
  /// The work ends after `total` steps, or at `time_limit` if that comes first.
  ProgressBar(std::string label, int total,
              std::optional<std::chrono::duration<double>> time_limit = std::nullopt);
  /// For work that has no steps, and may be over in a moment.
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `free` of the `done` steps took no time, as when a run resumes. `note` is as in "best 41.2
  /// TFLOPS".
  void show(int done, int free, const std::string& note);

  /// `done` is from 0 to 1. Nothing appears in the first second. It is cheap enough for a loop.
  void show(double done);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::optional<double> seconds_left() const;
  void draw(const std::string& time);

  std::string label_, note_;
  int total_, done_ = 0, free_ = 0;
  std::optional<std::chrono::duration<double>> time_limit_;
  bool redraws_, has_steps_ = true;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> last_drawn_;
};

} // namespace gemmsmith::cli
