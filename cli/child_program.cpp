#include "cli/child_program.hpp"

#include "core/error.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace gemmsmith::cli {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set{};
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

pid_t start(std::vector<std::string> command, bool prints_to_stderr, const sigset_t& mask) {
  io::SpawnOptions options{.blocked_signals = mask};
  if (prints_to_stderr) options.redirections = {{.from = STDERR_FILENO, .to = STDOUT_FILENO}};
  try {
    return io::spawn(std::move(command), options);
  } catch (const Error& error) {
    core::refuse("{}", error.what());
  }
}

} // namespace

io::Ending run_program(std::vector<std::string> command, bool prints_to_stderr) {
  // They stay blocked afterwards, so that a second Ctrl-C does not cost the summary.
  const sigset_t awaited = set_of({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2});
  sigset_t before{};
  ::sigprocmask(SIG_BLOCK, &awaited, &before);
  std::signal(SIGCHLD, SIG_DFL); // if ignored, there would be no status to wait for

  const pid_t child = start(std::move(command), prints_to_stderr, before);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = ::sigwaitinfo(&awaited, &info);
    // What a terminal sends has reached the program already.
    if (signal > 0 && signal != SIGCHLD && info.si_code == SI_USER) ::kill(child, signal);
  }
  return io::ending_of(status);
}

int end_likewise(const io::Ending& ending) {
  if (ending.signal == 0) return ending.exit_status;
  std::fflush(stdout);
  const rlimit no_core{}; // it would replace the program's
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  const sigset_t only = set_of({ending.signal});
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(ending.signal);
  return ending.exit_status;
}

} // namespace gemmsmith::cli
