#pragma once

#include "cli/output.hpp"

namespace gemmsmith::cli {

/// What `report` has gathered, for its owner to read, with all of `data` on one line at the end.
std::string report_page(const Json& data);

} // namespace gemmsmith::cli
