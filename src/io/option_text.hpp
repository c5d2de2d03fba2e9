// Values that several commands take. A refusal names `option`, which is a flag or a variable.
#pragma once

#include "gemmsmith/types.hpp"

#include <complex>
#include <string_view>

namespace gemmsmith::io {

/// Real or complex, with a point for its decimal mark.
std::complex<double> parse_scalar(std::string_view option, std::string_view text);

Accuracy parse_accuracy(std::string_view option, std::string_view text);

} // namespace gemmsmith::io
