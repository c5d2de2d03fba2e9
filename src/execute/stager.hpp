#pragma once

#include "execute/call.hpp"
#include "runtime/reusable_buffer.hpp"

#include <functional>
#include <mutex>

namespace gemmsmith::execute {

/// Computes calls that have operands on the host: upload, multiply and download in turn, in panels
/// where the operands do not fit at once. Thread-safe; calls take turns.
class Stager {
 public:
  /// Computes a block of the product, as a call whose operands are all in buffers, and returns when
  /// it is complete.
  using Multiply = std::function<void(const Call&, const core::Block&)>;

  Stager(runtime::Queue queue, Index budget_bytes);

  /// A panel of a host output is stored only once all of k has been summed into it.
  void run(const Call& call, const Multiply& multiply);

  /// The sole use of the staging buffer, while it lives.
  struct Turn {
    std::unique_lock<std::mutex> lock;
    cl::Buffer staging;
  };

  /// Once the host's memory is safe to touch. `bytes` must be within the budget.
  Turn take_turn(Index bytes, std::span<const cl_event> wait_list);

 private:
  runtime::Queue queue_;
  Index budget_bytes_;
  std::mutex mutex_;
  runtime::ReusableBuffer staging_;
};

} // namespace gemmsmith::execute
