#include "io/input_file.hpp"

#include "core/error.hpp"

#include <sys/mman.h>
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
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, ::fileno(file.get()), 0);
    if (mapping != MAP_FAILED) {
      mapping_ = mapping;
      mapped_bytes_ = size;
      return;
    }
  }
  std::vector<char> chunk(std::size_t{1} << 20U);
  while (std::feof(file.get()) == 0) {
    streamed_.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) refuse_with_errno();
    if (streamed_.size() > largest_stream_bytes)
      core::refuse("is past the limit of 4 GiB for a pipe");
  }
}

InputFile::~InputFile() {
  if (mapping_ != nullptr) ::munmap(mapping_, mapped_bytes_);
}

std::string_view InputFile::bytes() const {
  if (mapping_ == nullptr) return streamed_;
  return {static_cast<const char*>(mapping_), mapped_bytes_};
}

} // namespace gemmsmith::io
