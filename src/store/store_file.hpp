// The life of the store's file: how it is made, brought up to date, and set aside.
#pragma once

#include "store/sqlite.hpp"

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>

namespace gemmsmith::store {

/// SQLite's locks order the transactions within one file. They do not cover a change of the file
/// itself, so each use also holds a lock on the folder: shared, or exclusive for such a change.
class StoreFile {
 public:
  enum class IfAbsent : std::uint8_t { make, skip };

  using Action = std::function<void(sqlite::Connection&)>;

  /// Touches nothing yet.
  StoreFile(const std::filesystem::path& path, IfAbsent if_absent,
            std::chrono::milliseconds patience);
  StoreFile(const StoreFile&) = delete;
  StoreFile& operator=(const StoreFile&) = delete;
  ~StoreFile();

  /// Runs `action` on a store with the present schema. An action that meets damage or a lock is run
  /// again. False if others kept the store busy for too long; any other failure is an Error.
  [[nodiscard]] bool use(const Action& action);

  /// With symbolic links resolved, as SQLite does to name the write-ahead log.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  bool try_use(const Action& action, bool is_alone);
  bool act_if_ready(const Action& action, bool is_alone);
  void open();
  void upgrade();
  void set_aside(const std::string& damage);
  void abandon();

  std::filesystem::path path_;
  IfAbsent if_absent_;
  std::chrono::milliseconds patience_;
  std::unique_ptr<sqlite::Connection> connection_;
  bool is_writable_ = false;
};

} // namespace gemmsmith::store
