#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace gemmsmith::cli {

/// Goes, with all that is in it, when this does.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    const std::filesystem::path parent =
        std::filesystem::absolute(core::environment("TMPDIR").value_or("/tmp"));
    std::string name = parent / "gemmsmith-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      core::fail(Status::system_error, "cannot make a folder in {}: {}", parent.string(),
                 std::strerror(errno));
    }
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

} // namespace gemmsmith::cli
