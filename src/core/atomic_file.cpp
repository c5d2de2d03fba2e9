#include "core/atomic_file.hpp"

#include "core/error.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

namespace gemmsmith::core {
namespace {

constexpr std::string_view unfinished_prefix = ".gemmsmith-unfinished-";

} // namespace

bool AtomicFile::is_unfinished(const std::filesystem::path& path) {
  return path.filename().native().starts_with(unfinished_prefix);
}

AtomicFile::AtomicFile(const std::filesystem::path& path) {
  // Renaming over a symbolic link would replace the link, not the file that it names.
  std::error_code unresolved;
  target_ = std::filesystem::is_symlink(path, unresolved)
                ? std::filesystem::weakly_canonical(path, unresolved)
                : path;
  if (target_.empty()) target_ = path;

  std::random_device random;
  unfinished_ =
      target_.parent_path() / fmt::format("{}{:08x}{:08x}", unfinished_prefix, random(), random());
  descriptor_ = ::open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno();

  struct stat old{};
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(descriptor_, old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  ::close(descriptor_);
  if (!unfinished_.empty()) ::unlink(unfinished_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  // Some file systems report a full disk only when asked to sync.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  if (std::rename(unfinished_.c_str(), target_.c_str()) != 0) fail_with_errno();
  unfinished_.clear();
}

void AtomicFile::fail_with_errno() const {
  const std::string cause = std::generic_category().message(errno);
  fail(Status::system_error, "cannot write {}: {}", target_.string(), cause);
}

} // namespace gemmsmith::core
