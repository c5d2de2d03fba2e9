// Libraries whose calls begin with A and B in ordinary host memory, and end with C there.
#pragma once

#include "bench/contender.hpp"
#include "gemmsmith/gemmsmith.hpp"

namespace gemmsmith::bench {

/// gemmsmith, called on host views.
std::unique_ptr<Library> streaming_library(std::string name, Context context, Accuracy accuracy);

/// If `library` works in a device's memory, each call uploads, multiplies and downloads in turn.
std::unique_ptr<Library> from_host(std::string name, std::unique_ptr<Library> library);

} // namespace gemmsmith::bench
