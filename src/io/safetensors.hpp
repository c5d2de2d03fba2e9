#pragma once

#include "io/matrix.hpp"

#include <string>

namespace gemmsmith::io {

/// One tensor of a .safetensors file. A name that is empty or unknown is refused with a list of the
/// tensors there are.
Matrix parse_safetensors(const Storage& file, const std::string& name, const Workspace& workspace,
                         Notices& notices);

} // namespace gemmsmith::io
