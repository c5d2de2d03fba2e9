#pragma once

#include "execute/group.hpp"
#include "execute/stack.hpp"
#include "execute/streaming/stream.hpp"

namespace gemmsmith::execute {

/// All that lies behind a context: it checks a call, and gives it to the first device's engine or,
/// if it has operands on the host, streams it to the devices. Thread-safe.
class Team {
 public:
  struct Options {
    Index memory_limit = 0;
    /// It holds what was tuned and trained. Without one, only what ships counts.
    std::filesystem::path data_folder{};
    std::vector<double> shares{}; ///< one for each queue, or none
  };

  /// Of at least one queue.
  Team(std::span<const runtime::Queue> queues, const Options& options);
  explicit Team(const runtime::Queue& queue) : Team({&queue, 1}, {}) {}

  [[nodiscard]] std::size_t size() const { return crew_.stations.size(); }
  [[nodiscard]] Engine& engine(std::size_t device = 0) const {
    return crew_.stations[device]->engine();
  }

  /// Unless `wants_event`, the completion's event may be null.
  Completion multiply(const Call& call, bool wants_event = true,
                      const ProgressHandler& progress = {});

  /// A batch, of whose matrices `call` has the size and the strides.
  Completion multiply(const Call& call, const Stacks& stacks, const ProgressHandler& progress = {});

  Completion multiply(const Group& group, const ProgressHandler& progress = {});

 private:
  void require_support(const Call& call) const;
  [[nodiscard]] Completion nothing_to_do(const Call& call) const;
  Completion run(std::span<const Series> all, const ProgressHandler& progress);
  void wait_for_earlier_work(std::span<const cl_event> wait_list) const;
  [[nodiscard]] Completion finished(Completion completion, const Stream& stream) const;
  void hand_over(const Completion& completion, bool is_on_host) const;

  Crew crew_;
};

} // namespace gemmsmith::execute
