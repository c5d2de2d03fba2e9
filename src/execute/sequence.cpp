#include "execute/sequence.hpp"

#include "execute/launch.hpp"

#include <utility>

namespace gemmsmith::execute {

std::span<const cl_event> Sequence::wait_list() const {
  return {&latest_(), queue_.in_order || latest_() == nullptr ? 0U : 1U};
}

void Sequence::follow_also(std::span<const cl_event> events) {
  if (!wait_list().empty()) latest_ = runtime::without_failure(queue_, latest_);
  if (events.empty()) return;
  std::vector<cl_event> all(events.begin(), events.end());
  std::ranges::copy(wait_list(), std::back_inserter(all));
  latest_ = runtime::enqueue_marker(queue_, all);
}

void Sequence::follow_all() { latest_ = runtime::enqueue_marker(queue_, {}); }

void Sequence::launch(const Entry& entry, Index groups) {
  execute::launch(queue_.commands, entry.kernel, groups, entry.group_size, wait_list(),
                  queue_.in_order ? nullptr : &latest_);
}

void Sequence::download(cl_mem from, Index offset, std::span<std::byte> to) {
  runtime::download(queue_, cl::Buffer(from, /*retainObject=*/true), offset, to, wait_list());
}

void Sequence::upload(cl_mem to, Index offset, std::span<const std::byte> from) {
  if (!queue_.in_order) wait();
  runtime::upload(queue_, cl::Buffer(to, /*retainObject=*/true), offset, from);
}

cl::Event Sequence::event() {
  if (queue_.in_order || latest_() == nullptr) follow_all();
  return latest_;
}

void Sequence::wait() {
  if (latest_() != nullptr) runtime::wait_for(std::exchange(latest_, {}));
}

} // namespace gemmsmith::execute
