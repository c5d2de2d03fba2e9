// A queue's reference count cannot tell whether the caller still holds it: PoCL counts events too,
// and a context's scratch holds some. So only the latest few queues keep a context. Older ones are
// remembered without one, and each that comes back makes room for one more.
#include "adapters/clblast/contexts.hpp"

#include <CL/cl.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <vector>

namespace gemmsmith::adapters {
namespace {

constexpr std::size_t first_room = 4;
constexpr std::size_t most_queues = 64;

struct Release {
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
};

struct Entry {
  /// Retained, so that no other queue can come to have its address.
  std::unique_ptr<_cl_command_queue, Release> queue;
  std::shared_ptr<QueueContext> context;
};

struct Cache {
  std::mutex mutex;
  std::list<Entry> latest_first;
  std::size_t room = first_room;
};

/// Never destroyed: at exit the driver may be gone, and other threads may still multiply.
Cache& the_cache() {
  static auto& cache = *new Cache;
  return cache;
}

/// To be destroyed outside the lock, since to release a queue may wait for its work.
struct Dropped {
  std::list<Entry> entries;
  std::vector<std::shared_ptr<QueueContext>> contexts;
};

bool is_held_by_nobody_else(const Entry& entry) {
  cl_uint references = 0;
  clGetCommandQueueInfo(entry.queue.get(), CL_QUEUE_REFERENCE_COUNT, sizeof references, &references,
                        nullptr);
  return references == 1;
}

void prune(Cache& cache, Dropped& dropped) {
  std::list<Entry>& entries = cache.latest_first;
  std::size_t kept = 0;
  for (auto next = entries.begin(); next != entries.end();) {
    const auto entry = next++;
    if (kept == most_queues || (!entry->context && is_held_by_nobody_else(*entry))) {
      dropped.entries.splice(dropped.entries.end(), entries, entry);
    } else if (++kept > cache.room && entry->context) {
      dropped.contexts.push_back(std::move(entry->context));
    }
  }
}

} // namespace

std::shared_ptr<QueueContext> context_for(cl_command_queue queue) {
  Dropped dropped;
  Cache& cache = the_cache();
  const std::scoped_lock lock{cache.mutex};
  std::list<Entry>& entries = cache.latest_first;

  const auto known =
      std::ranges::find(entries, queue, [](const Entry& entry) { return entry.queue.get(); });
  if (known != entries.end()) {
    entries.splice(entries.begin(), entries, known);
    if (known->context) return known->context;
  }

  auto context = std::make_shared<QueueContext>(queue);
  if (known != entries.end()) {
    ++cache.room;
  } else {
    entries.emplace_front().queue.reset(queue);
    clRetainCommandQueue(queue);
  }
  entries.front().context = context;
  prune(cache, dropped);
  return context;
}

void drop_contexts() {
  Dropped dropped;
  Cache& cache = the_cache();
  const std::scoped_lock lock{cache.mutex};
  dropped.entries.swap(cache.latest_first);
  cache.room = first_room;
}

} // namespace gemmsmith::adapters
