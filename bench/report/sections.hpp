#pragma once

#include "bench/report/run.hpp"

namespace gemmsmith::report {

/// All that a page says of a run, as HTML.
std::string sections_of(const Run& run);

} // namespace gemmsmith::report
