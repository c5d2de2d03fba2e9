#include "store/store_file.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "store/locked_file.hpp"

#include <algorithm>
#include <array>

namespace gemmsmith::store {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t application_id = 0x47454d4d; // "GEMM"

/// Each takes a store from the version that is its index to the next. None changes once released.
constexpr std::array migrations{R"(
  CREATE TABLE devices (
    id INTEGER PRIMARY KEY,
    architecture TEXT NOT NULL,
    card_and_driver TEXT NOT NULL,
    traits TEXT NOT NULL UNIQUE);
  CREATE INDEX devices_by_architecture ON devices (architecture);

  CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    line TEXT NOT NULL UNIQUE);

  CREATE TABLE measurements (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices,
    subject INTEGER NOT NULL REFERENCES subjects,
    plan TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    time INTEGER NOT NULL,
    is_imported INTEGER NOT NULL,
    seconds REAL NOT NULL,
    outcome TEXT NOT NULL);
  CREATE INDEX measurements_by_device ON measurements (device, subject, time, fingerprint);

  CREATE TABLE winners (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices,
    subject INTEGER NOT NULL REFERENCES subjects,
    plan TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    time INTEGER NOT NULL,
    is_imported INTEGER NOT NULL,
    seconds REAL NOT NULL,
    untuned_plan TEXT NOT NULL,
    untuned_seconds REAL NOT NULL,
    search TEXT NOT NULL);
  CREATE INDEX winners_by_device ON winners (device, subject);
)"};

constexpr auto schema_version = static_cast<std::int64_t>(migrations.size());

constexpr std::uintmax_t least_page_bytes = 512;

fs::path with_suffix(fs::path path, std::string_view suffix) { return path += suffix; }

bool is_there(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

std::uintmax_t bytes_in(const fs::path& path) {
  std::error_code absent;
  const std::uintmax_t bytes = fs::file_size(path, absent);
  return absent ? 0 : bytes;
}

bool can_write(const fs::path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

[[noreturn]] void found_damage(const char* what) { throw sqlite::Failure(SQLITE_CORRUPT, what); }

/// Statements are fixed text, so one that does not compile has met the wrong tables.
bool is_damage(const sqlite::Failure& failure) {
  const int code = failure.code();
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
}

/// SQLite would take a file of a byte or none for a new one and delete its log, and would read a
/// last page that is cut short as zeros.
void check_size(const fs::path& path) {
  const std::uintmax_t bytes = bytes_in(path);
  const bool has_log = bytes_in(with_suffix(path, "-wal")) > 0;
  if (has_log ? bytes < least_page_bytes : bytes % least_page_bytes != 0) {
    found_damage("it is cut short, or no database");
  }
}

/// A reader of a write-ahead log needs an index of it, in a file that it may have to make. Where it
/// cannot, no writer has the store open, and it reads without locks. See
/// sqlite.org/wal.html#readonly.
std::string read_only_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const char c : path.native()) {
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:x}", int{c}) : std::string(1, c);
  }
  if (!is_there(with_suffix(path, "-wal"))) return uri + "?immutable=1";
  return is_there(with_suffix(path, "-shm")) ? uri : uri + "?vfs=unix-none";
}

