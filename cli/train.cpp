#include "cli/train.hpp"

#include "cli/output.hpp"
#include "core/atomic_file.hpp"
#include "core/error.hpp"
#include "store/knowledge.hpp"
#include "store/store.hpp"
#include "train/fit.hpp"

namespace gemmsmith::cli {
namespace {

struct Report {
  std::string architecture;
  std::size_t subjects = 0;
  train::Census census{};
  train::Quality quality{};
  train::ChoiceTime choice{};
  double least_confidence = 0;
  std::optional<std::string> written{}; ///< the new model's path
};

Report report_on(const plan::Model& model, const train::Samples& samples,
                 std::span<const plan::Selection> selections) {
  return {.architecture = model.architecture,
          .subjects = samples.samples.size(),
          .census = samples.census,
          .quality = train::quality_of(samples.samples, selections),
          .choice = train::choice_time(model, samples.samples),
          .least_confidence = model.least_confidence};
}

Report evaluated(const train::Samples& samples) {
  const core::DeviceTraits& device = samples.samples.front().device;
  const auto model = store::model_for(device, store::data_folder());
  if (!model) {
    core::refuse("there is no model for {}; `gemmsmith train` makes one",
                 store::architecture_key(device));
  }
  if (model->revision != plan::features_revision) {
    tell("the model was made by another version, so it always defers; train it again");
  }
  return report_on(*model, samples, train::selections_of(*model, samples.samples));
}

std::filesystem::path usual_path(const std::string& architecture) {
  const std::filesystem::path folder = store::data_folder();
  if (folder.empty()) {
    core::refuse("the model has nowhere to go: set GEMMSMITH_DATA_DIR or HOME, or give --output");
  }
  const std::filesystem::path path = store::model_path(folder, architecture);
  std::error_code reported_by_the_writer;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_writer);
  return path;
}

Report fitted(const train::Samples& samples, const FitOptions& options) {
  const std::filesystem::path path =
      options.output ? std::filesystem::path(*options.output)
                     : usual_path(store::architecture_key(samples.samples.front().device));
  core::AtomicFile file(path);
  const train::Fit fit = train::fit(samples.samples, options.seed);
  // What is reported on is what a reader of the file will get.
  const std::string text = plan::to_text(fit.model);
  Report report = report_on(*plan::parse_model(text), samples, fit.selections);
  file.write(text);
  file.commit();
  report.written = path.string();
  return report;
}

Json json_of(const train::Score& score) {
  return {{"mean_share", score.mean_share},
          {"least_share", score.least_share},
          {"within_5_percent", score.good_picks},
          {"median_error", score.median_error},
          {"unmeasured_picks", score.unmeasured_picks}};
}

Json json_of(const Report& report) {
  Json bands = Json::array();
  for (const train::Band& band : report.quality.calibration) {
    bands.push_back({{"up_to", band.most},
                     {"picks", band.picks},
                     {"mean_confidence", band.mean_confidence},
                     {"within_5_percent", band.good_picks}});
  }
  const train::Census& census = report.census;
  return {{"architecture_key", report.architecture},
          {"output", report.written ? Json(*report.written) : Json()},
          {"folds", report.written ? Json(train::fold_count) : Json()},
          {"subjects", report.subjects},
          {"measurements",
           {{"used", census.used},
            {"failed", census.failed},
            {"stale", census.stale},
            {"not_default", census.not_default},
            {"unrivalled", census.unrivalled}}},
          {"selector", json_of(report.quality.selector)},
          {"analytic", json_of(report.quality.analytic)},
          {"deferred", report.quality.deferred},
          {"least_confidence", report.least_confidence},
          {"calibration", bands},
          {"first_choice_seconds",
           {{"median", report.choice.median_seconds}, {"most", report.choice.most_seconds}}}};
}

/// Empty if all were used.
std::string left_out(const train::Census& census) {
  std::string text;
  const auto add = [&](core::Index count, std::string_view reason) {
    if (count > 0)
      text += fmt::format("{} {} {}", text.empty() ? "; left out:" : ",", count, reason);
  };
  add(census.failed, "that failed");
  add(census.stale, "of kernels that have changed");
  add(census.not_default, "of plans that are not defaults");
  add(census.unrivalled, "with no rival");
  return text;
}

void print(const Report& report) {
  const train::Quality& quality = report.quality;
  fmt::print("{}: {} subjects, {} measurements{}\n\n", report.architecture, report.subjects,
             report.census.used, left_out(report.census));
  fmt::print("{:<40}{:>10}{:>10}\n",
             report.written ? fmt::format("cross-validated in {} folds by shape", train::fold_count)
                            : "the model in use",
             "selector", "analytic");
  const auto row = [&](std::string_view name, double train::Score::* figure) {
    fmt::print("  {:<38}{:>9.1f}%{:>9.1f}%\n", name, 100 * (quality.selector.*figure),
               100 * (quality.analytic.*figure));
  };
  row("share of the best speed, on average", &train::Score::mean_share);
  row("share of the best speed, at worst", &train::Score::least_share);
  row("picks within 5% of the best", &train::Score::good_picks);
  row("median error of a predicted time", &train::Score::median_error);
  fmt::print("  {:<38}{:>10}{:>10}\n\n", "picks never measured, counted as worst",
             quality.selector.unmeasured_picks, quality.analytic.unmeasured_picks);

  if (!quality.calibration.empty()) fmt::print("confidence  picks  on average  within 5%\n");
  for (const train::Band& band : quality.calibration) {
    fmt::print("up to {:>3.0f}%{:>7}{:>11.1f}%{:>10.1f}%\n", 100 * band.most, band.picks,
               100 * band.mean_confidence, 100 * band.good_picks);
  }
  fmt::print("It deferred to the analytic estimate for {} subjects, as it does up to a confidence "
             "of {:.0f}%.\nA first choice takes {:.0f} us at the median, and {:.0f} us at most.\n",
             quality.deferred, 100 * report.least_confidence, 1e6 * report.choice.median_seconds,
             1e6 * report.choice.most_seconds);
  if (report.written) fmt::print("Wrote {}\n", *report.written);
}

} // namespace

int fit_or_evaluate(const CommonOptions& common,
                    const std::vector<store::Measurement>& measurements,
                    const FitOptions& options) {
  const train::Samples samples = train::samples_of(measurements);
  if (samples.samples.empty()) {
    core::refuse("no subject has two measured candidates among these {} measurements{}",
                 measurements.size(), left_out(samples.census));
  }
  const Report report = options.evaluates ? evaluated(samples) : fitted(samples, options);
  if (common.json) {
    print_json(json_of(report));
  } else {
    print(report);
  }
  return exit_done;
}

} // namespace gemmsmith::cli
