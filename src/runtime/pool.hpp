#pragma once

#include "runtime/queue.hpp"

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace gemmsmith::runtime {

/// The buffers of one device, kept from call to call so that a steady loop allocates nothing. A
/// buffer is lent only while no command uses it, so the borrower may use it on any queue.
/// Thread-safe.
class Pool {
 public:
  /// Each has buffers of its own, so that none can take what another's budget counts on.
  enum class Purpose : std::uint8_t { scratch, checking, workspace, tables, staging, pinned };

  /// As gemmsmith_memory_use.
  struct Use {
    core::Index bytes = 0, peak_bytes = 0, pinned_bytes = 0, allocations = 0;
  };

  class Lease;

  explicit Pool(Queue queue) : queue_(std::move(queue)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  /// After every lease has ended.
  ~Pool();

  /// A buffer of at least each size, with undefined contents; none for a size of zero. Together
  /// with those that stay idle they exceed `budget` only if the sizes do. Fails with
  /// Status::out_of_memory, and then takes none.
  std::vector<Lease> take(Purpose purpose, std::span<const core::Index> sizes, core::Index budget);
  Lease take(Purpose purpose, core::Index bytes, core::Index budget);

  /// Counts a buffer that had to be made with its contents.
  Lease adopt(Purpose purpose, cl::Buffer buffer, core::Index bytes);

  /// A buffer for the caller to keep, which is not counted. Idle ones give way to it if they must.
  cl::Buffer allocate_outside(core::Index bytes);

  /// Lent, idle or retired.
  core::Index bytes_of(Purpose purpose);
  Use use();

  /// Frees the idle buffers, and starts a new peak.
  void trim();

 private:
  struct Entry {
    Purpose purpose;
    core::Index bytes = 0;
    cl::Buffer buffer{};       ///< null once retired
    std::byte* host = nullptr; ///< if pinned
    bool is_lent = true;
    cl::Event end_of_use{}; ///< if retired
  };

  static bool is_idle(const Entry& entry) { return !entry.is_lent && entry.buffer() != nullptr; }

  std::vector<Entry*> best_fits(Purpose purpose, std::span<const core::Index> sizes);
  Entry* allocate(Purpose purpose, core::Index bytes);
  cl::Buffer on_device(core::Index bytes, bool is_needed_now);
  Entry* add(Entry entry);
  void free(const Entry* entry);
  bool free_idle();
  void forget_finished();
  [[nodiscard]] core::Index total(Purpose purpose) const;
  [[nodiscard]] core::Index total_on_device() const;
  const Queue& aside();

  Queue queue_;
  std::mutex mutex_;
  std::optional<Queue> aside_; ///< since the caller's queue may be waiting for anything
  std::list<Entry> entries_;
  core::Index peak_bytes_ = 0, allocations_ = 0;
};

/// The sole use of a buffer. No command may be using it when the lease ends, except by retire().
class Pool::Lease {
 public:
  Lease() = default;

  explicit operator bool() const { return entry_ != nullptr; }
  [[nodiscard]] cl_mem buffer() const { return entry_ ? entry_->buffer() : nullptr; }
  [[nodiscard]] core::Index bytes() const { return entry_ ? entry_->bytes : 0; }

  /// Of a pinned buffer: memory that transfers reach at full speed.
  [[nodiscard]] std::byte* host() const { return entry_ ? entry_->host : nullptr; }

  /// Gives the buffer up for good. The driver frees it after the commands that use it, and it
  /// counts until `end_of_use`, if that is not null.
  void retire(cl::Event end_of_use = {});

 private:
  friend class Pool;

  struct Return {
    Pool* pool;
    void operator()(Entry* entry) const;
  };

  Lease(Pool& pool, Entry* entry) : entry_(entry, Return{&pool}) {}

  std::unique_ptr<Entry, Return> entry_{nullptr, Return{nullptr}};
};

} // namespace gemmsmith::runtime
