#include "tune/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gemmsmith::tune {
namespace {

std::atomic_flag interrupted;

void note(int signal) {
  if (!interrupted.test_and_set()) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

void release_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
}

void throw_if_interrupted() {
  if (interrupted.test()) throw Interrupted();
}

} // namespace gemmsmith::tune
