// Long work beside the interpreter: other threads run meanwhile, and Ctrl-C ends it.
#pragma once

namespace gemmsmith::python {

/// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  void* thread_state_;
};

/// Runs Python's handlers of pending signals, and throws what they raise. For use without the GIL.
void handle_signals();

/// Whether one of those handlers is what is calling.
bool is_handling_signals();

} // namespace gemmsmith::python
