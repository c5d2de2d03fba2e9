#include "bench/shapes_file.hpp"
#include "cli/crossovers.hpp"
#include "cli/progress_bar.hpp"
#include "cli/replay.hpp"
#include "cli/report_folder.hpp"
#include "cli/subjects.hpp"
#include "cli/tuning_output.hpp"
#include "cli/workshop.hpp"
#include "runtime/devices.hpp"
#include "store/knowledge.hpp"
#include "tune/shapes.hpp"

#include <set>

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::string_view page_name = "tune.html";
constexpr int usual_evaluations = 240, usual_replay_evaluations = 100;
constexpr Seconds time_for_a_shape{55}, time_for_the_spread{300};
/// With less, the finals would be all there is. Later shapes then wait for another run.
constexpr Seconds least_time_for_a_shape{15};

search::Options search_options(const TuneOptions& options, int usual) {
  search::Options search = options.search;
  search.seed = options.measuring.seed.value_or(search.seed);
  search.evaluations = options.evaluations.value_or(usual);
  return search;
}

int replay_recording(const CommonOptions& common, const TuneOptions& options,
                     const std::string& path) {
  const Replayed replayed = replay(path, search_options(options, usual_replay_evaluations));
  const tune::Chapter chapter{.title = fs::path(path).filename().string(),
                              .facts = {{"Strategy", replayed.result.strategy},
                                        {"Seed", std::to_string(replayed.result.seed)}},
                              .dimensions = replayed.dimensions,
                              .result = replayed.result,
                              .marks = {{"optimum", replayed.optimum_ms}}};
  if (const ReportFolder report(options.report, page_name); report)
    report.write_page(tune::html_report("A search of recorded timings", {&chapter, 1}));
  print_replay(replayed, common.json);
  return replayed.result.best ? exit_done : exit_failed;
}

bool wants_spread(const TuneOptions& options) {
  return options.shapes.empty() && !options.measuring.shapes_file;
}

std::vector<core::Subject> subjects_of(const ProductOptions& product, const TuneOptions& options,
                                       const core::DeviceTraits& device) {
  if (options.shapes.empty()) refuse_layout_flags(product);
  std::vector<core::Subject> subjects;
  std::set<std::string> known;
  for (auto [like, accuracy] : kinds_of(product)) {
    plan::require_support(like.types.operand, device);
    std::vector<core::Subject> asked;
    if (wants_spread(options)) asked = tune::spread(like, device);
    if (const auto& path = options.measuring.shapes_file) asked = bench::read_subjects(*path, like);
    for (const std::string& shape : options.shapes) {
      like.shape = core::parse_shape(shape);
      asked.push_back(like);
    }
    for (const core::Subject& each : asked) {
      const core::Subject subject = as_attempted(each, accuracy, device);
      if (known.insert(store::subject_text(subject)).second) subjects.push_back(subject);
    }
  }
  return subjects;
}

/// For all of `count` subjects. A count of evaluations alone has no limit in time.
std::optional<Seconds> total_time(const TuneOptions& options, std::size_t count) {
  if (options.measuring.time || options.evaluations) return time_of(options.measuring);
  return wants_spread(options) ? time_for_the_spread : count * time_for_a_shape;
}

tune::TuningOptions tuning_options(const TuneOptions& options) {
  const std::optional<Seconds> time = time_of(options.measuring);
  // Time alone should be spent, not cut short by the usual count.
  const bool is_long = time && !wants_spread(options) && *time > time_for_a_shape;
  const search::Options search = search_options(
      options, is_long
                   ? static_cast<int>(std::min(*time / time_for_a_shape, 20.0) * usual_evaluations)
                   : usual_evaluations);
  return {.search = search,
          .name = fmt::format("{}, {}, seed {}, {} evaluations{}{}", search.strategy,
                              search.acquisition, search.seed, search.evaluations,
                              options.evaluations ? "" : " at most",
                              time ? fmt::format(", {:.0f} s", time->count()) : "")};
}

tune::Tuning tune_one(const core::Subject& subject, const std::string& label,
                      const tune::TuningOptions& options, tune::Ledger& ledger) {
  ProgressBar bar(label, options.search.evaluations, options.time);
  bar.show(0, 0, "compiling");
  const plan::Knowledge knowledge = store::knowledge_for(ledger.device(), store::data_folder());
  return tune::tune(subject, options, knowledge, ledger, [&](const tune::Progress& progress) {
    const auto best = progress.best_seconds;
    bar.show(progress.evaluations, progress.recalled,
             best ? "best " + speed_text(subject, *best) : "none right yet");
  });
}

} // namespace

int run_tune(const CommonOptions& common, const ProductOptions& product,
             const TuneOptions& options) {
  if (options.replay) return replay_recording(common, options, *options.replay);
  if (!product.algorithms.empty()) return tune_crossovers(common, product, options.measuring);
  const Clock::time_point start = Clock::now();
  tune::TuningOptions each = tuning_options(options);
  const std::size_t device_index = runtime::find_device(common.device);
  const core::DeviceTraits& device = runtime::all_devices().at(device_index).traits;
  const std::vector<core::Subject> subjects = subjects_of(product, options, device);
  const std::optional<Seconds> total = total_time(options, subjects.size());
  const ReportFolder report(options.report, page_name);
  Workshop workshop(device_index, options.measuring);

  int status = exit_done;
  std::vector<tune::Tuning> tunings;
  bool has_measured = false;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (total) {
      const Seconds left = *total - (Clock::now() - start);
      if (has_measured && left.count() <= 0) {
        tell(fmt::format("the time is up with {} shapes left, which the same command goes on to",
                         subjects.size() - i));
        break;
      }
      each.time = std::min(left, std::max(left / (subjects.size() - i), least_time_for_a_shape));
    }
    const std::string label = fmt::format(
        "{}{}", subjects.size() > 1 ? fmt::format("{}/{} ", i + 1, subjects.size()) : "",
        core::to_string(subjects[i].shape));
    try {
      tunings.push_back(tune_one(subjects[i], label, each, workshop.ledger()));
      has_measured = has_measured || !tunings.back().was_done;
      if (!common.json) print_tuning(tunings.back());
    } catch (const Error& error) {
      if (error.status() == Status::system_error) throw;
      tell_failure(error.status(), error.what());
      status = exit_failed;
    }
  }

  if (common.json) print_json(to_json(tunings, device));
  std::vector<tune::Chapter> chapters(tunings.size());
  std::ranges::transform(tunings, chapters.begin(), chapter_of);
  if (report) report.write_page(tune::html_report("Tuning " + device.name, chapters));
  return status;
}

} // namespace gemmsmith::cli
