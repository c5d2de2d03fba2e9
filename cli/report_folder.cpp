#include "cli/report_folder.hpp"

#include "cli/output.hpp"
#include "core/atomic_file.hpp"

namespace gemmsmith::cli {

ReportFolder::ReportFolder(const std::optional<std::string>& folder, std::string_view page_name) {
  if (!folder) return;
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  if (error) core::refuse("--report cannot make the folder {}: {}", *folder, error.message());
  page_ = std::filesystem::path(*folder) / page_name;
  const core::AtomicFile trial(page_);
}

void ReportFolder::write_data(std::string_view name, std::string_view text) const {
  core::write_file(page_.parent_path() / name, text);
}

void ReportFolder::write_page(std::string_view html) const {
  core::write_file(page_, html);
  tell("the report is in " + page_.string());
}

} // namespace gemmsmith::cli
