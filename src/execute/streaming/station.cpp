#include "execute/streaming/station.hpp"

#include "core/log.hpp"
#include "runtime/host_window.hpp"

#include <utility>

namespace gemmsmith::execute {

Station::Kind Station::kind_of(const Call& call) {
  return {call.types.operand, call.accuracy.mode(), call.accuracy.tolerance().has_value(),
          saves_work(call), call.batch.kind};
}

Station::Station(const runtime::Queue& queue, Index memory_limit, std::filesystem::path data_folder)
    : engine_(queue, memory_limit, std::move(data_folder)) {}

plan::Member Station::as_member(const Kind& kind) {
  const std::scoped_lock lock(mutex_);
  if (!works_in_place_) {
    works_in_place_ = device().features.contains(core::Feature::zero_copy) &&
                      runtime::windows_copy_nothing(engine_.queue());
  }
  return {.device = &device(),
          .constraints = engine_.constraints(),
          .staging_bytes = engine_.budget().staging,
          .works_in_place = *works_in_place_,
          .pace = pace_of(kind)};
}

const Link::Queues& Station::link_queues() {
  if (!link_queues_) {
    link_queues_ = {.up = runtime::sibling_queue(engine_.queue()),
                    .down = runtime::sibling_queue(engine_.queue())};
  }
  return *link_queues_;
}

plan::Pace Station::note_kernels(const Kind& kind, double seconds, double predicted_seconds) {
  const std::scoped_lock lock(mutex_);
  kernels_[kind].add(predicted_seconds, seconds);
  return pace_of(kind);
}

plan::Pace Station::note_traffic(const Kind& kind, const Link::Traffic& traffic) {
  const std::scoped_lock lock(mutex_);
  link_.add(traffic.bytes, traffic.seconds);
  return pace_of(kind);
}

void Station::warn_once(const std::string& message) {
  if (!has_warned_.exchange(true)) core::log_warning(message);
}

plan::Pace Station::pace_of(const Kind& kind) {
  const plan::Rate& kernels = kernels_[kind];
  return {.slowness = kernels.done > 0 ? kernels.seconds / kernels.done : 1,
          .bytes_per_second = link_.seconds > 0 ? link_.done / link_.seconds : 0,
          .is_measured = kernels.done > 0};
}

} // namespace gemmsmith::execute
