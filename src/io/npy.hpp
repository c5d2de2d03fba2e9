// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "io/matrix.hpp"

#include <string_view>

namespace gemmsmith::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

Matrix parse_npy(std::string_view bytes, Notices& notices);

/// What precedes the matrix's values, as they lie in memory, in a version 1 file. The matrices
/// of a stack must be row major.
std::string npy_header(const Matrix& matrix);

} // namespace gemmsmith::io
