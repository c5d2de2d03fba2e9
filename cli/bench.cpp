#include "bench/report/sections.hpp"
#include "cli/bench_cases.hpp"
#include "cli/bench_field.hpp"
#include "cli/bench_output.hpp"
#include "cli/choice.hpp"
#include "cli/report_folder.hpp"
#include "core/text.hpp"
#include "io/json_file.hpp"
#include "io/matrix_file.hpp"
#include "io/option_text.hpp"
#include "tune/chart.hpp"
#include "tune/page.hpp"

namespace gemmsmith::cli {
namespace {

using bench::Libraries;
using bench::Measurement;

/// OpenBLAS's threads spin for about this long after a call, on the cores that a CPU device needs.
constexpr double openblas_spin_seconds = 0.15;

double sample_seconds(const BenchOptions& options) {
  constexpr double longest = 10;
  const double seconds = io::parse_duration("--sample-time", options.sample_time).count();
  if (seconds > longest) {
    core::refuse("--sample-time is '{}', but must be at most {} s",
                 core::excerpt(options.sample_time), longest);
  }
  return seconds;
}

tune::Schedule schedule_for(const Libraries& libraries, const BenchOptions& options,
                            const core::DeviceTraits& device) {
  const bool shares_cores =
      device.is_cpu && std::ranges::any_of(libraries, [](const auto& library) {
        return library->name() == "openblas";
      });
  return {.samples = options.samples.value_or(options.suites.empty() ? 9 : 5),
          .sample_seconds = sample_seconds(options),
          .pause_seconds = shares_cores ? openblas_spin_seconds : 0,
          .lead_in = device.is_cpu ? 0 : 2};
}

/// Calls on large host operands are long enough to settle a GPU's clock themselves.
std::optional<tune::Schedule> schedule_for_long_calls(tune::Schedule usual,
                                                      const BenchOptions& options) {
  if (!options.host) return std::nullopt;
  usual.samples = options.samples.value_or(3);
  usual.lead_in = 0;
  return usual;
}

/// For one of our libraries. One that refuses only some of the shapes has done nothing wrong, and
/// neither has a mere yardstick for which the device has no room.
int exit_status_of(std::size_t library, bool is_yardstick, std::span<const Heat> heats) {
  bool ran = heats.empty() || is_yardstick;
  for (const Heat& heat : heats) {
    const Measurement& measurement = heat.measurements[library];
    const std::optional<Error>& failure = measurement.failure;
    if (failure && exit_status(*failure) == exit_bad_input) continue;
    if (failure && is_yardstick && failure->status() == Status::out_of_memory) continue;
    if (!measurement.verdict.correct) return exit_failed;
    ran = true;
  }
  return ran ? exit_done : exit_bad_input;
}

std::vector<std::size_t> devices_for(const CommonOptions& common, const BenchOptions& options) {
  std::vector<std::size_t> devices = runtime::find_devices(common.device);
  if (options.host) return devices;
  if (devices.size() > 1 && !common.device.empty()) {
    core::refuse("--device is '{}', but only with --host can several devices share a product",
                 core::excerpt(common.device));
  }
  return {devices.front()};
}

std::optional<report::Run> read_old_run(const BenchOptions& options) {
  if (!options.old_run) return std::nullopt;
  return io::about_file(*options.old_run, [&] {
    report::Run run = report::read_run(io::read_json(*options.old_run));
    if (run.heats.empty()) core::refuse("it has no timings");
    return run;
  });
}

/// What `explain` says of a plain call. Under a tolerance that leaves out the check.
void add_prediction(const CommonOptions& common, const tune::Case& spec, Measurement& measurement) {
  if (measurement.failure || measurement.is_from_host || measurement.accuracy.tolerance()) return;
  const Choice choice = choose_plan(common,
                                    {.trans_a = spec.trans_a,
                                     .trans_b = spec.trans_b,
                                     .type = spec.types.operand,
                                     .output_type = spec.types.output,
                                     .accuracy = core::to_string(measurement.accuracy),
                                     .batch = spec.batch},
                                    {.shape = core::to_string(spec.shape)});
  measurement.predicted_gflops = gflops(choice.problem, choice.chosen.seconds);
}

/// The JSON, the closing lines and the page.
void conclude(Json rows, const std::optional<report::Run>& old, const ReportFolder& folder,
              bool as_json) {
  const report::Run run = report::read_run(rows);
  std::string changes;
  if (old) {
    const std::vector<report::Change> found = report::changes_of(run, *old);
    add_changes(found, rows);
    changes = report::describe(found, *old);
  }
  if (as_json) print_json(rows);
  fmt::print(as_json ? stderr : stdout, "{}{}{}", summary_of(run), old ? "\n" : "", changes);
  std::fflush(stdout);
  if (!folder) return;
  folder.write_data("bench.json", core::text_of(rows, 2) + '\n');
  std::string html = report::sections_of(run);
  if (old) html = fmt::format("<pre>{}</pre>{}", tune::escaped(changes), html);
  folder.write_page(tune::html_page("gemmsmith on " + run.device, html));
}

} // namespace

int run_bench(const CommonOptions& common, ProductOptions product, BenchOptions options) {
  const std::optional<report::Run> old = read_old_run(options);
  if (old && names_no_shape(options)) product = as_before(product, *old);
  if (options.report && !old && names_no_shape(options)) options.suites = {"sizes", "standard"};
  const ReportFolder folder(options.report, "bench.html");

  const std::vector<std::size_t> devices = devices_for(common, options);
  const runtime::Queue queue = runtime::open_queue(runtime::all_devices().at(devices.front()));
  const core::DeviceTraits& device = queue.device.traits;
  const std::vector<tune::Case> cases = cases_for(product, options, old, device);
  const Field field = field_for(devices, queue, product, options, common.reproducible);
  const tune::Schedule schedule = schedule_for(field.libraries, options, device);

  const bench::DeviceLimits limits = bench::measure_limits(queue, types_of(product).sum, schedule);
  // A report takes long, so it shows its table even beside JSON.
  const bool shows_table = !common.json || folder;
  std::FILE* const table = common.json ? stderr : stdout;
  if (shows_table) print_heading(table, types_of(product), device, limits);
  std::vector<Heat> heats;
  for (const tune::Case& spec : cases) {
    Heat& heat = heats.emplace_back(
        Heat{.spec = spec,
             .measurements = bench::measure(spec, field.libraries, schedule,
                                            schedule_for_long_calls(schedule, options))});
    // Each reads the store and plans anew, and the table has no use for them.
    if (common.json || folder) {
      for (const std::size_t own : field.bare) add_prediction(common, spec, heat.measurements[own]);
    }
    if (folder && !options.host) heat.transfer_seconds = bench::transfer_seconds(queue, spec);
    tell_faults(heat);
    if (shows_table) print_rows(table, heat);
  }
  conclude(to_rows(heats, device, limits), old, folder, common.json);

  int status = exit_done;
  for (std::size_t i = 0; i < field.first_peer; ++i) {
    const bool is_yardstick = options.host && std::ranges::count(field.bare, i) == 0;
    const int own = exit_status_of(i, is_yardstick, heats);
    // A failure while running outranks a refusal.
    if (own != exit_done && status != exit_failed) status = own;
  }
  return status;
}

} // namespace gemmsmith::cli
