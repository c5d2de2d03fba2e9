// How our programs end.
#pragma once

#include "gemmsmith/types.hpp"

namespace gemmsmith::io {

inline constexpr int exit_done = 0, exit_failed = 1, exit_bad_input = 2;

inline int exit_status(const std::exception& error) {
  const auto* const known = dynamic_cast<const Error*>(&error);
  const Status status = known != nullptr ? known->status() : Status::system_error;
  return status == Status::invalid_argument || status == Status::unsupported ? exit_bad_input
                                                                             : exit_failed;
}

} // namespace gemmsmith::io
