#include "runtime/pool.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace gemmsmith::runtime {

using core::Index;

void Pool::Lease::Return::operator()(Entry* entry) const {
  const std::scoped_lock lock(pool->mutex_);
  entry->is_lent = false;
}

void Pool::Lease::retire(cl::Event end_of_use) {
  if (!entry_) return;
  Pool& pool = *entry_.get_deleter().pool;
  const std::scoped_lock lock(pool.mutex_);
  Entry& entry = *entry_.release();
  entry.is_lent = false;
  entry.buffer = cl::Buffer{};
  entry.end_of_use = std::move(end_of_use);
}

Pool::~Pool() { free_idle(); }

std::vector<Pool::Lease> Pool::take(Purpose purpose, std::span<const Index> sizes, Index budget) {
  std::vector<Lease> leases;
  leases.reserve(sizes.size());
  const std::scoped_lock lock(mutex_);
  forget_finished();
  std::vector<Entry*> found = best_fits(purpose, sizes);

  // Those that stay idle give way first, then those that are larger than they need be.
  const auto wanted = [&] {
    Index bytes = total(purpose);
    for (std::size_t i = 0; i < sizes.size(); ++i) bytes += found[i] == nullptr ? sizes[i] : 0;
    return bytes;
  };
  const auto free_one_idle = [&] {
    const auto idle = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.purpose == purpose && is_idle(entry); });
    if (idle == entries_.end()) return false;
    free(&*idle);
    return true;
  };
  while (wanted() > budget && free_one_idle()) {
  }
  for (std::size_t i = 0; i < sizes.size() && wanted() > budget; ++i) {
    if (found[i] != nullptr && found[i]->bytes > sizes[i]) free(std::exchange(found[i], nullptr));
  }

  try {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (found[i] != nullptr || sizes[i] == 0) continue;
      // A new buffer replaces one that is too small, so no more are kept than were lent at once.
      free_one_idle();
      found[i] = allocate(purpose, sizes[i]);
    }
  } catch (...) {
    for (const Entry* entry : found) free(entry);
    throw;
  }
  for (Entry* entry : found) leases.push_back(Lease(*this, entry));
  return leases;
}

Pool::Lease Pool::take(Purpose purpose, Index bytes, Index budget) {
  return std::move(take(purpose, std::array{bytes}, budget).front());
}

Pool::Lease Pool::adopt(Purpose purpose, cl::Buffer buffer, Index bytes) {
  const std::scoped_lock lock(mutex_);
  forget_finished();
  return {*this, add({.purpose = purpose, .bytes = bytes, .buffer = std::move(buffer)})};
}

cl::Buffer Pool::allocate_outside(Index bytes) {
  const std::scoped_lock lock(mutex_);
  return on_device(bytes, /*is_needed_now=*/true);
}

Index Pool::bytes_of(Purpose purpose) {
  const std::scoped_lock lock(mutex_);
  forget_finished();
  return total(purpose);
}

Pool::Use Pool::use() {
  const std::scoped_lock lock(mutex_);
  forget_finished();
  return {.bytes = total_on_device(),
          .peak_bytes = peak_bytes_,
          .pinned_bytes = total(Purpose::pinned),
          .allocations = allocations_};
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  free_idle();
  forget_finished();
  peak_bytes_ = total_on_device();
}

/// Marks as lent, for each size from the largest down, the smallest idle buffer that will do.
std::vector<Pool::Entry*> Pool::best_fits(Purpose purpose, std::span<const Index> sizes) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return sizes[i]; });
  std::vector<Entry*> found(sizes.size());
  for (const std::size_t i : order) {
    if (sizes[i] == 0) break;
    for (Entry& entry : entries_) {
      if (entry.purpose != purpose || !is_idle(entry) || entry.bytes < sizes[i]) continue;
      if (found[i] == nullptr || entry.bytes < found[i]->bytes) found[i] = &entry;
    }
    if (found[i] != nullptr) found[i]->is_lent = true;
  }
  return found;
}

Pool::Entry* Pool::allocate(Purpose purpose, Index bytes) {
  Entry entry{.purpose = purpose, .bytes = bytes};
  if (purpose != Purpose::pinned) {
    entry.buffer = on_device(bytes, purpose == Purpose::staging);
    return add(std::move(entry));
  }
  const auto size = static_cast<std::size_t>(bytes);
  cl_int status = CL_SUCCESS;
  entry.buffer = cl::Buffer(queue_.context, CL_MEM_ALLOC_HOST_PTR, size, nullptr, &status);
  check(status, "pinning host memory");
  entry.host = static_cast<std::byte*>(aside().commands.enqueueMapBuffer(
      entry.buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, nullptr, nullptr, &status));
  check(status, "pinning host memory");
  return add(std::move(entry));
}

cl::Buffer Pool::on_device(Index bytes, bool is_needed_now) {
  const auto attempt = [&] {
    cl::Buffer buffer = runtime::allocate(queue_, bytes);
    // Some drivers allocate only at the first use, when it is too late to ask for less.
    if (is_needed_now) upload(aside(), buffer, 0, std::array<std::byte, 1>{});
    return buffer;
  };
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.status() != Status::out_of_memory || !free_idle()) throw;
    return attempt();
  }
}

Pool::Entry* Pool::add(Entry entry) {
  entries_.push_back(std::move(entry));
  ++allocations_;
  peak_bytes_ = std::max(peak_bytes_, total_on_device());
  return &entries_.back();
}

void Pool::free(const Entry* entry) {
  if (entry == nullptr) return;
  // A device that has failed may refuse both, and its buffer goes all the same.
  if (entry->host != nullptr && aside_) {
    aside_->commands.enqueueUnmapMemObject(entry->buffer, entry->host);
    aside_->commands.finish();
  }
  entries_.remove_if([entry](const Entry& other) { return &other == entry; });
}

bool Pool::free_idle() {
  const std::size_t before = entries_.size();
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (const Entry& entry = *next++; is_idle(entry)) free(&entry);
  }
  return entries_.size() < before;
}

void Pool::forget_finished() {
  entries_.remove_if([](const Entry& entry) {
    if (entry.buffer() != nullptr) return false;
    return entry.end_of_use() == nullptr ||
           query<CL_EVENT_COMMAND_EXECUTION_STATUS>(entry.end_of_use) <= CL_COMPLETE;
  });
}

Index Pool::total(Purpose purpose) const {
  Index bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.purpose == purpose ? entry.bytes : 0;
  return bytes;
}

Index Pool::total_on_device() const {
  Index bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.purpose == Purpose::pinned ? 0 : entry.bytes;
  return bytes;
}

const Queue& Pool::aside() {
  if (!aside_) aside_ = sibling_queue(queue_);
  return *aside_;
}

} // namespace gemmsmith::runtime
