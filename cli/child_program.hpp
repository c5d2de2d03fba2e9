// Runs a user's program in the foreground, so that to a shell this process looks like that program.
#pragma once

#include <string>
#include <vector>

namespace gemmsmith::cli {

struct Ending {
  int exit_status = 0; ///< after a signal, the shell's 128 plus its number
  int signal = 0;
};

/// Looks for it in PATH, and passes on the signals that other processes send to this one.
Ending run_program(std::vector<std::string> command, bool prints_to_stderr);

/// Dies of the same signal, if there was one. Gives the exit status otherwise.
int end_likewise(const Ending& ending);

} // namespace gemmsmith::cli
