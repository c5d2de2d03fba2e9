#pragma once

#include <filesystem>
#include <string_view>

namespace gemmsmith::core {

/// A file that is written aside and lands by rename: readers see all of it, or what was there
/// before. Without commit() nothing changes. Where the file system allows, it has no name until
/// then, so that even a writer that is killed leaves nothing. Failures are Status::system_error.
class AtomicFile {
 public:
  /// Whether `path` names a file that is being written aside, or whose writer was killed.
  static bool is_unfinished(const std::filesystem::path& path);

  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Open for reading too, so that it can be mapped.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// The name that it has, or will have, before it lands. It is in the folder where it will land.
  [[nodiscard]] const std::filesystem::path& unfinished() const { return unfinished_; }

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path target_, unfinished_;
  int descriptor_ = -1;
  bool has_name_ = false;
};

/// Through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view bytes);

} // namespace gemmsmith::core
