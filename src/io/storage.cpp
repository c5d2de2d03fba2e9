#include "io/storage.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

namespace gemmsmith::io {
namespace {

using core::Index;

constexpr std::align_val_t memory_alignment{128}; // as OpenCL asks of a buffer
constexpr std::size_t flushed_at_once = std::size_t{64} << 20U;
constexpr Index most_gathered_bytes = Index{256} << 20U;
/// Touching pages again costs a CPU about a tenth of its speed, so lesser files keep theirs.
constexpr std::size_t most_kept_bytes = std::size_t{1} << 30U;
constexpr std::chrono::milliseconds between_looks{10};

struct Mapping {
  std::span<std::byte> bytes;
  std::string fault;
};

/// Nobody touches mapped bytes while holding the mutex, so a handler of their faults may take it.
std::mutex mappings_mutex;
std::list<Mapping> mappings;

std::optional<Storage> map(int descriptor, Index size, int protection, std::string fault) {
  const auto length = static_cast<std::size_t>(size);
  // More file systems can map privately, and for reading it makes no difference.
  const int sharing = protection == PROT_READ ? MAP_PRIVATE : MAP_SHARED;
  void* const start = ::mmap(nullptr, length, protection, sharing, descriptor, 0);
  if (start == MAP_FAILED) return std::nullopt;

  std::unique_lock lock(mappings_mutex);
  const auto entry =
      mappings.insert(mappings.end(), {.bytes = {static_cast<std::byte*>(start), length},
                                       .fault = std::move(fault)});
  lock.unlock();
  const auto unmap = [entry, length](void* mapped) {
    const std::scoped_lock unmapping(mappings_mutex);
    mappings.erase(entry);
    ::munmap(mapped, length);
  };
  return Storage{.bytes = entry->bytes, .owner = std::shared_ptr<void>(start, unmap)};
}

[[noreturn]] void fail_to_write(std::string_view name, int error) {
  core::fail(Status::system_error, "cannot write {}: {}", name,
             std::generic_category().message(error));
}

/// Its descriptor, or -1.
int open_temporary_file(const std::string& folder) {
  const int unnamed = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (unnamed >= 0) return unnamed;
  std::string path = folder + "/.gemmsmith-XXXXXX";
  const int named = ::mkostemp(path.data(), O_CLOEXEC);
  if (named >= 0) ::unlink(path.c_str());
  return named;
}

Index resident_bytes() {
  Index all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

/// Their contents stay in the page cache, written or not, so other threads may go on using them.
void release_mapped_pages() {
  const std::scoped_lock lock(mappings_mutex);
  std::size_t total = 0;
  for (const Mapping& mapping : mappings) total += mapping.bytes.size();
  if (total <= most_kept_bytes) return;
  for (const Mapping& mapping : mappings) {
    ::madvise(mapping.bytes.data(), mapping.bytes.size(), MADV_DONTNEED);
  }
}

void watch_resident_pages(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any woken;
  Index least = resident_bytes();
  while (!woken.wait_for(lock, stop, between_looks, [&stop] { return stop.stop_requested(); })) {
    const Index resident = resident_bytes();
    least = std::min(least, resident);
    if (resident - least <= most_gathered_bytes) continue;
    release_mapped_pages();
    // What is left may be other memory, which has grown, or pages that were touched again
    // meanwhile.
    least = std::min(resident_bytes(), least + most_gathered_bytes / 4);
  }
}

} // namespace

Storage in_memory(Index size) {
  const auto length = static_cast<std::size_t>(size);
  const std::shared_ptr<void> owner(::operator new(length, memory_alignment), [](void* start) {
    ::operator delete(start, memory_alignment);
  });
  return {.bytes = {static_cast<std::byte*>(owner.get()), length}, .owner = owner};
}

Storage in_memory_or_temporary_file(Index size, const std::string& folder) {
  if (size <= most_bytes_in_memory) return in_memory(size);
  const std::string name = "a temporary file in " + folder;
  const int descriptor = open_temporary_file(folder);
  if (descriptor < 0) fail_to_write(name, errno);
  const auto close = [](const int* open) { ::close(*open); };
  const std::unique_ptr<const int, decltype(close)> closing(&descriptor);
  reserve(descriptor, size, name);
  const auto mapped = map_for_writing(descriptor, size, name);
  return mapped ? *mapped : in_memory(size);
}

std::optional<Storage> map_for_reading(int descriptor, Index size, std::string_view name) {
  return map(
      descriptor, size, PROT_READ,
      fmt::format("cannot read {}: it was cut short while in use, or its disk failed", name));
}

std::optional<Storage> map_for_writing(int descriptor, Index size, std::string_view name) {
  return map(descriptor, size, PROT_READ | PROT_WRITE,
             fmt::format("cannot write {}: its disk is full, or has failed", name));
}

void reserve(int descriptor, Index size, std::string_view name) {
  // An attempt that cannot succeed would first fill the disk, for other programs too. Some file
  // systems give no sizes.
  if (struct statvfs disk{}; ::fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0) {
    if (const auto free = static_cast<Index>(disk.f_bfree * disk.f_frsize); size > free) {
      core::fail(Status::system_error, "cannot write {}: {}; it needs {}, and {} is free", name,
                 std::generic_category().message(ENOSPC), core::format_byte_size(size),
                 core::format_byte_size(free));
    }
  }
  int error = EINTR;
  while (error == EINTR) error = ::posix_fallocate(descriptor, 0, size);
  if (error != 0) fail_to_write(name, error);
}

void flush(const Storage& mapped, std::string_view name, const Progress& progress) {
  const std::size_t size = mapped.bytes.size();
  for (std::size_t done = 0; done < size; done += flushed_at_once) {
    progress(static_cast<double>(done) / static_cast<double>(size));
    if (::msync(&mapped.bytes[done], std::min(flushed_at_once, size - done), MS_SYNC) != 0) {
      fail_to_write(name, errno);
    }
  }
}

std::string_view explain_fault(const void* address) {
  const std::scoped_lock lock(mappings_mutex);
  const std::less<const void*> precedes; // NOLINT(modernize-use-transparent-functors)
  for (const auto& [bytes, fault] : mappings) {
    if (!precedes(address, bytes.data()) && precedes(address, bytes.data() + bytes.size()))
      return fault;
  }
  return {};
}

std::shared_ptr<const void> limit_resident_pages() {
  return std::make_shared<std::jthread>(watch_resident_pages);
}

} // namespace gemmsmith::io
