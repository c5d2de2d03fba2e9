#pragma once

#include "core/lru_cache.hpp"
#include "core/text.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/queue.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <string>

namespace gemmsmith::runtime {

/// The compiler has refused a program, and would do so again.
struct CompileError : Error {
  using Error::Error;
};

struct ProgramSource {
  std::string text, options;
  /// For a driver whose binaries are text: changes to make to that, before it is built again.
  std::vector<core::Edit> edits{};
};

/// The SHA-256 of everything that decides what a driver makes of `source`.
std::string program_key(const ProgramSource& source, const core::DeviceTraits& device);

/// Built programs of one context: from memory, else from disk, else compiled. Thread-safe.
class ProgramCache {
 public:
  /// Launches each of a program's kernels on the given queue, with nothing to do.
  using Rehearsal = std::function<void(const cl::Program&, const Queue&)>;

  ProgramCache(Queue queue, DiskCache disk);

  /// Where the driver finishes compiling at the first launch, `rehearse` provides that launch
  /// before the binary is saved, so that the next process finds all of the work done.
  cl::Program get(const ProgramSource& portable, const Rehearsal& rehearse);

  /// What has gone so far into compiling and loading, and waiting for others to.
  [[nodiscard]] double seconds_building() const { return seconds_building_; }

 private:
  static constexpr std::size_t programs_in_memory = 256;

  [[nodiscard]] cl::Program load(const std::string& key, const std::string& options) const;
  [[nodiscard]] cl::Program compile(const ProgramSource& source, const Rehearsal& rehearse) const;

  Queue queue_;
  DiskCache disk_;
  core::LruCache<std::string, const cl::Program> memory_{programs_in_memory};
  std::atomic<double> seconds_building_ = 0;
};

} // namespace gemmsmith::runtime
