#include "io/input_file.hpp"

#include "core/error.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <vector>

namespace gemmsmith::io {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void refuse_with_errno() {
  core::refuse("cannot be read: {}", std::generic_category().message(errno));
}

} // namespace

InputFile::InputFile(const std::string& path) {
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file) refuse_with_errno();

  struct stat status{};
  if (::fstat(::fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size > 0) {
    if (auto mapped = map_for_reading(::fileno(file.get()), status.st_size, path)) {
      storage_ = std::move(*mapped);
      return;
    }
  }
  std::vector<char> streamed, chunk(std::size_t{1} << 20U);
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) refuse_with_errno();
    if (streamed.size() + count > largest_stream_bytes)
      core::refuse("is past the limit of 4 GiB for a pipe");
    streamed.insert(streamed.end(), chunk.data(), chunk.data() + count);
  }
  storage_ = storage_of(std::move(streamed));
}

} // namespace gemmsmith::io
