// Values that several commands take. A refusal names `option`, which is a flag or a variable.
#pragma once

#include "gemmsmith/types.hpp"

#include <chrono>
#include <complex>
#include <string_view>

namespace gemmsmith::io {

/// Real or complex, with a point for its decimal mark.
std::complex<double> parse_scalar(std::string_view option, std::string_view text);

Accuracy parse_accuracy(std::string_view option, std::string_view text);

using Seconds = std::chrono::duration<double>;

/// Reads "90", "50ms", "90s", "5m" or "1.5h".
Seconds parse_duration(std::string_view option, std::string_view text);

} // namespace gemmsmith::io
