#include "cli/db.hpp"

#include "cli/output.hpp"
#include "core/atomic_file.hpp"
#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "io/table.hpp"
#include "runtime/devices.hpp"
#include "store/exchange.hpp"
#include "store/store.hpp"

#include <fmt/ranges.h>

#include <map>

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;
using core::DeviceTraits;
using core::Index;
using store::Records;
using store::Run;
using store::Winner;

/// Looking makes no store.
Records stored(bool winners_only) {
  const fs::path folder = store::data_folder();
  std::error_code unknown;
  if (folder.empty() || (!fs::exists(store::store_path(folder), unknown) && !unknown)) return {};
  store::Store file(folder);
  Records records;
  if (!winners_only) records.measurements = file.measurements();
  records.winners = file.winners();
  return records;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string contents(const Records& records) {
  return fmt::format("{} and {}", counted(records.winners.size(), "winner"),
                     counted(records.measurements.size(), "measurement"));
}

/// What a winner is worth on this machine, the most first.
enum class Worth : std::uint8_t { current, hint, unused };

constexpr std::array worth_names{"current", "hint", "unused"};

struct Standing {
  Worth worth = Worth::unused;
  std::string_view reason{};
};

Standing standing_on(const DeviceTraits& device, const Run& run) {
  const auto hint = [](std::string_view why) {
    return Standing{.worth = Worth::hint, .reason = why};
  };
  const auto plan = store::read_plan(run.plan, run.subject, device);
  if (!plan) return {.reason = "the plan cannot run here"};
  if (run.is_imported) return hint("imported");
  if (run.device.name != device.name || run.device.compute_units != device.compute_units) {
    return hint("another card");
  }
  if (!store::is_own(run, device)) return hint("another driver");
  if (store::fingerprint(*plan, run.subject, device) != run.fingerprint)
    return hint("changed kernels");
  return {.worth = Worth::current};
}

/// On whichever device it suits best.
Standing standing_of(const Run& run) {
  std::optional<Standing> best;
  for (const runtime::Device& device : runtime::all_devices()) {
    if (store::architecture_key(device.traits) != store::architecture_key(run.device)) continue;
    const Standing standing = standing_on(device.traits, run);
    if (!best || standing.worth < best->worth) best = standing;
  }
  return best.value_or(Standing{.reason = "no such device here"});
}

struct WinnerEntry {
  std::string subject, plan;
  double gflops = 0, gain = 0;
  Standing standing;
};

WinnerEntry entry_of(const Winner& winner) {
  const Run& run = winner.run;
  const auto plan = store::read_plan(run.plan, run.subject, run.device);
  return {.subject = core::to_string(run.subject),
          .plan = plan ? plan::summary(*plan) : "(of another version)",
          .gflops = gflops(core::problem_of(run.subject), winner.seconds),
          .gain = winner.untuned_seconds / winner.seconds,
          .standing = standing_of(run)};
}

/// The records of one card under one driver.
struct DeviceEntry {
  const DeviceTraits* device = nullptr;
  std::vector<WinnerEntry> winners{};
  std::map<store::Outcome, Index> outcomes{};
};

std::map<std::string, DeviceEntry> by_device(const Records& records) {
  std::map<std::string, DeviceEntry> entries;
  const auto entry_for = [&entries](const Run& run) -> DeviceEntry& {
    DeviceEntry& entry = entries[store::card_and_driver(run.device)];
    entry.device = &run.device;
    return entry;
  };
  for (const auto& measurement : records.measurements) {
    ++entry_for(measurement.run).outcomes[measurement.outcome];
  }
  for (const Winner& winner : records.winners) {
    entry_for(winner.run).winners.push_back(entry_of(winner));
  }
  return entries;
}

Json json_of(const DeviceEntry& entry) {
  Json winners = Json::array(), outcomes;
  for (const auto& [subject, plan, gflops, gain, standing] : entry.winners) {
    winners.push_back({{"subject", subject},
                       {"plan", plan},
                       {"gflops", gflops},
                       {"gain", gain},
                       {"standing", worth_names.at(static_cast<std::size_t>(standing.worth))},
                       {"reason", standing.reason.empty() ? Json() : Json(standing.reason)}});
  }
  for (const store::Outcome outcome : store::all_outcomes)
    outcomes[std::string(name_of(outcome))] = 0;
  for (const auto& [outcome, count] : entry.outcomes)
    outcomes[std::string(name_of(outcome))] = count;
  return {{"device", to_json(*entry.device)},
          {"architecture", store::architecture_key(*entry.device)},
          {"measurements", outcomes},
          {"winners", winners}};
}

void print_entry(const DeviceEntry& entry) {
  const DeviceTraits& device = *entry.device;
  std::vector<std::string> counts;
  counts.reserve(entry.outcomes.size());
  for (const auto& [outcome, count] : entry.outcomes) {
    counts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  }
  if (counts.empty()) counts.emplace_back("none");
  fmt::print("\n{} ({}, {} units), driver {}\n  measurements: {}\n", device.name,
             store::architecture_key(device), device.compute_units, device.driver,
             fmt::join(counts, ", "));
  if (entry.winners.empty()) return;

  std::vector<std::array<std::string, 5>> rows{{"product", "GFLOPS", "gain", "standing", "plan"}};
  for (const auto& [subject, plan, gflops, gain, standing] : entry.winners) {
    std::string worth = worth_names.at(static_cast<std::size_t>(standing.worth));
    if (!standing.reason.empty()) worth += fmt::format(": {}", standing.reason);
    rows.push_back(
        {subject, fmt::format("{:.1f}", gflops), fmt::format("{:.2f}x", gain), worth, plan});
  }
  std::array<std::size_t, 5> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    fmt::print("  {:{}}  {:>{}}  {:>{}}  {:{}}  {}\n", row[0], widths[0], row[1], widths[1], row[2],
               widths[2], row[3], widths[3], row[4]);
  }
}

