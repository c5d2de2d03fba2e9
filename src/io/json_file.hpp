#pragma once

#include "core/json.hpp"
#include "io/input_file.hpp"
#include "io/table.hpp"

namespace gemmsmith::io {

/// In UTF-8, or in the UTF-16 to which PowerShell redirects output.
inline core::Json read_json(const std::string& path, const core::JsonLimits& limits = {}) {
  const InputFile file(path);
  const std::string_view bytes = file.bytes();
  if (!is_utf16(bytes) || bytes.size() > limits.bytes) return core::parse_json(bytes, limits);
  return core::parse_json(from_utf16(bytes), limits);
}

} // namespace gemmsmith::io
