// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "io/matrix.hpp"

#include <string_view>

namespace gemmsmith::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

Matrix parse_npy(const Storage& file, const Workspace& workspace, Notices& notices);

/// What precedes the values of an array in C order, in a version 1 file.
std::string npy_header(Type type, const Sizes& shape);

} // namespace gemmsmith::io
