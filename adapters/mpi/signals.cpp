#include "adapters/mpi/signals.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

namespace gemmsmith::mpi {
namespace {

/// Not a std::string, which a late signal could find destroyed.
std::array<char, PATH_MAX> unfinished{};

void end_by(int signal) {
  remove_unfinished_file();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

void remove_on_interrupt(std::string_view path) {
  path.copy(unfinished.data(), unfinished.size() - 1);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU}) {
    if (std::signal(signal, end_by) == SIG_IGN) std::signal(signal, SIG_IGN); // as under nohup
  }
  std::signal(SIGXFSZ, SIG_IGN); // so that the write fails instead
}

void remove_unfinished_file() { ::unlink(unfinished.data()); }

} // namespace gemmsmith::mpi
