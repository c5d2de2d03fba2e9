// The library's only voice. It is silent unless GEMMSMITH_LOG or a handler asks.
#pragma once

#include "gemmsmith/gemmsmith.h"

#include <string>

namespace gemmsmith::core {

void set_log_handler(gemmsmith_log_handler handler, void* user);

void log_warning(const std::string& message);
void log_info(const std::string& message);

} // namespace gemmsmith::core
