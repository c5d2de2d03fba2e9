#pragma once

#include "execute/engine.hpp"
#include "execute/streaming/link.hpp"
#include "plan/rate.hpp"
#include "plan/tiling.hpp"

#include <map>
#include <tuple>

namespace gemmsmith::execute {

/// One device of a context, with what it needs to take host operands and what is known of its
/// speed. Thread-safe.
class Station {
 public:
  /// Calls of one kind are as far from their predicted time as each other, roughly.
  using Kind = std::tuple<Type, Accuracy::Mode, bool, bool, core::Batch::Kind>;

  static Kind kind_of(const Call& call);

  Station(const runtime::Queue& queue, Index memory_limit, std::filesystem::path data_folder);

  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] const core::DeviceTraits& device() const { return engine_.device(); }

  plan::Member as_member(const Kind& kind);

  /// The sole use of the staging budget, and of link_queues().
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }
  const Link::Queues& link_queues();

  /// Both give the pace as it then stands.
  plan::Pace note_kernels(const Kind& kind, double seconds, double predicted_seconds);
  plan::Pace note_traffic(const Kind& kind, const Link::Traffic& traffic);

  /// A device that has failed a call takes no part in later ones, unless all have failed.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  void note_failure() { has_failed_ = true; }

  /// Says, the first time, that a call goes on with less.
  void warn_once(const std::string& message);

 private:
  plan::Pace pace_of(const Kind& kind);

  Engine engine_;
  std::mutex turn_;
  std::optional<Link::Queues> link_queues_;
  std::atomic<bool> has_failed_ = false, has_warned_ = false;

  std::mutex mutex_;
  std::optional<bool> works_in_place_;
  std::map<Kind, plan::Rate> kernels_; ///< in predicted seconds
  plan::Rate link_;                    ///< in bytes
};

} // namespace gemmsmith::execute
