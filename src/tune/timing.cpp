#include "tune/timing.hpp"

#include "core/stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <thread>

namespace gemmsmith::tune {

double seconds_taken(const std::function<void()>& work) {
  const core::Stopwatch working;
  work();
  return working.seconds();
}

int calls_per_sample(const Batch& batch, double sample_seconds) {
  constexpr int most_calls = 1 << 14;
  batch(1);
  for (int calls = 1;; calls *= 4) {
    const double seconds = seconds_taken([&] { batch(calls); });
    if (4 * seconds >= sample_seconds || calls >= most_calls) {
      const double wanted = std::ceil(calls * sample_seconds / std::max(seconds, 1e-9));
      return static_cast<int>(std::clamp<double>(wanted, 1, most_calls));
    }
  }
}

std::vector<std::vector<double>> rounds_of(std::span<const Contestant> contestants,
                                           const Schedule& schedule) {
  std::vector<std::vector<double>> samples(contestants.size());
  for (int round = 0; round < schedule.samples; ++round) {
    for (std::size_t i = 0; i < contestants.size(); ++i) {
      const Contestant& contestant = contestants[i];
      std::this_thread::sleep_for(std::chrono::duration<double>(schedule.pause_seconds));
      if (contestant.take_turn) contestant.take_turn();
      if (schedule.lead_in > 0) {
        // A call that outlasts a whole lead-in is enough for one.
        const bool is_long =
            round > 0 && samples[i].back() > schedule.lead_in * schedule.sample_seconds;
        contestant.batch(is_long ? 1 : schedule.lead_in * contestant.calls);
      }
      samples[i].push_back(seconds_taken([&] { contestant.batch(contestant.calls); }) /
                           contestant.calls);
    }
  }
  return samples;
}

std::vector<Timing> race(std::span<const Contestant> contestants, const Schedule& schedule) {
  const std::vector<std::vector<double>> samples = rounds_of(contestants, schedule);
  std::vector<Timing> timings(samples.size());
  std::ranges::transform(samples, timings.begin(), summarise);
  return timings;
}

Timing summarise(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const std::size_t count = seconds.size();
  const double mean = std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(count);
  double squares = 0;
  for (const double sample : seconds) squares += (sample - mean) * (sample - mean);
  return {.seconds = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2,
          .cv = count > 1 ? std::sqrt(squares / static_cast<double>(count - 1)) / mean : 0};
}

} // namespace gemmsmith::tune
