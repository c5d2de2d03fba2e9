#include "cli/progress_bar.hpp"

#include "core/text.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace gemmsmith::cli {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto between_lines = 5s;
constexpr auto moment = 1s;
constexpr auto between_redraws = 80ms;
constexpr int fine_steps = 10000;
constexpr int shortest_bar = 8, longest_bar = 30;

int terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string format_time(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 100) return fmt::format("{} s", whole);
  if (whole < 6000) return fmt::format("{} min", (whole + 30) / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

/// At most `width` bytes, and so columns, of whole UTF-8 characters.
std::string_view cut(std::string_view text, int width) {
  auto size = static_cast<std::size_t>(std::max(width, 0));
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  return text.substr(0, size);
}

/// Where room is short, the bar gives way first, then the label.
std::string fitted(std::string_view label, double share, std::string_view state, int width) {
  const int beside_state = width - static_cast<int>(state.size()) - 1;
  const int bar = std::min(beside_state - static_cast<int>(label.size()) - 3, longest_bar);
  if (bar >= shortest_bar) {
    const std::string filled(static_cast<std::size_t>(share * bar), '=');
    return fmt::format("{} [{:<{}}] {}", label, filled, bar, state);
  }
  if (beside_state <= 0) return std::string(cut(state, width));
  return fmt::format("{} {}", cut(label, beside_state), state);
}

} // namespace

ProgressBar::ProgressBar(std::string label, int total, std::optional<Seconds> time_limit)
    : label_(std::move(label)), total_(total), time_limit_(time_limit),
      redraws_(::isatty(STDERR_FILENO) != 0 && core::environment("TERM") != "dumb") {}

ProgressBar::ProgressBar(std::string label) : ProgressBar(std::move(label), fine_steps) {
  has_steps_ = false;
}

ProgressBar::~ProgressBar() {
  if (!last_drawn_) return;
  draw("took " + format_time(Seconds(Clock::now() - start_).count()));
  if (redraws_) std::fputc('\n', stderr);
}

void ProgressBar::show(int done, int free, const std::string& note) {
  done_ = done;
  free_ = free;
  note_ = note;
  if (!redraws_ && last_drawn_ && Clock::now() - *last_drawn_ < between_lines) return;
  const auto left = seconds_left();
  draw(left ? format_time(*left) + " left" : "");
}

void ProgressBar::show(double done) {
  const int steps = static_cast<int>(done * total_);
  if (std::exchange(done_, steps) == steps) return;
  const auto now = Clock::now();
  const bool is_due = last_drawn_ ? now - *last_drawn_ >= between_redraws
                                  : now - start_ >= moment && steps < total_;
  if (is_due) show(steps, 0, "");
}

std::optional<double> ProgressBar::seconds_left() const {
  if (done_ <= free_) return std::nullopt;
  const Seconds spent = Clock::now() - start_;
  Seconds left = spent * (total_ - done_) / (done_ - free_);
  if (time_limit_) left = std::min(left, *time_limit_ - spent);
  return std::max(left.count(), 0.0);
}

void ProgressBar::draw(const std::string& time) {
  std::string state =
      has_steps_ ? fmt::format("{}/{}", done_, total_) : fmt::format("{}%", 100 * done_ / total_);
  for (const std::string& part : {core::excerpt(note_, 200), time}) {
    if (!part.empty()) state += ", " + part;
  }
  const std::string label = core::excerpt(label_, 200);
  const double share = std::clamp(done_ / std::max<double>(total_, 1), 0.0, 1.0);
  // Writing in the last column would wrap the line on some terminals.
  const std::string line =
      redraws_ ? fmt::format("\r{}\x1b[K", fitted(label, share, state, terminal_width() - 1))
               : fmt::format("{}: {}\n", label, state);
  std::fputs(line.c_str(), stderr);
  last_drawn_ = Clock::now();
}

} // namespace gemmsmith::cli
