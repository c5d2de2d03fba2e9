#include "store/store.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "store/device_text.hpp"
#include "store/exchange.hpp"
#include "store/store_file.hpp"
#include "store/subject_text.hpp"

#include <sys/stat.h>

#include <atomic>
#include <cmath>

namespace gemmsmith::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using core::Index;
using sqlite::Connection;

constexpr std::chrono::milliseconds patience_of_tools = 60s, patience_of_library = 200ms;

/// The library looks at the store again and again, and would find the same fault each time.
void warn_once(const std::string& message) {
  static constinit std::atomic<std::size_t> latest = 0;
  const std::size_t hash = std::hash<std::string>{}(message);
  if (latest.exchange(hash) != hash) core::log_warning(message);
}

/// The rows that a run refers to.
struct Place {
  Index device = 0, subject = 0;
};

/// Adds those that are missing, if they could be read back.
Place place_of(Connection& db, const Run& run) {
  const std::string traits = device_text(run.device), line = subject_text(run.subject);
  Place place{.device = db.integer("SELECT id FROM devices WHERE traits = ?", traits),
              .subject = db.integer("SELECT id FROM subjects WHERE line = ?", line)};
  if (place.device == 0) {
    const core::DeviceTraits device = parse_device(traits);
    db.run("INSERT INTO devices VALUES (NULL, ?, ?, ?)", architecture_key(device),
           card_and_driver(device), traits);
    place.device = sqlite3_last_insert_rowid(db.handle());
  }
  if (place.subject == 0) {
    parse_subject(cells_of(run.subject));
    db.run("INSERT INTO subjects VALUES (NULL, ?)", line);
    place.subject = sqlite3_last_insert_rowid(db.handle());
  }
  return place;
}

void insert(Connection& db, const Place& place, const Measurement& measurement) {
  const Run& run = measurement.run;
  db.run("INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", place.device,
         place.subject, run.plan, run.fingerprint, run.time, Index{run.is_imported},
         measurement.outcome == Outcome::timed ? measurement.seconds : 0.0,
         std::string(name_of(measurement.outcome)));
}

/// Of the winners for the subject ?2 on the same card and driver as the device ?1.
constexpr std::string_view rivals = R"(
  FROM winners WHERE subject = ?2 AND device IN (
    SELECT id FROM devices WHERE card_and_driver = (
      SELECT card_and_driver FROM devices WHERE id = ?1)))";

void insert(Connection& db, const Place& place, const Winner& winner) {
  const Run& run = winner.run;
  db.run(fmt::format("DELETE {} AND is_imported = ?3", rivals), place.device, place.subject,
         Index{run.is_imported});
  db.run("INSERT INTO winners VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", place.device,
         place.subject, run.plan, run.fingerprint, run.time, Index{run.is_imported}, winner.seconds,
         winner.untuned_plan, winner.untuned_seconds, winner.search);
}

bool is_new(Connection& db, const Place& place, const Measurement& measurement) {
  const Run& run = measurement.run;
  sqlite::Rows alike =
      db.query("SELECT seconds FROM measurements WHERE device = ? AND subject = ? AND time = ? "
               "AND fingerprint = ? AND plan = ? AND outcome = ?",
               place.device, place.subject, run.time, run.fingerprint, run.plan,
               std::string(name_of(measurement.outcome)));
  while (alike.next()) {
    if (measurement.outcome != Outcome::timed ||
        as_exported(alike.real(0)) == as_exported(measurement.seconds)) {
      return false;
    }
  }
  return true;
}

bool is_new(Connection& db, const Place& place, const Winner& winner) {
  return db.integer(fmt::format("SELECT count(*) {} AND time >= ?3", rivals), place.device,
                    place.subject, winner.run.time) == 0;
}

template <class Record>
Index insert_new(Connection& db, const std::vector<Record>& records) {
  Index count = 0;
  for (const Record& record : records) {
    const Place place = place_of(db, record.run);
    if (!is_new(db, place, record)) continue;
    insert(db, place, record);
    ++count;
  }
  return count;
}

enum Column : std::uint8_t { traits, line, plan, fingerprint, time, is_imported, seconds, rest };

double seconds_in(const sqlite::Rows& row, int column) {
  const double value = row.real(column);
  if (!std::isfinite(value) || value < 0) core::refuse("a call's time is {}", value);
  return value;
}

/// SQLite has no checksums, so a row may be garbled in a file that is otherwise sound.
template <class Read>
auto select(Connection& db, std::string_view table, std::string_view own_columns,
            const Filter& filter, const Read& read) {
  const std::string architecture = filter.architecture.value_or("");
  const std::string subject = filter.subject ? subject_text(*filter.subject) : "";
  // CROSS JOIN fixes the order of the loops as that of the index.
  sqlite::Rows rows =
      db.query(fmt::format("SELECT traits, line, plan, fingerprint, time, is_imported, seconds, {} "
                           "FROM devices CROSS JOIN {} AS record ON device = devices.id "
                           "JOIN subjects ON subject = subjects.id "
                           "WHERE {} = ?1 AND {} ORDER BY time, record.id",
                           own_columns, table, filter.architecture ? "architecture" : "''",
                           filter.subject ? "subject = (SELECT id FROM subjects WHERE line = ?2)"
                                          : "'' = ?2"),
               architecture, subject);

  std::map<std::string, core::DeviceTraits> devices;
  std::map<std::string, core::Subject> subjects;
  const auto run_in_row = [&] {
    const std::string device = rows.text(traits), cells = rows.text(line);
    if (!devices.contains(device)) devices.emplace(device, parse_device(device));
    if (!subjects.contains(cells)) subjects.emplace(cells, read_subject(cells));
    return Run{.device = devices.at(device),
               .subject = subjects.at(cells),
               .plan = rows.text(plan),
               .fingerprint = rows.text(fingerprint),
               .time = rows.integer(time),
               .is_imported = rows.integer(is_imported) != 0};
  };

  std::vector<decltype(read(Run{}, rows))> records;
  std::string fault;
  while (rows.next()) {
    try {
      records.push_back(read(run_in_row(), rows));
    } catch (const Error& error) {
      if (fault.empty()) fault = error.what();
    }
  }
  if (!fault.empty()) {
    warn_once(fmt::format("passing over records in {} that cannot be read: {}",
                          sqlite3_db_filename(db.handle(), "main"), fault));
  }
  return records;
}

