// The half of `gemmsmith train` that finds the measurements.
#include "bench/shapes_file.hpp"
#include "cli/db.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "cli/subjects.hpp"
#include "cli/train.hpp"
#include "cli/workshop.hpp"
#include "io/matrix_file.hpp"
#include "runtime/devices.hpp"
#include "train/boosting.hpp"
#include "tune/shapes.hpp"
#include "tune/survey.hpp"

#include <set>

namespace gemmsmith::cli {
namespace {

using core::Subject;
using Measurements = std::vector<store::Measurement>;

/// Evaluating draws other shapes than training, unless told.
constexpr std::uint64_t training_seed = 1, evaluating_seed = 2;

/// Weighted by how often programs call for them.
std::vector<Subject> usual_kinds(const core::DeviceTraits& device) {
  const Subject full{}, strict{.accuracy = Accuracy::strict};
  const Subject f16{.types = core::types_for(Type::f16)};
  const Subject bf16{.types = core::types_for(Type::bf16, Type::f32)};
  std::vector kinds{full, strict, f16, full, strict, bf16, full, strict, f16};
  if (device.has_f64) kinds.push_back({.types = core::types_for(Type::f64)});
  return kinds;
}

std::vector<Subject> subjects_of(const ProductOptions& product, const TrainOptions& options,
                                 const core::DeviceTraits& device) {
  refuse_layout_flags(product);
  const std::uint64_t seed =
      options.measuring.seed.value_or(options.evaluates ? evaluating_seed : training_seed);
  const auto& file = options.measuring.shapes_file;
  if (!file && product == ProductOptions{}) {
    return tune::random_subjects(usual_kinds(device), options.count, seed, device);
  }
  std::vector<Subject> subjects;
  for (const auto& [like, accuracy] : kinds_of(product)) {
    for (const Subject& subject :
         file ? bench::read_subjects(*file, like)
              : tune::random_subjects({&like, 1}, options.count, seed, device)) {
      subjects.push_back(as_attempted(subject, accuracy, device));
    }
  }
  return subjects;
}

Measurements gather(std::size_t device_index, const ProductOptions& product,
                    const TrainOptions& options) {
  const core::DeviceTraits& device = runtime::all_devices().at(device_index).traits;
  const std::optional<Seconds> time = time_of(options.measuring);
  const std::vector<Subject> subjects = subjects_of(product, options, device);
  Workshop workshop(device_index, options.measuring);
  {
    ProgressBar bar("shapes", static_cast<int>(subjects.size()), time);
    bar.show(0, 0, "compiling");
    const auto start = std::chrono::steady_clock::now();
    tune::survey(subjects, workshop.ledger(), [&](int done, int recalled) {
      bar.show(done, recalled, "");
      return !time || std::chrono::steady_clock::now() - start < *time;
    });
  }
  Measurements found =
      workshop.store().measurements({.architecture = store::architecture_key(device)});
  if (options.evaluates) {
    std::set<std::string> drawn;
    for (const Subject& subject : subjects) drawn.insert(store::subject_text(subject));
    std::erase_if(found, [&](const store::Measurement& measurement) {
      return !drawn.contains(store::subject_text(measurement.run.subject));
    });
  }
  return found;
}

Measurements measurements_in(const std::string& path) {
  return io::about_file(path, [&] {
    Measurements found = read_export(path).measurements;
    std::set<std::string> architectures;
    for (const auto& each : found) architectures.insert(store::architecture_key(each.run.device));
    if (architectures.size() > 1) {
      core::refuse("it has measurements of both {} and {}, but a model is for one; `db import` it, "
                   "and train --from-store on the device",
                   *architectures.begin(), *architectures.rbegin());
    }
    return found;
  });
}

Measurements measurements_for(const CommonOptions& common, const ProductOptions& product,
                              const TrainOptions& options) {
  if (options.from_file) return measurements_in(*options.from_file);
  const std::size_t device_index = runtime::find_device(common.device);
  if (!options.from_store) return gather(device_index, product, options);
  const core::DeviceTraits& device = runtime::all_devices().at(device_index).traits;
  return store::Store(required_data_folder())
      .measurements({.architecture = store::architecture_key(device)});
}

} // namespace

int run_train(const CommonOptions& common, const ProductOptions& product,
              const TrainOptions& options) {
  // A build that could not fit a model is best known before measuring.
  if (!options.evaluates) train::require_boosting();
  const Measurements measurements = measurements_for(common, product, options);
  return fit_or_evaluate(common, measurements,
                         {.output = options.output,
                          .evaluates = options.evaluates,
                          .seed = options.measuring.seed.value_or(training_seed)});
}

} // namespace gemmsmith::cli
