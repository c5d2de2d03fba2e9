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

/// The only way to give a file its first name without privileges is through this.
std::string link_to(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// The descriptor of a file that has no name and can be given one, or -1.
int open_unnamed(const std::filesystem::path& folder) {
  const int descriptor = ::open((folder / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0 || ::access(link_to(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
  return -1;
}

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
  descriptor_ = open_unnamed(target_.parent_path());
  has_name_ = descriptor_ < 0;
  if (has_name_)
    descriptor_ = ::open(unfinished_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno();

  struct stat old{};
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(descriptor_, old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  ::close(descriptor_);
  if (has_name_) ::unlink(unfinished_.c_str());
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
  // A link cannot replace a file, so the target's name must still come by rename.
  if (!has_name_ && ::linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, unfinished_.c_str(),
                             AT_SYMLINK_FOLLOW) != 0) {
    fail_with_errno();
  }
  has_name_ = true;
  if (std::rename(unfinished_.c_str(), target_.c_str()) != 0) fail_with_errno();
  has_name_ = false;
}

void AtomicFile::fail_with_errno() const {
  const std::string cause = std::generic_category().message(errno);
  fail(Status::system_error, "cannot write {}: {}", target_.string(), cause);
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace gemmsmith::core
