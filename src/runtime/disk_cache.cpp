#include "runtime/disk_cache.hpp"

#include "core/atomic_file.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "runtime/sha256.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <utility>
#include <vector>

namespace gemmsmith::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_suffix = ".program";

/// The checksum covers the key too, so an entry under another's name is refused.
std::string header_for(std::string_view key, std::string_view payload) {
  return fmt::format("gemmsmith program 1 {}\n", sha256(std::string(key).append(payload)));
}

struct File {
  fs::path path;
  core::Index bytes = 0;
  fs::file_time_type used;
};

/// Entries, and what killed writers left behind. Other processes may remove any of them meanwhile.
std::vector<File> list_files(const fs::path& folder) {
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const fs::path& path = it->path();
    const bool is_entry =
        path.extension() == entry_suffix && path.stem().native().size() == sha256_digits;
    if (!is_entry && !core::AtomicFile::is_unfinished(path)) continue;
    std::error_code gone;
    const auto bytes = static_cast<core::Index>(it->file_size(gone));
    if (!gone) files.push_back({.path = path, .bytes = bytes, .used = it->last_write_time(gone)});
  }
  return files;
}

} // namespace

DiskCache DiskCache::from_environment() {
  fs::path root;
  if (const auto own = core::environment("GEMMSMITH_CACHE_DIR")) {
    root = *own;
  } else if (const auto xdg = core::environment("XDG_CACHE_HOME"); xdg && xdg->starts_with('/')) {
    root = fs::path(*xdg) / "gemmsmith";
  } else if (const auto home = core::environment("HOME")) {
    root = fs::path(*home) / ".cache" / "gemmsmith";
  }
  return DiskCache(root.empty() ? root : root / "programs");
}

DiskCache::DiskCache(fs::path folder, core::Index capacity)
    : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error || std::cmp_greater(size, capacity_)) return std::nullopt;

  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
  std::string payload = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(header_for(key, payload))) {
    core::log_info(fmt::format("{} is damaged and will be rebuilt", path.string()));
    return std::nullopt;
  }
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return payload;
}

void DiskCache::store(std::string_view key, std::string_view payload) const {
  if (folder_.empty()) return;
  // Entries are code that will run, so the folder is the user's alone. If it cannot be made,
  // writing the entry says why.
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  ::mkdir(folder_.c_str(), 0700);
  try {
    core::AtomicFile file(path_of(key));
    file.write(header_for(key, payload));
    file.write(payload);
    file.commit();
  } catch (const Error& error) {
    core::log_info(fmt::format("a compiled program was not kept: {}", error.what()));
  }
  trim();
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const File& file : list_files(folder_)) {
    ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

DiskCache::Usage DiskCache::clear() const {
  const Usage before = usage();
  for (const File& file : list_files(folder_)) {
    std::error_code error;
    fs::remove(file.path, error);
    if (error) {
      core::fail(Status::system_error, "cannot remove {}: {}", file.path.string(), error.message());
    }
  }
  return before;
}

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / std::string(key).append(entry_suffix);
}

void DiskCache::trim() const {
  std::vector<File> files = list_files(folder_);
  std::ranges::sort(files, std::greater{}, &File::used);
  core::Index bytes = 0;
  for (const File& file : files) {
    bytes += file.bytes;
    std::error_code ignored;
    if (bytes > capacity_) fs::remove(file.path, ignored);
  }
}

} // namespace gemmsmith::runtime
