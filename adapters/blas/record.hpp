// The file in which one process counts its calls for `gemmsmith run`. It is mapped, so that a count
// takes no system call, includes forked children's, and outlives a crash.
#pragma once

#include <array>
#include <cstdint>

namespace gemmsmith::blas::record {

/// Names the folder for such files. Another layout needs another name.
inline constexpr const char* folder_variable = "GEMMSMITH_RUN_RECORDS_1";

/// The calls of one shape. Writers change its numbers through std::atomic_ref.
struct alignas(64) Row {
  std::uint64_t hash; ///< of the shape, or zero while the row is free
  std::uint64_t calls;
  std::uint64_t nanoseconds; ///< of tiny calls, estimated from a sample
  std::int64_t m, n, k;
  char type, op_a, op_b; ///< as the BLAS writes them
};

struct Table {
  std::array<Row, 2048> rows;
  Row rest; ///< the shapes that found no free row
};

/// Ended by a zero byte.
using Text = std::array<char, 512>;

struct File {
  std::int64_t pid;
  std::int64_t local_rank; ///< or -1
  Text device;
  std::uint64_t notice_count;
  std::array<Text, 8> notices;
  Table on_host, on_device;
};

} // namespace gemmsmith::blas::record
