// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "io/raw_array.hpp"

#include <string_view>

namespace gemmsmith::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

inline constexpr std::size_t largest_npy_dict = std::size_t{1} << 20U;
/// The most bytes that can precede the values: a preamble, and the dict.
inline constexpr std::size_t longest_npy_header = 12 + largest_npy_dict;

/// Removes what precedes the values from `bytes`, and gives the array that it describes.
RawArray take_npy_header(std::string_view& bytes);

Matrix parse_npy(const Storage& file, const Workspace& workspace, Notices& notices);

/// What precedes the values of an array in C order, in a version 1 file.
std::string npy_header(Type type, const Sizes& shape);

} // namespace gemmsmith::io
