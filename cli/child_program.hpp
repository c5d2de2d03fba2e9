// Runs a user's program in the foreground, so that to a shell this process looks like that program.
#pragma once

#include "io/child_process.hpp"

namespace gemmsmith::cli {

/// Looks for it in PATH, and passes on the signals that other processes send to this one.
io::Ending run_program(std::vector<std::string> command, bool prints_to_stderr);

/// Dies of the same signal, if there was one. Gives the exit status otherwise.
int end_likewise(const io::Ending& ending);

} // namespace gemmsmith::cli
