#include "cli/bench_output.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <cstdio>

namespace gemmsmith::cli {
namespace {

using bench::Measurement;

constexpr const char* row_format = "{:<24} {:<25} {:>9} {:>7} {:>6} {:>8} {:>7}  {}\n";

/// Billions of `amount` in a second. A wrong result has no speed.
std::optional<double> rate(double amount, const Measurement& measurement) {
  if (!measurement.verdict.correct) return std::nullopt;
  return amount / measurement.timing.seconds / 1e9;
}

std::optional<double> gflops(const tune::Case& spec, const Measurement& measurement) {
  return rate(core::flops_of(tune::problem_of(spec)), measurement);
}

std::optional<double> gbytes_per_second(const tune::Case& spec, const Measurement& measurement) {
  return rate(tune::least_traffic(spec, measurement.variant), measurement);
}

/// How many times as fast `ours` is.
std::optional<double> ratio(const Measurement& ours, const Measurement& other) {
  if (!ours.verdict.correct || !other.verdict.correct) return std::nullopt;
  return other.timing.seconds / ours.timing.seconds;
}

Json devices_of(const Measurement& measurement) {
  Json devices;
  if (!measurement.report) return devices;
  for (const bench::DeviceUse& device : measurement.report->devices) {
    devices.push_back(
        {{"name", device.name}, {"share", device.share}, {"peak_bytes", device.peak_bytes}});
  }
  return devices;
}

/// Whether its speed counts the classical product's operations, of which it did fewer.
bool is_effective(const Measurement& measurement) {
  return measurement.report && core::saves_work(measurement.report->algorithm);
}

Json to_row(const tune::Case& spec, const Measurement& measurement) {
  const auto& report = measurement.report;
  Json row = to_json(tune::subject_of(spec, measurement.variant));
  row.erase("shortcut");
  row.update({{"group", spec.group.empty() ? Json() : Json(spec.group)},
              {"density", spec.fill.density},
              {"rank", spec.fill.rank > 0 ? Json(spec.fill.rank) : Json()},
              {"noise", spec.fill.noise},
              {"accuracy", to_json(measurement.accuracy)},
              {"precision", report ? Json(core::name_of(report->precision)) : Json()},
              {"algorithm", core::name_of(report ? report->algorithm : Algorithm::classical)},
              {"library", measurement.library},
              {"from_host", measurement.is_from_host},
              {"plan", measurement.plan},
              {"devices", devices_of(measurement)},
              {"gflops", to_json(gflops(spec, measurement))},
              {"is_effective", is_effective(measurement)},
              {"predicted_gflops", to_json(measurement.predicted_gflops)},
              {"gbytes_per_second", to_json(gbytes_per_second(spec, measurement))},
              {"seconds", measurement.timing.seconds},
              {"cv", measurement.timing.cv},
              {"error", measurement.verdict.error},
              {"error_estimate", to_json(report ? report->error_estimate : std::nullopt)},
              {"weights_error", to_json(report ? report->weights_error : std::nullopt)},
              {"correct", measurement.verdict.correct}});
  return row;
}

std::string plan_and_remarks(const Measurement& measurement) {
  std::string text = (is_effective(measurement) ? "effective GFLOPS, by " : "") + measurement.plan;
  const auto& report = measurement.report;
  if (report && measurement.accuracy.tolerance()) {
    text += ", " + describe(report->precision, report->error_estimate);
  }
  if (report && report->weights_error) {
    text += fmt::format(", weights off by {:.1e}", *report->weights_error);
  }
  if (report && !report->devices.empty()) {
    // The plan already gives the shares.
    const auto fullest = std::ranges::max(report->devices, {}, &bench::DeviceUse::peak_bytes);
    text += ", peak " + core::format_byte_size(fullest.peak_bytes);
  }
  return text;
}

} // namespace

void print_heading(std::FILE* to, const core::Types& types, const core::DeviceTraits& device,
                   const bench::DeviceLimits& limits) {
  fmt::print(to,
             "{} on {}\nIt peaks at {:.0f} GFLOPS without matrix units, and copies {:.1f} GB/s, "
             "reads plus writes. An empty launch takes {:.1f} us\n",
             core::to_string(types), device.name, limits.peak_flops / 1e9,
             limits.copy_bytes_per_second / 1e9, limits.empty_launch_seconds * 1e6);
  fmt::print(to, row_format, "shape", "library", "GFLOPS", "GB/s", "cv", "error", "ours", "plan");
  std::fflush(to);
}

void print_rows(std::FILE* to, const Heat& heat) {
  const Measurement& ours = heat.measurements.front();
  for (const Measurement& measurement : heat.measurements) {
    if (measurement.failure) continue;
    const auto speed = gflops(heat.spec, measurement);
    const auto traffic = gbytes_per_second(heat.spec, measurement);
    const auto times = ratio(ours, measurement);
    fmt::print(to, row_format, tune::to_string(heat.spec), measurement.library,
               speed ? fmt::format("{:.1f}", *speed) : "WRONG",
               traffic ? fmt::format("{:.1f}", *traffic) : "",
               fmt::format("{:.1f}%", 100 * measurement.timing.cv),
               fmt::format("{:.1e}", measurement.verdict.error),
               times && &measurement != &ours ? fmt::format("{:.2f}x", *times) : "",
               plan_and_remarks(measurement));
  }
  std::fflush(to);
}

void tell_faults(const Heat& heat) {
  for (const Measurement& measurement : heat.measurements) {
    if (measurement.verdict.correct) continue;
    const Error fault =
        measurement.failure.value_or(Error(Status::device_error, "the result is wrong"));
    tell_failure(fault.status(), fmt::format("{} at {}: {}", measurement.library,
                                             tune::to_string(heat.spec), fault.what()));
  }
}

Json to_rows(std::span<const Heat> heats, const core::DeviceTraits& device,
             const bench::DeviceLimits& limits) {
  Json rows = Json::array();
  for (const Heat& heat : heats) {
    for (const Measurement& measurement : heat.measurements) {
      if (measurement.failure) continue;
      rows.emplace_back(to_row(heat.spec, measurement))
          .update({{"transfer_seconds", to_json(heat.transfer_seconds)},
                   {"version", gemmsmith_version()},
                   {"device", device.name},
                   {"driver", fmt::format("{} {}", device.platform, device.driver)},
                   {"peak_gflops", limits.peak_flops / 1e9},
                   {"nominal_gflops", core::peak_flops(device, heat.spec.types.sum) / 1e9},
                   {"copy_gbytes_per_second", limits.copy_bytes_per_second / 1e9},
                   {"empty_launch_seconds", limits.empty_launch_seconds}});
    }
  }
  return rows;
}

void add_changes(std::span<const report::Change> changes, Json& rows) {
  for (std::size_t i = 0; const report::Change& change : changes) {
    rows[i++].update({{"old_gflops", change.old != nullptr ? to_json(change.old->gflops) : Json()},
                      {"change", report::name_of(change.kind)}});
  }
}

std::string summary_of(const report::Run& run) {
  std::string lines;
  if (run.heats.size() < 2) return lines;
  for (const auto& [ours, peer, ratios] : report::standings_of(run)) {
    lines += fmt::format(
        "{} against {}: geometric mean {:.2f}x on {} of {} shapes, worst {:.2f}x at {}\n", ours,
        peer, ratios.mean(), ratios.count(), run.heats.size(), ratios.worst(),
        tune::to_string(ratios.worst_case()));
  }
  return lines.empty() ? lines : '\n' + lines;
}

} // namespace gemmsmith::cli
