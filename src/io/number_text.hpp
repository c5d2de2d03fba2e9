// Numbers as people write them.
#pragma once

#include <optional>
#include <string_view>

namespace gemmsmith::io {

/// The value of `text` if its decimal mark is `decimal`, a point or a comma. It may have the other
/// mark, spaces or apostrophes between groups of three digits, any minus sign, and D for E.
/// Inf and NaN are numbers, and one too large for f64 is not.
std::optional<double> parse_number(std::string_view text, char decimal);

} // namespace gemmsmith::io
