// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "io/raw_array.hpp"

#include <string_view>

namespace gemmsmith::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The most bytes that can precede the values: a preamble, and a dict of up to 1 MiB.
inline constexpr std::size_t longest_npy_header = 12 + (std::size_t{1} << 20U);

/// Removes what precedes the values from `bytes`, and gives the array that it describes.
RawArray take_npy_header(std::string_view& bytes);

Matrix parse_npy(const Storage& file, const Workspace& workspace, Notices& notices);

/// What precedes the values of an array in C order, in a version 1 file.
std::string npy_header(Type type, const Sizes& shape);

} // namespace gemmsmith::io