bool has_moved(const sqlite::Connection& connection) {
  int moved = 0;
  sqlite3_file_control(connection.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

/// 0 for a database with nothing in it.
std::int64_t version_of(sqlite::Connection& connection) {
  const std::int64_t owner = connection.integer("PRAGMA application_id");
  const std::int64_t version = connection.integer("PRAGMA user_version");
  if (owner == application_id && version > 0) return version;
  if (owner != 0 || version != 0 || connection.integer("SELECT count(*) FROM sqlite_master") > 0) {
    found_damage("it is some other program's database");
  }
  return 0;
}

} // namespace

StoreFile::StoreFile(const fs::path& path, IfAbsent if_absent, std::chrono::milliseconds patience)
    : if_absent_(if_absent), patience_(patience) {
  std::error_code unresolved;
  path_ = fs::weakly_canonical(fs::absolute(path, unresolved), unresolved);
  if (unresolved) path_ = path;
}

StoreFile::~StoreFile() {
  if (!connection_) return;
  const LockedFile folder(path_.parent_path(), O_RDONLY);
  if (!folder.try_lock(LOCK_SH) || has_moved(*connection_)) abandon();
  connection_.reset();
}

bool StoreFile::use(const Action& action) {
  const Patience patience(patience_);
  do {
    // Whoever holds the folder alone looks again, since another may have seen to it meanwhile.
    if (try_use(action, /*is_alone=*/false) || try_use(action, /*is_alone=*/true)) return true;
  } while (patience.pause());
  return false;
}

bool StoreFile::try_use(const Action& action, bool is_alone) {
  const LockedFile folder(path_.parent_path(), O_RDONLY);
  if (!folder.try_lock(is_alone ? LOCK_EX : LOCK_SH)) return false;
  for (bool is_first = true;; is_first = false) {
    try {
      const bool has_acted = act_if_ready(action, is_alone);
      if (!is_writable_) abandon(); // without locks, what it has read may go stale
      return has_acted;
    } catch (const sqlite::Failure& failure) {
      abandon();
      if (failure.code() == SQLITE_BUSY || failure.code() == SQLITE_PROTOCOL) return false;
      if (!is_damage(failure) || !is_writable_ || !is_first) {
        core::fail(Status::system_error, "cannot use the store {}: {}", path_.string(),
                   failure.what());
      }
      if (!is_alone) return false;
      set_aside(failure.what());
    }
  }
}

bool StoreFile::act_if_ready(const Action& action, bool is_alone) {
  if (connection_ && has_moved(*connection_)) abandon();
  if (!connection_ && ::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) {
    if (if_absent_ == IfAbsent::skip) return true;
    if (!is_alone) return false;
    // What is left of a store that someone has deleted may still be in use.
    for (const char* const suffix : {"-wal", "-shm"}) ::unlink(with_suffix(path_, suffix).c_str());
    if (LockedFile(path_, O_WRONLY | O_CREAT).descriptor() < 0) {
      throw sqlite::Failure(SQLITE_CANTOPEN, std::generic_category().message(errno).c_str());
    }
  }
  if (!connection_) open();

  const std::int64_t version = version_of(*connection_);
  if (version > schema_version) {
    abandon();
    core::fail(Status::system_error,
               "the store {} has version {}, from a later gemmsmith than this, which reads version "
               "{}; GEMMSMITH_DATA_DIR can name another folder",
               path_.string(), version, schema_version);
  }
  if (version == 0 && if_absent_ == IfAbsent::skip) return true;
  if (version < schema_version) {
    if (!is_alone) return false;
    upgrade();
  }
  action(*connection_);
  return true;
}

void StoreFile::open() {
  std::error_code error;
  if (!fs::is_regular_file(path_, error)) {
    throw sqlite::Failure(SQLITE_CANTOPEN, error ? error.message().c_str() : "it is not a file");
  }
  is_writable_ = can_write(path_) && can_write(path_.parent_path());
  check_size(path_);
  const std::string name = is_writable_ ? path_.string() : read_only_uri(path_);
  connection_ = std::make_unique<sqlite::Connection>(
      name, is_writable_ ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
  sqlite3_busy_timeout(connection_->handle(), static_cast<int>(patience_.count() / 2));
  // This keeps the index of the log in memory.
  if (name.ends_with("?vfs=unix-none")) connection_->run_script("PRAGMA locking_mode = EXCLUSIVE");
  // A commit then outlives the process without waiting for the disk, and a power cut can lose the
  // latest but not damage the file. A log that is cut back grows with each commit, for change_mark.
  connection_->run_script("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0");
}

void StoreFile::upgrade() {
  connection_->run_script("PRAGMA journal_mode = WAL");
  connection_->transact([&] {
    // A file system without locks on folders may have let another in first.
    for (std::int64_t version = version_of(*connection_); version < schema_version; ++version) {
      connection_->run_script(migrations.at(static_cast<std::size_t>(version)));
      connection_->run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                          application_id, version + 1));
    }
  });
}

void StoreFile::set_aside(const std::string& damage) {
  // The file goes last, so that a kill midway cannot leave its log to be deleted as a stray.
  constexpr std::array suffixes{"-wal", "-journal", ""};
  fs::path aside;
  const auto is_taken = [&aside](const char* suffix) {
    return is_there(with_suffix(aside, suffix));
  };
  for (int number = 1; aside.empty() || std::ranges::any_of(suffixes, is_taken); ++number) {
    aside = with_suffix(path_, fmt::format(".damaged-{}", number));
  }
  for (const char* const suffix : suffixes) {
    std::error_code error;
    fs::rename(with_suffix(path_, suffix), with_suffix(aside, suffix), error);
    if (error && error != std::errc::no_such_file_or_directory) {
      core::fail(Status::system_error, "the store {} is damaged ({}), and cannot be set aside: {}",
                 path_.string(), damage, error.message());
    }
  }
  ::unlink(with_suffix(path_, "-shm").c_str());
  core::log_warning(fmt::format("the store {} is damaged ({}), and has been set aside as {}",
                                path_.string(), damage, aside.filename().string()));
}

/// Closing as usual would copy the log into the file, and delete whatever then has the log's name.
void StoreFile::abandon() {
  if (!connection_) return;
  sqlite3_db_config(connection_->handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  connection_.reset();
}

} // namespace gemmsmith::store
