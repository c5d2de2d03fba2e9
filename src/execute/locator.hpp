#pragma once

#include "core/overlap.hpp"
#include "execute/roles.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::execute {

/// The memory that an operand may use, in bytes.
struct Extent {
  cl_mem root = nullptr;    ///< null for host memory
  Index start = 0;          ///< of the operand's memory, within the root's
  Index first = 0, end = 0; ///< relative to `start`
};

/// Checks that operands lie within their memory. It asks the driver only when an operand's buffer
/// is not that of the product before, so it must not outlive a call.
class Locator {
 public:
  explicit Locator(const runtime::Queue& queue) : queue_(&queue) {}

  /// Also makes the operand's layout canonical, and notes its misalignment. `spread` is the least
  /// and the most that the matrices of a batch add to the offset.
  core::Footprint locate(Call& call, Role role, core::Reach spread = {.first = 0, .last = 0});

 private:
  Extent extent_of(const Operand& operand, Role role, std::string_view name);

  const runtime::Queue* queue_;
  PerRole<std::pair<cl_mem, Extent>> latest_;
};

/// For messages.
std::string describe(const core::Layout& layout);

} // namespace gemmsmith::execute