std::vector<Measurement> select_measurements(Connection& db, const Filter& filter) {
  return select(db, "measurements", "outcome", filter, [](Run run, const sqlite::Rows& row) {
    return Measurement{.run = std::move(run),
                       .outcome = outcome_named(row.text(rest)),
                       .seconds = seconds_in(row, seconds)};
  });
}

std::vector<Winner> select_winners(Connection& db, const Filter& filter) {
  return select(db, "winners", "untuned_plan, untuned_seconds, search", filter,
                [](Run run, const sqlite::Rows& row) {
                  return Winner{.run = std::move(run),
                                .seconds = seconds_in(row, seconds),
                                .untuned_plan = row.text(rest),
                                .untuned_seconds = seconds_in(row, rest + 1),
                                .search = row.text(rest + 2)};
                });
}

fs::path path_in_made_folder(const fs::path& folder) {
  if (folder.empty()) {
    core::refuse("the store has no folder: neither GEMMSMITH_DATA_DIR nor HOME is set");
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    core::fail(Status::system_error, "cannot make {}: {}", folder.string(), error.message());
  return store_path(folder);
}

} // namespace

class Store::Impl {
 public:
  explicit Impl(const fs::path& folder)
      : file_(path_in_made_folder(folder), StoreFile::IfAbsent::make, patience_of_tools) {
    use([](Connection&) {});
  }

  void use(const StoreFile::Action& action) {
    if (file_.use(action)) return;
    core::fail(Status::system_error, "another process has kept the store {} locked for too long",
               file_.path().string());
  }

  void write(const StoreFile::Action& action) {
    use([&action](Connection& db) { db.transact([&] { action(db); }); });
  }

  /// The log changes just before a commit can be read, so a reader may take the new change_mark
  /// with the old winners. This gives it another.
  void announce() const {
    std::error_code ignored;
    fs::last_write_time(file_.path(), fs::file_time_type::clock::now(), ignored);
  }

 private:
  StoreFile file_;
};

fs::path data_folder() {
  if (const auto own = core::environment("GEMMSMITH_DATA_DIR")) return *own;
  if (const auto xdg = core::environment("XDG_DATA_HOME"); xdg && xdg->starts_with('/')) {
    return fs::path(*xdg) / "gemmsmith";
  }
  const auto home = core::environment("HOME");
  return home ? fs::path(*home) / ".local" / "share" / "gemmsmith" : fs::path();
}

fs::path store_path(const fs::path& folder) { return folder / "measurements.sqlite"; }

Store::Store(const fs::path& folder) : impl_(std::make_unique<Impl>(folder)) {}

Store::~Store() = default;

void Store::add(const Measurement& measurement) {
  impl_->write([&](Connection& db) { insert(db, place_of(db, measurement.run), measurement); });
}

void Store::add(const Winner& winner) {
  impl_->write([&](Connection& db) { insert(db, place_of(db, winner.run), winner); });
  impl_->announce();
}

Index Store::add(const Records& records) {
  Index count = 0;
  impl_->write([&](Connection& db) {
    count = insert_new(db, records.measurements);
    count += insert_new(db, records.winners);
  });
  if (count > 0) impl_->announce();
  return count;
}

std::vector<Measurement> Store::measurements(const Filter& filter) {
  std::vector<Measurement> found;
  impl_->use([&](Connection& db) { found = select_measurements(db, filter); });
  return found;
}

std::vector<Winner> Store::winners(const Filter& filter) {
  std::vector<Winner> found;
  impl_->use([&](Connection& db) { found = select_winners(db, filter); });
  return found;
}

std::optional<std::vector<Winner>> peek_winners(const fs::path& folder,
                                                const std::string& architecture) {
  std::vector<Winner> found;
  if (folder.empty()) return found;
  try {
    StoreFile file(store_path(folder), StoreFile::IfAbsent::skip, patience_of_library);
    if (file.use(
            [&](Connection& db) { found = select_winners(db, {.architecture = architecture}); })) {
      return found;
    }
    warn_once(fmt::format("the store {} is busy", file.path().string()));
  } catch (const std::exception& error) {
    warn_once(error.what());
  }
  return std::nullopt;
}

std::uint64_t change_mark(const fs::path& folder) {
  if (folder.empty()) return 0;
  std::uint64_t mark = 0;
  const auto mix = [&mark](auto part) {
    mark = (mark + static_cast<std::uint64_t>(part)) * 0x9e3779b97f4a7c15U;
  };
  for (const char* const suffix : {"", "-wal"}) {
    // Readers make and remove an empty log, which is no change.
    const std::string path = store_path(folder).native() + suffix;
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_size == 0) continue;
    mix(status.st_ino);
    mix(status.st_size);
    mix(status.st_mtim.tv_sec);
    mix(status.st_mtim.tv_nsec);
  }
  return mark;
}

} // namespace gemmsmith::store
