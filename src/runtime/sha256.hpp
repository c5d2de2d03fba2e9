#pragma once

#include <string>
#include <string_view>

namespace gemmsmith::runtime {

inline constexpr std::size_t sha256_digits = 64;

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

} // namespace gemmsmith::runtime
