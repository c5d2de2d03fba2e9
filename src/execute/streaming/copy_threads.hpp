#pragma once

#include "core/arithmetic.hpp"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gemmsmith::execute {

/// Threads that help with large copies on the host, since one core cannot feed a fast link. They
/// start when first needed. Thread-safe.
class CopyThreads {
 public:
  /// It must not throw.
  using Task = std::function<void(core::Index)>;

  CopyThreads() = default;
  CopyThreads(const CopyThreads&) = delete;
  CopyThreads& operator=(const CopyThreads&) = delete;
  ~CopyThreads();

  /// Runs `task` for each number below `count`. The caller takes part, so it never waits for
  /// another caller's work.
  void for_each(core::Index count, const Task& task);

 private:
  struct Loop {
    const Task* task;
    core::Index count;
    std::atomic<core::Index> next = 0;
    std::atomic<int> helpers = 0;
  };

  void start();
  void help();
  void drain(Loop& loop);

  std::mutex mutex_;
  std::condition_variable opened_, left_;
  std::vector<Loop*> open_;
  std::atomic<bool> is_wanted_ = false; ///< whether a loop is open, or the threads must end
  bool has_started_ = false, is_ending_ = false;
  std::vector<std::jthread> threads_;
};

} // namespace gemmsmith::execute
