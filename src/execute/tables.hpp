#pragma once

#include "execute/launch.hpp"
#include "runtime/pool.hpp"

#include <list>
#include <mutex>
#include <vector>

namespace gemmsmith::execute {

/// Puts the tables of batches on the device, without waiting for the queue. It keeps the latest, so
/// that a loop over the same batches allocates nothing, however far it runs ahead. Thread-safe.
class Tables {
 public:
  Tables(runtime::Queue queue, runtime::Pool& pool, Index budget_bytes);

  /// Of one table, and of all that are kept.
  [[nodiscard]] Index most_rows() const { return most_rows_; }

  /// Launches that read it keep it alive.
  cl::Buffer buffer_of(std::vector<TableRow> rows);

  /// Lets go of those that it keeps.
  void trim();

 private:
  static constexpr std::size_t most_kept = 64;

  struct Table {
    std::vector<TableRow> rows;
    runtime::Pool::Lease lease;
  };

  void drop_oldest();

  runtime::Queue queue_;
  runtime::Pool* pool_;
  Index most_rows_;
  std::mutex mutex_;
  std::list<Table> kept_; ///< the latest first
  Index kept_rows_ = 0;
};

} // namespace gemmsmith::execute
