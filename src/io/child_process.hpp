// Starting other programs, with no shell between.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::io {

struct SpawnOptions {
  /// The child's descriptor `to` is this process's `from`, or without one /dev/null.
  struct Redirection {
    std::optional<int> from;
    int to = 0;
  };

  std::vector<Redirection> redirections{};
  std::optional<sigset_t> blocked_signals{}; ///< if not those of this thread
  bool has_own_session = false;
};

/// Looks for the program in PATH. Unlike fork, this is safe beside a driver's threads. Throws a
/// system_error that begins with "cannot start".
pid_t spawn(std::vector<std::string> command, const SpawnOptions& options);

struct Ending {
  int exit_status = 0; ///< after a signal, the shell's 128 plus its number
  int signal = 0;
};

/// Of a status that waitpid gave.
Ending ending_of(int wait_status);

struct Transcript {
  Ending ending;
  std::string output, errors;
};

/// Told many times a second what is new on the program's standard error, if anything. What it
/// throws kills the program.
using Watcher = std::function<void(std::string_view news)>;

Transcript run_to_end(std::vector<std::string> command, std::string_view input = "",
                      const Watcher& watch = {});

/// The path of this process's own program.
std::string own_program();

} // namespace gemmsmith::io
