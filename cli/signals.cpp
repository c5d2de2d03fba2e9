#include "cli/signals.hpp"

#include "cli/commands.hpp"
#include "io/storage.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <set>
#include <tuple>

namespace gemmsmith::cli {
namespace {

/// Not a std::string, which a late signal could find destroyed.
std::array<char, PATH_MAX> unfinished{};

constexpr std::array interrupts{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU};

/// Holds interrupts back from this thread for as long as it lives.
class HeldInterrupts {
 public:
  HeldInterrupts() {
    sigset_t held{};
    ::sigemptyset(&held);
    for (const int signal : interrupts) ::sigaddset(&held, signal);
    ::pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// As SIGHUP is under nohup.
std::set<int> ignored_interrupts() {
  std::set<int> ignored;
  for (const int signal : interrupts) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) ignored.insert(signal);
  }
  return ignored;
}

/// Dying of the signal, rather than exiting, tells a shell to stop its script too.
void end_by(int signal) {
  ::unlink(unfinished.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void say(std::string_view text) { std::ignore = ::write(STDERR_FILENO, text.data(), text.size()); }

void end_by_fault(int signal, siginfo_t* info, void*) {
  const std::string_view cause =
      info->si_code == BUS_ADRERR ? io::explain_fault(info->si_addr) : "";
  if (cause.empty()) {
    end_by(signal);
    return;
  }
  // Every thread that works on the file may come here. One speaks.
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) ::pause();
  ::unlink(unfinished.data());
  if (::isatty(STDERR_FILENO) != 0) say("\r"); // over any progress bar
  for (const std::string_view part : std::array<std::string_view, 3>{"gemmsmith: ", cause, "\n"})
    say(part);
  ::_exit(exit_failed);
}

} // namespace

void handle_signals() {
  static const std::set<int> ignored = ignored_interrupts();
  for (const int signal : interrupts)
    std::signal(signal, ignored.contains(signal) ? SIG_IGN : end_by);
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction action{};
  action.sa_sigaction = end_by_fault;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

void remove_on_signal(const std::function<std::string()>& create) {
  // A signal waits while the file exists and its name is not yet known here.
  const HeldInterrupts held;
  create().copy(unfinished.data(), unfinished.size() - 1);
}

} // namespace gemmsmith::cli
