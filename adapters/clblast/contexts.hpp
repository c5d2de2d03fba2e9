// A context for each of the caller's queues. CLBlast has no call that says when one is done with.
#pragma once

#include "gemmsmith/gemmsmith.hpp"

#include <memory>

namespace gemmsmith::adapters {

/// Making one also drops those whose queues the caller has released. Throws Error.
std::shared_ptr<const Context> context_for(_cl_command_queue* queue);

/// Work that is queued, and calls on other threads, go on.
void drop_contexts();

} // namespace gemmsmith::adapters
