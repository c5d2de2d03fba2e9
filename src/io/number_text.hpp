// Numbers as people write them.
#pragma once

#include <complex>
#include <optional>
#include <string>
#include <string_view>

namespace gemmsmith::io {

/// The value of `text` if its decimal mark is `decimal`, a point or a comma. It may have the other
/// mark, spaces or apostrophes between groups of three digits, any minus sign, and D for E.
/// Inf and NaN are numbers, and one too large for f64 is not.
std::optional<double> parse_number(std::string_view text, char decimal);

/// The same, or with an imaginary part: 2j, 1-2.5j, 1 + 2i, 1+i or (1+2j). A lone i or j is a name.
std::optional<std::complex<double>> parse_complex(std::string_view text, char decimal);

/// For messages, as in 2.5 or 1-2j.
std::string number_text(std::complex<double> value);

} // namespace gemmsmith::io
