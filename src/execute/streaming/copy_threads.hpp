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
  /// Runs a task, which must not throw, for each number below a count. The threads begin at once,
  /// and the owner joins them when the loop goes out of scope. So it may do something else first,
  /// and never waits for another owner's work.
  class Loop {
   public:
    Loop(CopyThreads& threads, core::Index count, std::function<void(core::Index)> task);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

   private:
    friend class CopyThreads;

    void drain();

    CopyThreads* threads_;
    core::Index count_;
    std::function<void(core::Index)> task_;
    std::atomic<core::Index> next_ = 0;
    std::atomic<int> helpers_ = 0;
  };

  CopyThreads() = default;
  CopyThreads(const CopyThreads&) = delete;
  CopyThreads& operator=(const CopyThreads&) = delete;
  ~CopyThreads();

 private:
  void start();
  void help();

  std::mutex mutex_;
  std::condition_variable opened_, left_;
  std::vector<Loop*> open_;
  std::atomic<bool> is_wanted_ = false; ///< whether a loop is open, or the threads must end
  bool has_started_ = false, is_ending_ = false;
  std::vector<std::jthread> threads_;
};

} // namespace gemmsmith::execute
