#include "cli/db.hpp"
#include "cli/output.hpp"
#include "runtime/devices.hpp"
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
  core::Subject subject;
  std::string plan;
  double gflops = 0, gain = 0;
  Standing standing;
};

WinnerEntry entry_of(const Winner& winner) {
  const Run& run = winner.run;
  const auto plan = store::read_plan(run.plan, run.subject, run.device);
  return {.subject = run.subject,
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
    winners.emplace_back(to_json(subject))
        .update({{"product", core::to_string(subject)},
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
  return {{"device", entry.device->name},
          {"device_info", to_json(*entry.device)},
          {"architecture_key", store::architecture_key(*entry.device)},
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
    rows.push_back({core::to_string(subject), fmt::format("{:.1f}", gflops),
                    fmt::format("{:.2f}x", gain), worth, plan});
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

} // namespace

int list_store(const CommonOptions& common) {
  const fs::path folder = store::data_folder();
  const std::string path = folder.empty() ? "" : store::store_path(folder).string();
  const Records records = stored_records(/*winners_only=*/false);
  const auto entries = by_device(records);
  if (common.json) {
    Json devices = Json::array();
    for (const auto& [name, entry] : entries) devices.push_back(json_of(entry));
    print_json({{"path", path}, {"devices", devices}});
  } else if (path.empty()) {
    fmt::print("Nothing is stored: neither GEMMSMITH_DATA_DIR nor HOME is set.\n");
  } else {
    fmt::print("{}: {}\n", path,
               entries.empty() ? "nothing yet; gemmsmith tune fills it" : describe(records));
    for (const auto& [name, entry] : entries) print_entry(entry);
  }
  return exit_done;
}

} // namespace gemmsmith::cli
