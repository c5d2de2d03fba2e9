// Gives a call to gemmsmith, and to CLBlast if gemmsmith will not do it and has left C alone.
#pragma once

#include "adapters/clblast/call.hpp"

#include <optional>

namespace gemmsmith::adapters {

/// Makes the call in CLBlast. Gives nothing if there is none.
using HandOver = std::optional<StatusCode> (*)(const Call&);

/// `call` has passed its checks.
StatusCode multiply(const Call& call, HandOver hand_over);

} // namespace gemmsmith::adapters
