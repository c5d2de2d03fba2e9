#include "runtime/fork.hpp"

#include "core/error.hpp"

#include <atomic>
#include <pthread.h>

namespace gemmsmith::runtime {
namespace {

std::atomic<bool> forked{false};

} // namespace

void watch_for_forks() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool is_forked() { return forked; }

void require_unforked() {
  if (!forked) return;
  core::fail(Status::forked,
             "this process was forked from one that had used an OpenCL device, and drivers do not "
             "survive that. Fork before the first use, or start a new program, as the method "
             "\"spawn\" of Python's multiprocessing does");
}

} // namespace gemmsmith::runtime
