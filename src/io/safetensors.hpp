#pragma once

#include "io/matrix.hpp"

#include <string_view>

namespace gemmsmith::io {

/// One tensor of a .safetensors file. A name that is empty or unknown is refused with a list of the
/// tensors there are.
Matrix parse_safetensors(std::string_view bytes, const std::string& name, Notices& notices);

} // namespace gemmsmith::io
