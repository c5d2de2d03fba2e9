#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "runtime/disk_cache.hpp"

#include <fmt/format.h>

namespace gemmsmith::cli {

int show_cache(const CommonOptions& common) {
  const auto cache = runtime::DiskCache::from_environment();
  const auto [entries, bytes] = cache.usage();
  if (common.json) {
    print_json({{"folder", cache.folder().string()},
                {"entries", entries},
                {"bytes", bytes},
                {"capacity_bytes", cache.capacity()}});
  } else if (cache.folder().empty()) {
    fmt::print("Nothing is cached: neither GEMMSMITH_CACHE_DIR nor HOME is set.\n");
  } else {
    fmt::print("{}: {} compiled programs, {} of at most {}\n", cache.folder().string(), entries,
               core::format_byte_size(bytes), core::format_byte_size(cache.capacity()));
  }
  return exit_done;
}

int clear_cache(const CommonOptions& common) {
  const auto cache = runtime::DiskCache::from_environment();
  const auto [entries, bytes] = cache.clear();
  if (common.json) {
    print_json({{"folder", cache.folder().string()},
                {"removed_entries", entries},
                {"removed_bytes", bytes}});
  } else {
    fmt::print("Removed {} compiled programs, {}.\n", entries, core::format_byte_size(bytes));
  }
  return exit_done;
}

} // namespace gemmsmith::cli
