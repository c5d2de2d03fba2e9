#pragma once

#include "io/storage.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace gemmsmith::io {

/// For text, and for anything that comes through a pipe.
inline constexpr std::size_t largest_stream_bytes = std::size_t{4} << 30U;

/// The bytes of a file: mapped, so that one tensor of a large model costs only its own pages, or
/// read whole if it is a pipe. Refuses what cannot be read.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] std::string_view bytes() const { return storage_.text(); }
  [[nodiscard]] const Storage& storage() const { return storage_; }

 private:
  Storage storage_;
};

} // namespace gemmsmith::io
