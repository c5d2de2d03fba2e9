#pragma once

#include "core/text.hpp"
#include "runtime/opencl.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace gemmsmith::test {

/// While it lives, it counts the library's calls to the driver, makes them fail on request, and
/// collects the log's warnings.
struct Spy {
  Spy();
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  ~Spy();

  /// Whether to give the driver a syntax error in place of this source.
  std::function<bool(std::string_view source)> breaks_build;
  /// A change to make to each source that has the text, as a faulty compiler might.
  std::optional<core::Edit> miscompiles;
  /// The status to answer in place of launching, given how many launches were asked for before.
  std::function<cl_int(int earlier)> launch_status;
  /// Likewise for reading a buffer.
  std::function<cl_int(int earlier)> read_status;
  std::size_t largest_allocation = SIZE_MAX;
  std::size_t device_bytes = SIZE_MAX; ///< that all buffers together may take
  std::atomic<int> allocations_to_refuse = 0;
  bool refuses_windows = false; ///< buffers over the caller's memory
  /// If set, allocations, launches and transfers in any other are left alone.
  cl_context only_in = nullptr;

  std::atomic<int> compilations = 0, launches = 0, allocations = 0, reads = 0;
  std::atomic<std::size_t> bytes_written = 0, bytes_read = 0;
  std::vector<std::string> warnings;

  /// Of device buffers made while it lived, until the driver really frees them.
  struct Bytes {
    std::atomic<std::size_t> alive = 0, peak = 0;
  };
  std::shared_ptr<Bytes> bytes = std::make_shared<Bytes>();
};

} // namespace gemmsmith::test
