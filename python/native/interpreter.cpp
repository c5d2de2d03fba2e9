#include "python/native/interpreter.hpp"

#include <nanobind/nanobind.h>

#include <sys/syscall.h>
#include <unistd.h>

namespace gemmsmith::python {
namespace {

thread_local bool handling_signals = false;

} // namespace

WithoutGil::WithoutGil() : thread_state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(thread_state_));
  } catch (...) {
    // At exit, Python before 3.14 ends a daemon thread here by unwinding it, which would abort.
    for (;;) pause();
  }
}

void handle_signals() {
  // Python handles them on the main thread alone.
  if (syscall(SYS_gettid) != getpid()) return; // conda's glibc is older than gettid()
  const nanobind::gil_scoped_acquire gil;
  handling_signals = true;
  const bool raised = PyErr_CheckSignals() != 0;
  handling_signals = false;
  if (raised) throw nanobind::python_error();
}

bool is_handling_signals() { return handling_signals; }

} // namespace gemmsmith::python
