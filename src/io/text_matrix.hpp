#pragma once

#include "io/matrix.hpp"

#include <optional>
#include <string_view>

namespace gemmsmith::io {

/// A table of numbers, as f64, or c128 if any is complex. Titles and a header above it are skipped
/// with a notice. Without `decimal`, the mark is worked out, and a file that could mean two things
/// is refused.
Matrix parse_text_matrix(std::string_view bytes, std::optional<char> decimal, Notices& notices);

} // namespace gemmsmith::io
