#include "cli/db.hpp"
#include "cli/output.hpp"
#include "core/atomic_file.hpp"
#include "io/json_file.hpp"
#include "io/matrix_file.hpp"
#include "store/exchange.hpp"
#include "store/store.hpp"

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;
using core::Index;
using store::Records;
using store::Run;
using store::Winner;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

struct Import {
  std::string path;
  Records records;
  std::size_t left_out = 0;
};

/// A config that could run nowhere is refused. Limits and rules change between versions, so a plan
/// that breaks only those is no reason to lose the others.
bool can_run(const std::string& plan, const Run& run) {
  if (store::read_plan(plan, run.subject, run.device)) return true;
  io::about_file(core::to_string(run.subject),
                 [&] { store::check_configs(plan, run.subject, run.device); });
  return false;
}

Import read_import(const std::string& path) {
  Records records = read_export(path);
  std::size_t left_out = std::erase_if(records.measurements, [](const auto& measurement) {
    return !can_run(measurement.run.plan, measurement.run);
  });
  left_out += std::erase_if(records.winners, [](const Winner& winner) {
    // The untuned plan is only a record of what the winner beat, and is never run.
    store::check_configs(winner.untuned_plan, winner.run.subject, winner.run.device);
    return !can_run(winner.run.plan, winner.run);
  });
  return {.path = path, .records = std::move(records), .left_out = left_out};
}

} // namespace

Records stored_records(bool winners_only) {
  const fs::path folder = store::data_folder();
  std::error_code unknown;
  if (folder.empty() || (!fs::exists(store::store_path(folder), unknown) && !unknown)) return {};
  store::Store file(folder);
  Records records;
  if (!winners_only) records.measurements = file.measurements();
  records.winners = file.winners();
  return records;
}

std::string describe(const Records& records) {
  return fmt::format("{} and {}", counted(records.winners.size(), "winner"),
                     counted(records.measurements.size(), "measurement"));
}

void check_destination(const std::string& path) {
  std::error_code absent;
  if (fs::equivalent(path, store::store_path(store::data_folder()), absent)) {
    core::refuse("{} is the store itself; write to another file", path);
  }
  if (fs::exists(path, absent) && !fs::is_regular_file(path, absent)) {
    core::refuse("{} is not a regular file, and would be replaced by one", path);
  }
}

Records read_export(const std::string& path) {
  return io::parse_file(path, store::largest_export_bytes, store::parse_export);
}

int export_store(const CommonOptions& common, const DbOptions& options) {
  const Records records = stored_records(options.winners_only);
  const std::string text = store::exported(records);
  if (options.output.empty() || options.output == "-") {
    std::fputs(text.c_str(), stdout);
    return exit_done;
  }
  check_destination(options.output);
  core::write_file(options.output, text);
  if (common.json) {
    print_json({{"output", options.output},
                {"winner_count", records.winners.size()},
                {"measurement_count", records.measurements.size()},
                {"bytes", text.size()}});
  } else {
    fmt::print("Wrote {} to {}.\n", describe(records), options.output);
  }
  return exit_done;
}

int import_to_store(const CommonOptions& common, const DbOptions& options) {
  // Every file is checked before the store is touched.
  std::vector<Import> imports;
  imports.reserve(options.inputs.size());
  for (const std::string& path : options.inputs) {
    imports.push_back(io::about_file(path, [&] { return read_import(path); }));
  }

  store::Store destination(store::data_folder());
  Json files = Json::array();
  for (const auto& [path, records, left_out] : imports) {
    const Index added = destination.add(records);
    files.push_back({{"file", path},
                     {"winner_count", records.winners.size()},
                     {"measurement_count", records.measurements.size()},
                     {"added", added},
                     {"left_out", left_out}});
    if (!common.json) fmt::print("{}: {}, of which {} new\n", path, describe(records), added);
    if (left_out == 0) continue;
    tell(fmt::format(
        "{}: left out {} whose plan this version cannot run on the device that it names", path,
        counted(left_out, "record")));
  }
  if (common.json) print_json({{"files", files}});
  return exit_done;
}

} // namespace gemmsmith::cli
