#include "execute/scratch.hpp"

#include <algorithm>

namespace gemmsmith::execute {

cl_mem Scratch::reserve(const runtime::Queue& queue, core::Index bytes) {
  if (bytes <= lease_.bytes()) return lease_.buffer();

  constexpr auto purpose = runtime::Pool::Purpose::scratch;
  if (lease_) lease_.retire(runtime::enqueue_marker(queue, {}));
  // One of the whole budget is never outgrown, which ends the pile.
  if (pool_->bytes_of(purpose) + bytes > budget_bytes_) bytes = std::max(bytes, budget_bytes_);
  lease_ = pool_->take(purpose, bytes, 2 * budget_bytes_);
  return lease_.buffer();
}

} // namespace gemmsmith::execute
