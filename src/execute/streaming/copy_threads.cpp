#include "execute/streaming/copy_threads.hpp"

#include "core/stopwatch.hpp"

#include <algorithm>
#include <system_error>

namespace gemmsmith::execute {
namespace {

/// More would only contend for the memory's bandwidth.
constexpr unsigned most_threads = 12;

/// Copies come in runs, and waking a thread takes longer than its part of one.
constexpr double seconds_before_sleep = 2e-4;

template <class Condition>
void poll_briefly(const Condition& holds) {
  for (const core::Stopwatch polling; !holds() && polling.seconds() < seconds_before_sleep;) {
    std::this_thread::yield();
  }
}

} // namespace

CopyThreads::Loop::Loop(CopyThreads& threads, core::Index count,
                        std::function<void(core::Index)> task)
    : threads_(&threads), count_(count), task_(std::move(task)) {
  if (count < 2) return;
  std::unique_lock lock(threads.mutex_);
  if (!threads.has_started_) threads.start();
  threads.open_.push_back(this);
  threads.is_wanted_ = true;
  lock.unlock();
  threads.opened_.notify_all();
}

CopyThreads::Loop::~Loop() {
  drain();
  const auto is_done = [this] { return helpers_ == 0; };
  poll_briefly(is_done);
  std::unique_lock lock(threads_->mutex_);
  threads_->left_.wait(lock, is_done);
}

void CopyThreads::Loop::drain() {
  for (core::Index number = next_++; number < count_; number = next_++) task_(number);
  const std::scoped_lock lock(threads_->mutex_);
  std::erase(threads_->open_, this);
  threads_->is_wanted_ = !threads_->open_.empty();
}

CopyThreads::~CopyThreads() {
  const std::scoped_lock lock(mutex_);
  is_wanted_ = is_ending_ = true;
  opened_.notify_all();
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
                                            [](const Loop* open) { return open->helpers_.load(); });
    ++loop.helpers_;
    lock.unlock();
    loop.drain();
    if (--loop.helpers_ == 0) {
      lock.lock();
      left_.notify_all();
    }
  }
}

} // namespace gemmsmith::execute
