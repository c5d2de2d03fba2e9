#include "execute/streaming/round.hpp"

#include "execute/streaming/progress_meter.hpp"

#include <algorithm>
#include <thread>

namespace gemmsmith::execute {

Round::Round(Job& job, const core::Block& region, const plan::Tiling& tiling,
             std::span<Station* const> stations, std::span<const plan::Member> members,
             CopyThreads& threads)
    : dispatcher_(region, tiling, members),
      is_one_tile_(plan::tiles_down(tiling) == 1 && plan::tiles_across(tiling) == 1) {
  // Every call takes its turns in the same order, so no two wait for each other.
  for (std::size_t member = 0; member < members.size(); ++member) {
    const std::optional<plan::Route>& route = tiling.routes[member];
    if (!route) continue;
    Station& station = *stations[member];
    Seat& seat = seats_.emplace_back(
        Seat{.report = {.member = member, .slot_bytes = plan::bytes_of_slots(*route)},
             .turn = station.take_turn()});
    try {
      seat.feed = job.feed(region, tiling, *route, station, members[member], threads);
    } catch (...) {
      seat.report.failure = current_failure();
      continue;
    }
    seat.pipeline = std::make_unique<Pipeline>(*seat.feed, dispatcher_, member, tiling,
                                               Station::kind_of(job.call()));
  }
}

void Round::run(const std::function<void(double)>& watch) {
  has_run_ = std::ranges::all_of(seats_, [](const Seat& seat) { return seat.pipeline != nullptr; });
  if (!has_run_) return;
  if (is_one_tile_ && seats_.size() == 1 && seats_.front().pipeline->passes_per_tile() == 1) {
    seats_.front().pipeline->run_one_pass();
    return;
  }

  std::vector<std::jthread> threads;
  try {
    for (const Seat& seat : seats_) threads.emplace_back([&seat] { seat.pipeline->run(); });
    while (!dispatcher_.wait_for_all(ProgressMeter::seconds_between_reports)) {
      watch(dispatcher_.weight_multiplied());
    }
  } catch (...) {
    dispatcher_.halt_all();
    throw;
  }
}

std::vector<Round::Report> Round::reports() const {
  std::vector<Report> reports;
  reports.reserve(seats_.size());
  for (const Seat& seat : seats_) {
    Report& report = reports.emplace_back(seat.report);
    if (!seat.pipeline) continue;
    report.failure = seat.pipeline->failure();
    report.has_spoilt_c = seat.feed->has_spoilt_c();
    report.elements_stored = dispatcher_.elements_stored_by(report.member);
    report.tally = seat.feed->tally();
  }
  return reports;
}

} // namespace gemmsmith::execute
