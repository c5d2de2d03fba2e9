#include "cli/bench_report.hpp"

#include "core/text.hpp"

#include <algorithm>
#include <cmath>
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
  const auto& [epilogue, weights] = measurement.variant;
  const char* const bias = epilogue.bias_is_column ? "column" : "row";
  return {{"group", spec.group.empty() ? Json() : Json(spec.group)},
          {"m", spec.shape.m},
          {"n", spec.shape.n},
          {"k", spec.shape.k},
          {"batch", spec.batch},
          {"trans_a", spec.trans_a},
          {"trans_b", spec.trans_b},
          {"dtype", core::name_of(spec.types.operand)},
          {"out_dtype", core::name_of(spec.types.output)},
          {"bias", epilogue.bias ? Json(bias) : Json()},
          {"activation", core::name_of(epilogue.activation)},
          {"weights", weights.bits > 0 ? Json(tune::name_of(weights)) : Json()},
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
          {"gflops_effective", is_effective(measurement)},
          {"gbytes_per_second", to_json(gbytes_per_second(spec, measurement))},
          {"seconds", measurement.timing.seconds},
          {"cv", measurement.timing.cv},
          {"error", measurement.verdict.error},
          {"error_estimate", to_json(report ? report->error_estimate : std::nullopt)},
          {"weights_error", to_json(report ? report->weights_error : std::nullopt)},
          {"correct", measurement.verdict.correct}};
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

std::string comparison(std::span<const Heat> heats, std::size_t ours, std::size_t peer) {
  double logarithms = 0, worst = 0;
  const Heat* worst_heat = nullptr;
  int count = 0;
  for (const Heat& heat : heats) {
    const auto times = ratio(heat.measurements[ours], heat.measurements[peer]);
    if (!times) continue;
    logarithms += std::log(*times);
    if (count++ > 0 && *times >= worst) continue;
    worst = *times;
    worst_heat = &heat;
  }
  if (worst_heat == nullptr) return "";
  return fmt::format(
      "{} against {}: geometric mean {:.2f}x on {} of {} shapes, worst {:.2f}x at {}\n",
      worst_heat->measurements[ours].library, worst_heat->measurements[peer].library,
      std::exp(logarithms / count), count, heats.size(), worst, tune::to_string(worst_heat->spec));
}

} // namespace

void print_heading(const core::Types& types, const core::DeviceTraits& device,
                   const bench::DeviceLimits& limits) {
  fmt::print(
      "{} on {}\nIt copies {:.1f} GB/s, reads plus writes, and an empty launch takes {:.1f} us\n",
      core::to_string(types), device.name, limits.copy_bytes_per_second / 1e9,
      limits.empty_launch_seconds * 1e6);
  fmt::print(row_format, "shape", "library", "GFLOPS", "GB/s", "cv", "error", "ours", "plan");
  std::fflush(stdout);
}

void print_rows(const Heat& heat) {
  const Measurement& ours = heat.measurements.front();
  for (const Measurement& measurement : heat.measurements) {
    if (measurement.failure) continue;
    const auto speed = gflops(heat.spec, measurement);
    const auto traffic = gbytes_per_second(heat.spec, measurement);
    const auto times = ratio(ours, measurement);
    fmt::print(row_format, tune::to_string(heat.spec), measurement.library,
               speed ? fmt::format("{:.1f}", *speed) : "WRONG",
               traffic ? fmt::format("{:.1f}", *traffic) : "",
               fmt::format("{:.1f}%", 100 * measurement.timing.cv),
               fmt::format("{:.1e}", measurement.verdict.error),
               times && &measurement != &ours ? fmt::format("{:.2f}x", *times) : "",
               plan_and_remarks(measurement));
  }
  std::fflush(stdout);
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
      Json& row = rows.emplace_back(to_row(heat.spec, measurement));
      row["device"] = device.name;
      row["copy_gbytes_per_second"] = limits.copy_bytes_per_second / 1e9;
      row["empty_launch_seconds"] = limits.empty_launch_seconds;
    }
  }
  return rows;
}

std::string summary(std::span<const Heat> heats, std::span<const std::size_t> ours,
                    std::size_t first_peer) {
  std::string lines;
  for (const std::size_t own : ours) {
    for (std::size_t peer = first_peer; peer < heats.front().measurements.size(); ++peer) {
      lines += comparison(heats, own, peer);
    }
  }
  return lines.empty() ? lines : '\n' + lines;
}

} // namespace gemmsmith::cli
