#pragma once

#include "gemmsmith/types.hpp"

#include <fmt/format.h>

#include <utility>

namespace gemmsmith::core {

template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

/// Rejects bad input. The message names the argument, its value and what was needed.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(Status::invalid_argument, format, std::forward<Args>(args)...);
}

} // namespace gemmsmith::core
