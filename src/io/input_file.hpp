#pragma once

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
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] std::string_view bytes() const;

 private:
  void* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::string streamed_;
};

} // namespace gemmsmith::io
