#include "execute/streaming/copy_threads.hpp"

#include "core/stopwatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace gemmsmith::execute {
namespace {
double knob(const char* n, double d) {
  const char* v = std::getenv(n);
  return v ? std::atof(v) : d;
} // KNOB

/// More would only contend for the memory's bandwidth.
const unsigned most_threads = static_cast<unsigned>(knob("K_THREADS", 12));

/// Copies come in runs, and waking a thread takes longer than its part of one.
const double seconds_before_sleep = knob("K_SPIN", 2e-4);

template <class Condition>
void poll_briefly(const Condition& holds) {
  for (const core::Stopwatch polling; !holds() && polling.seconds() < seconds_before_sleep;) {
    std::this_thread::yield();
  }
}

} // namespace

CopyThreads::~CopyThreads() {
  const std::scoped_lock lock(mutex_);
  is_wanted_ = is_ending_ = true;
  opened_.notify_all();
}

void CopyThreads::for_each(core::Index count, const Task& task) {
  if (count == 1) {
    task(0);
    return;
  }
  Loop loop{.task = &task, .count = count};
  {
    const std::scoped_lock lock(mutex_);
    if (!has_started_) start();
    open_.push_back(&loop);
    is_wanted_ = true;
  }
  opened_.notify_all();
  drain(loop);

  const auto is_done = [&loop] { return loop.helpers == 0; };
  poll_briefly(is_done);
  std::unique_lock lock(mutex_);
  left_.wait(lock, is_done);
}

void CopyThreads::start() {
  has_started_ = true;
  try {
    for (unsigned i = 1; i < std::min(std::thread::hardware_concurrency(), most_threads); ++i) {
      threads_.emplace_back([this] { help(); });
    }
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): fewer are only slower
  }
}

void CopyThreads::help() {
  const auto is_wanted = [this] { return is_wanted_.load(); };
  for (;;) {
    poll_briefly(is_wanted);
    std::unique_lock lock(mutex_);
    opened_.wait(lock, is_wanted);
    if (is_ending_) return;
    Loop& loop = **std::ranges::min_element(open_, {},
                                            [](const Loop* open) { return open->helpers.load(); });
    ++loop.helpers;
    lock.unlock();
    drain(loop);
    if (--loop.helpers == 0) {
      lock.lock();
      left_.notify_all();
    }
  }
}

void CopyThreads::drain(Loop& loop) {
  for (core::Index number = loop.next++; number < loop.count; number = loop.next++) {
    (*loop.task)(number);
  }
  const std::scoped_lock lock(mutex_);
  std::erase(open_, &loop);
  is_wanted_ = !open_.empty();
}

} // namespace gemmsmith::execute
