#include "adapters/clblast/contexts.hpp"

#include <CL/cl.h>

#include <algorithm>
#include <iterator>
#include <list>
#include <mutex>

namespace gemmsmith::adapters {
namespace {

/// The bound for drivers whose reference counts tell nothing.
constexpr std::size_t most_contexts = 64;

/// The context retains the queue, so no other queue can have that address meanwhile.
struct Entry {
  cl_command_queue queue;
  std::shared_ptr<const Context> context;
};

struct Cache {
  std::mutex mutex;
  std::list<Entry> latest_first;
};

/// Never destroyed: at exit the driver may be gone, and other threads may still multiply.
Cache& cache() {
  static auto& instance = *new Cache;
  return instance;
}

template <class Value>
Value query(cl_command_queue queue, cl_command_queue_info name) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL's handles are pointers
  clGetCommandQueueInfo(queue, name, sizeof(Value), static_cast<void*>(&value), nullptr);
  return value;
}

cl_uint references_to(cl_command_queue queue) {
  return query<cl_uint>(queue, CL_QUEUE_REFERENCE_COUNT);
}

/// The count of a queue that only a context holds. It is taken on a new queue like `model`, since
/// some drivers count a queue's commands and events too.
cl_uint references_of_a_context(cl_command_queue model) {
  cl_command_queue unused =
      clCreateCommandQueue(query<cl_context>(model, CL_QUEUE_CONTEXT),
                           query<cl_device_id>(model, CL_QUEUE_DEVICE), 0, nullptr);
  std::unique_ptr<_cl_command_queue, decltype(&clReleaseCommandQueue)> owner{unused,
                                                                             clReleaseCommandQueue};
  const Context context{unused};
  owner.reset();
  return references_to(context.queue());
}

/// A wrong guess costs only time or memory.
bool is_abandoned(cl_command_queue queue) {
  static const cl_uint own_references = references_of_a_context(queue);
  return references_to(queue) <= own_references;
}

} // namespace

std::shared_ptr<const Context> context_for(cl_command_queue queue) {
  // Destroyed after the lock is gone, since to release a queue may wait for its work.
  std::list<Entry> dropped;
  auto& [mutex, entries] = cache();
  const std::scoped_lock lock{mutex};

  if (const auto known = std::ranges::find(entries, queue, &Entry::queue); known != entries.end()) {
    entries.splice(entries.begin(), entries, known);
    return known->context;
  }
  for (auto next = entries.begin(); next != entries.end();) {
    if (const auto entry = next++; is_abandoned(entry->queue))
      dropped.splice(dropped.end(), entries, entry);
  }
  if (entries.size() == most_contexts)
    dropped.splice(dropped.end(), entries, std::prev(entries.end()));
  entries.push_front({.queue = queue, .context = std::make_shared<const Context>(queue)});
  return entries.front().context;
}

void drop_contexts() {
  std::list<Entry> dropped;
  auto& [mutex, entries] = cache();
  const std::scoped_lock lock{mutex};
  dropped.swap(entries);
}

} // namespace gemmsmith::adapters
