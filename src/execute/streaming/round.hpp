#pragma once

#include "execute/streaming/job.hpp"
#include "execute/streaming/pipeline.hpp"

namespace gemmsmith::execute {

/// One attempt at a region of a job, by one tiling, on the devices that have a route in it.
class Round {
 public:
  /// How it went for one of them.
  struct Report {
    std::size_t member = 0;
    std::exception_ptr failure{};
    Index slot_bytes = 0; ///< that its route asked for
    bool has_spoilt_c = false;
    double elements_stored = 0;
    Tally tally{};
  };

  /// Waits for each device's turn. The stations are the members'.
  Round(Job& job, const core::Block& region, const plan::Tiling& tiling,
        std::span<Station* const> stations, std::span<const plan::Member> members,
        CopyThreads& threads);

  /// Does nothing unless every device got its slots. It calls `watch` now and then on this thread,
  /// with the weight of the passes so far. If that throws, the devices stop first.
  void run(const std::function<void(double)>& watch);

  [[nodiscard]] bool has_run() const { return has_run_; }
  [[nodiscard]] std::vector<Report> reports() const;
  [[nodiscard]] std::vector<core::Block> blocks(bool are_stored) const {
    return dispatcher_.blocks(are_stored);
  }

 private:
  struct Seat {
    Report report;
    std::unique_lock<std::mutex> turn;
    std::unique_ptr<Feed> feed{};
    std::unique_ptr<Pipeline> pipeline{};
  };

  Dispatcher dispatcher_;
  bool is_one_tile_, has_run_ = false;
  std::vector<Seat> seats_;
};

} // namespace gemmsmith::execute
