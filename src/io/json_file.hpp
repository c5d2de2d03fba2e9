#pragma once

#include "core/json.hpp"
#include "io/input_file.hpp"
#include "io/table.hpp"

namespace gemmsmith::io {

/// Gives `parse` the text of a file in UTF-8, or in the UTF-16 to which PowerShell redirects
/// output. One past `most_bytes` is not decoded, since `parse` is to refuse it.
template <class Parse>
auto parse_file(const std::string& path, std::size_t most_bytes, const Parse& parse) {
  const InputFile file(path);
  const std::string_view bytes = file.bytes();
  return is_utf16(bytes) && bytes.size() <= most_bytes ? parse(from_utf16(bytes)) : parse(bytes);
}

inline core::Json read_json(const std::string& path) {
  return parse_file(path, core::JsonLimits{}.bytes,
                    [](std::string_view text) { return core::parse_json(text); });
}

} // namespace gemmsmith::io
