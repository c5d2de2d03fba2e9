#pragma once

#include "execute/executor.hpp"

namespace gemmsmith::execute {

/// Commands that run one after another, on either kind of queue. Not thread-safe.
class Sequence {
 public:
  explicit Sequence(runtime::Queue queue) : queue_(std::move(queue)) {}

  [[nodiscard]] const runtime::Queue& queue() const { return queue_; }

  /// What other commands must wait for to follow these.
  [[nodiscard]] std::span<const cl_event> wait_list() const;

  /// For a command that did.
  void follow(const cl::Event& event) { latest_ = event; }

  /// Begins a call, which must follow these too, but not share the failure of an earlier one.
  void follow_also(std::span<const cl_event> events);

  /// Follows everything that is queued, for commands that left no event.
  void follow_all();

  /// Its arguments are set.
  void launch(const Entry& entry, Index groups);

  /// Both return finished. `offset` is in bytes.
  void download(cl_mem from, Index offset, std::span<std::byte> to);
  void upload(cl_mem to, Index offset, std::span<const std::byte> from);

  /// Covers all so far.
  cl::Event event();

  /// For the latest event that it knows of.
  void wait();

 private:
  runtime::Queue queue_;
  cl::Event latest_; ///< on an in-order queue, later commands may have left none
};

} // namespace gemmsmith::execute
