#include "adapters/blas/recorder.hpp"

#include "adapters/common/settings.hpp"

#include <atomic>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gemmsmith::blas {
namespace {

/// Null where it cannot be made, as on another machine than the one where `gemmsmith run` waits.
record::File* map_new_file(std::string_view folder) {
  std::string path = std::string{folder} + "/XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  // Without its blocks, a full disk would end the program with SIGBUS.
  void* const memory =
      posix_fallocate(descriptor, 0, sizeof(record::File)) == 0
          ? mmap(nullptr, sizeof(record::File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
          : MAP_FAILED;
  close(descriptor);
  return memory != MAP_FAILED ? static_cast<record::File*>(memory) : nullptr;
}

std::uint64_t add(std::uint64_t& counter, std::uint64_t amount) {
  return std::atomic_ref{counter}.fetch_add(amount, std::memory_order_relaxed);
}

void copy(std::string_view text, record::Text& to) { text.copy(to.data(), to.size() - 1); }

/// Never zero. With 63 bits it can stand for the shape.
std::uint64_t hash_of(const Gemm& gemm) {
  const Index letters = static_cast<Index>(gemm.type) << 16 | static_cast<Index>(gemm.op_a) << 8 |
                        static_cast<Index>(gemm.op_b);
  std::uint64_t hash = 0;
  for (const Index part : {letters, gemm.m, gemm.n, gemm.k}) {
    hash = (hash ^ static_cast<std::uint64_t>(part)) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  }
  return hash | std::uint64_t{1} << 63;
}

} // namespace

Recorder::Recorder(std::optional<std::uint16_t> local_rank) {
  const std::string_view folder = adapters::setting(record::folder_variable);
  if (!folder.empty()) file_ = map_new_file(folder);
  if (file_ == nullptr) return;
  file_->pid = getpid();
  file_->local_rank = local_rank ? *local_rank : -1;
}

void Recorder::note_device(std::string_view name) {
  if (file_ != nullptr) copy(name, file_->device);
}

void Recorder::warn(std::string_view message) {
  if (adapters::is_logging()) adapters::print_warning(std::string{message});
  if (file_ == nullptr) return;
  if (const std::uint64_t index = add(file_->notice_count, 1); index < file_->notices.size())
    copy(message, file_->notices.at(index));
}

record::Row& Recorder::row_in(record::Table& table, const Gemm& gemm) {
  constexpr std::uint64_t most_probes = 8;
  const std::uint64_t hash = hash_of(gemm);
  for (std::uint64_t probe = 0; probe < most_probes; ++probe) {
    record::Row& row = table.rows[(hash + probe) % table.rows.size()];
    const std::atomic_ref owner{row.hash};
    std::uint64_t found = owner.load(std::memory_order_relaxed);
    if (found == 0 && owner.compare_exchange_strong(found, hash)) {
      row.m = gemm.m;
      row.n = gemm.n;
      row.k = gemm.k;
      row.type = static_cast<char>(gemm.type);
      row.op_a = static_cast<char>(gemm.op_a);
      row.op_b = static_cast<char>(gemm.op_b);
      return row;
    }
    if (found == hash) return row;
  }
  return table.rest;
}

int count_call(record::Row& row, const Gemm& gemm) {
  constexpr double tiny_flops = 1 << 16;
  constexpr int sampling = 16;
  const std::uint64_t earlier = add(row.calls, 1);
  // The first calls may be slow, and must not stand for sixteen each.
  if (flops_of(gemm) > tiny_flops || earlier < sampling) return 1;
  return earlier % sampling == 0 ? sampling : 0;
}

void add_time(record::Row& row, double seconds) {
  add(row.nanoseconds, static_cast<std::uint64_t>(seconds * 1e9));
}

} // namespace gemmsmith::blas
