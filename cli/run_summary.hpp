// What the drop-in BLAS recorded in the processes of one `gemmsmith run`.
#pragma once

#include "cli/output.hpp"

#include <filesystem>

namespace gemmsmith::cli {

/// Adds up the records in `folder`. The shapes that took longest come first.
Json summarise_run(const std::filesystem::path& folder);

/// The same for people, with only the first shapes.
std::string describe_run(const Json& summary);

} // namespace gemmsmith::cli
