// Contexts for the caller's queues. CLBlast has no call that says when a queue is done with.
#pragma once

#include "gemmsmith/gemmsmith.hpp"

#include <array>
#include <atomic>
#include <memory>

namespace gemmsmith::adapters {

struct QueueContext : Context {
  using Context::Context;

  /// By gemmsmith_type. To find again that no kernel runs would take many compilations.
  std::array<std::atomic<bool>, GEMMSMITH_C128 + 1> is_left_to_clblast{};
};

/// Making one may drop the one that was used longest ago. Throws Error.
std::shared_ptr<QueueContext> context_for(_cl_command_queue* queue);

/// Work that is queued, and calls on other threads, go on.
void drop_contexts();

} // namespace gemmsmith::adapters
