#pragma once

namespace gemmsmith::cli {

/// Reads the arguments, and runs the command that they name. Gives its exit status.
int run_command_line(int argc, const char* const* argv);

} // namespace gemmsmith::cli