/// The export lands by rename, which would replace whatever has its name.
void check_destination(const std::string& path) {
  std::error_code absent;
  if (fs::equivalent(path, store::store_path(store::data_folder()), absent)) {
    core::refuse("{} is the store itself; export to another file", path);
  }
  if (fs::exists(path, absent) && !fs::is_regular_file(path, absent)) {
    core::refuse("{} is not a regular file; without a name, the export goes to standard output",
                 path);
  }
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
  const io::InputFile file(path);
  const std::string_view bytes = file.bytes();
  // PowerShell redirects output as UTF-16.
  const bool is_utf16 = io::is_utf16(bytes) && bytes.size() <= store::largest_export_bytes;
  Records records =
      is_utf16 ? store::parse_export(io::from_utf16(bytes)) : store::parse_export(bytes);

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

int list_store(const CommonOptions& common) {
  const fs::path folder = store::data_folder();
  const std::string path = folder.empty() ? "" : store::store_path(folder).string();
  const Records records = stored(/*winners_only=*/false);
  const auto entries = by_device(records);
  if (common.json) {
    Json devices = Json::array();
    for (const auto& [name, entry] : entries) devices.push_back(json_of(entry));
    print_json({{"path", path}, {"devices", devices}});
  } else if (path.empty()) {
    fmt::print("Nothing is stored: neither GEMMSMITH_DATA_DIR nor HOME is set.\n");
  } else {
    fmt::print("{}: {}\n", path,
               entries.empty() ? "nothing yet; gemmsmith tune fills it" : contents(records));
    for (const auto& [name, entry] : entries) print_entry(entry);
  }
  return exit_done;
}

int export_store(const CommonOptions& common, const DbOptions& options) {
  const Records records = stored(options.winners_only);
  const std::string text = store::exported(records);
  if (options.output.empty() || options.output == "-") {
    std::fputs(text.c_str(), stdout);
    return exit_done;
  }
  check_destination(options.output);
  core::AtomicFile file(options.output);
  file.write(text);
  file.commit();
  if (common.json) {
    print_json({{"file", options.output},
                {"winners", records.winners.size()},
                {"measurements", records.measurements.size()},
                {"bytes", text.size()}});
  } else {
    fmt::print("Wrote {} to {}.\n", contents(records), options.output);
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
                     {"winners", records.winners.size()},
                     {"measurements", records.measurements.size()},
                     {"added", added},
                     {"left_out", left_out}});
    if (!common.json) fmt::print("{}: {}, of which {} new\n", path, contents(records), added);
    if (left_out == 0) continue;
    tell(fmt::format(
        "{}: left out {} whose plan this version cannot run on the device that it names", path,
        counted(left_out, "record")));
  }
  if (common.json) print_json({{"files", files}});
  return exit_done;
}

} // namespace gemmsmith::cli
