#include "cli/child_program.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace gemmsmith::cli {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set{};
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

pid_t start(std::vector<std::string>& command, bool prints_to_stderr, const sigset_t& mask) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (prints_to_stderr) ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    core::refuse("cannot start '{}': {}", core::excerpt(command[0], 200), std::strerror(error));
  return child;
}

} // namespace

Ending run_program(std::vector<std::string> command, bool prints_to_stderr) {
  // They stay blocked afterwards, so that a second Ctrl-C does not cost the summary.
  const sigset_t awaited = set_of({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2});
  sigset_t before{};
  ::sigprocmask(SIG_BLOCK, &awaited, &before);
  std::signal(SIGCHLD, SIG_DFL); // if ignored, there would be no status to wait for

  const pid_t child = start(command, prints_to_stderr, before);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int signal = ::sigwaitinfo(&awaited, &info);
    // What a terminal sends has reached the program already.
    if (signal > 0 && signal != SIGCHLD && info.si_code == SI_USER) ::kill(child, signal);
  }
  if (!WIFSIGNALED(status)) return {.exit_status = WEXITSTATUS(status)};
  return {.exit_status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
}

int end_likewise(const Ending& ending) {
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
