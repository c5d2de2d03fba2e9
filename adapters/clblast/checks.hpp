// CLBlast's checks of the arguments, in its order. It makes its own only after compiling.
#pragma once

#include "adapters/clblast/call.hpp"

namespace gemmsmith::adapters {

StatusCode check_queue(cl_command_queue queue);

/// Of the queue too.
StatusCode check(const Call& call);

} // namespace gemmsmith::adapters
