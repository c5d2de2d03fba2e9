#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace gemmsmith::cli {

/// Where --report writes, if it was given. Each file lands whole or not at all.
class ReportFolder {
 public:
  /// Makes the folder and tries it, so that a bad one does not cost the whole run.
  ReportFolder(const std::optional<std::string>& folder, std::string_view page_name);

  explicit operator bool() const { return !page_.empty(); }

  /// Beside the page.
  void write_data(std::string_view name, std::string_view text) const;
  /// Tells the user where it is.
  void write_page(std::string_view html) const;

 private:
  std::filesystem::path page_;
};

} // namespace gemmsmith::cli
