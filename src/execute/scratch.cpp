#include "execute/scratch.hpp"

#include <algorithm>

namespace gemmsmith::execute {

cl_mem Scratch::reserve(const runtime::Queue& queue, core::Index bytes) {
  if (bytes <= lease_.bytes()) return lease_.buffer();

  if (lease_) lease_.retire(runtime::enqueue_marker(queue, {}));
  // One of the whole budget is never outgrown, which ends the pile.
  if (pool_->bytes_of(purpose_) + bytes > budget_bytes_) bytes = std::max(bytes, budget_bytes_);
  lease_ = pool_->take(purpose_, bytes, 2 * budget_bytes_);
  return lease_.buffer();
}

} // namespace gemmsmith::execute
