// Where the bytes of an array lie: in memory, or in a mapped file, which may be larger than that.
#pragma once

#include "core/arithmetic.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::io {

/// Bytes that last as long as any copy of this. Those of an input file can only be read.
struct Storage {
  std::span<std::byte> bytes{};
  std::shared_ptr<const void> owner{};

  [[nodiscard]] Storage after(std::size_t count) const {
    return {.bytes = bytes.subspan(count), .owner = owner};
  }
  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

/// Told what part of some long work is done, from 0 to 1.
using Progress = std::function<void(double)>;

/// What the making of an array may use.
struct Workspace {
  std::string folder = "."; ///< for temporary files
  Progress progress = [](double) {};
};

/// An array of more bytes than this is made in a file.
inline constexpr core::Index most_bytes_in_memory = core::Index{64} << 20U;

template <class Value>
Storage storage_of(std::vector<Value> values) {
  const auto owner = std::make_shared<std::vector<Value>>(std::move(values));
  return {.bytes = std::as_writable_bytes(std::span{*owner}), .owner = owner};
}

/// These two leave the bytes unset. A temporary file has no name, so nothing can leave it behind.
Storage in_memory(core::Index size);
Storage in_memory_or_temporary_file(core::Index size, const std::string& folder);

/// The start of an open file, or nothing if its file system cannot map it. `name` is for messages.
std::optional<Storage> map_for_reading(int descriptor, core::Index size, std::string_view name);
std::optional<Storage> map_for_writing(int descriptor, core::Index size, std::string_view name);

/// Gives a file its size and its blocks, so that a full disk is an error now and not a signal in
/// the middle of the work.
void reserve(int descriptor, core::Index size, std::string_view name);

/// Sends all of a mapping to its disk. It goes in pieces, since a signal must wait for each.
void flush(const Storage& mapped, std::string_view name, const Progress& progress);

/// For a handler of SIGBUS: what a fault at `address` means. Empty outside the mapped files.
std::string_view explain_fault(const void* address);

/// Mapped pages count as the process's memory once they are touched. While the result of this
/// lasts, a thread hands those of large files back to the page cache whenever many have gathered.
[[nodiscard]] std::shared_ptr<const void> limit_resident_pages();

} // namespace gemmsmith::io
