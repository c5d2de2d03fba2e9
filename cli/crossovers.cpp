#include "cli/crossovers.hpp"

#include "bench/crossover.hpp"
#include "bench/measure.hpp"
#include "bench/own_library.hpp"
#include "cli/output.hpp"
#include "cli/workshop.hpp"
#include "core/atomic_file.hpp"
#include "core/stopwatch.hpp"
#include "plan/planner.hpp"
#include "store/crossovers.hpp"
#include "store/knowledge.hpp"

#include <cmath>

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;

constexpr Seconds usual_time{120};

/// Times a rung as `bench` would, while the next one should still end within the time.
class RungBench {
 public:
  RungBench(const runtime::Queue& queue, Type type, Accuracy::Mode accuracy, Seconds time)
      : device_(queue.device.traits), type_(type), time_(time) {
    for (const core::Method method :
         {core::Method{.algorithm = Algorithm::classical},
          core::Method{.algorithm = Algorithm::strassen, .levels = 1}}) {
      libraries_.push_back(bench::own_library(std::string(core::name_of(method.algorithm)), queue,
                                              {.accuracy = accuracy, .method = method}));
    }
  }

  std::optional<bench::Rung> time(core::Index side) {
    constexpr double calls_in_a_rung = 20;
    const double growth =
        std::pow(static_cast<double>(side) / static_cast<double>(latest_.side), 3);
    if (stopwatch_.seconds() + calls_in_a_rung * growth * latest_.classical_seconds >
            time_.count() &&
        latest_.classical_seconds > 0) {
      return std::nullopt;
    }
    // Each library has its own three matrices.
    const core::Index bytes = side * side * core::size_of(type_);
    if (bytes > device_.max_allocation_bytes || 12 * bytes > device_.global_bytes)
      return std::nullopt;

    const auto measured = bench::measure(
        {.types = core::types_for(type_), .shape = {.m = side, .n = side, .k = side}}, libraries_,
        {.samples = 7, .sample_seconds = 0.02, .lead_in = device_.is_cpu ? 0 : 1});
    for (const bench::Measurement& each : measured) {
      if (each.failure && each.failure->status() == Status::out_of_memory) return std::nullopt;
      if (each.failure) throw Error(*each.failure);
      if (!each.verdict.correct) {
        core::fail(Status::device_error,
                   "the {} product of side {} is wrong; please report `gemmsmith check`",
                   each.library, side);
      }
    }
    const auto& report = measured.back().report;
    if (!report || report->algorithm != Algorithm::strassen) return std::nullopt;
    latest_ = {.side = side,
               .classical_seconds = measured.front().timing.seconds,
               .strassen_seconds = measured.back().timing.seconds};
    return latest_;
  }

 private:
  core::DeviceTraits device_;
  Type type_;
  Seconds time_;
  bench::Libraries libraries_;
  core::Stopwatch stopwatch_;
  bench::Rung latest_{.side = 1};
};

void save(const plan::Crossover& found, const core::DeviceTraits& device, const fs::path& folder) {
  std::vector<plan::Crossover> all = store::own_crossovers(device, folder);
  std::erase_if(all, [&](const plan::Crossover& old) {
    return old.type == found.type && old.accuracy == found.accuracy;
  });
  all.push_back(found);
  core::write_file(store::crossovers_path(folder, device), store::crossovers_text(all));
}

Json to_json(const plan::Crossover& found, const bench::Ladder& ladder) {
  Json rungs = Json::array();
  for (const auto& [side, classical, strassen] : ladder.rungs) {
    rungs.push_back(
        {{"side", side}, {"classical_seconds", classical}, {"strassen_seconds", strassen}});
  }
  return {{"dtype", core::name_of(found.type)},
          {"accuracy", core::name_of(found.accuracy)},
          {"side", found.side},
          {"reached", ladder.is_reached},
          {"rungs", rungs}};
}

void print(const plan::Crossover& found, const bench::Ladder& ladder) {
  fmt::print("{} {}, the gain of one level\n", core::name_of(found.type),
             core::name_of(found.accuracy));
  for (const auto& [side, classical, strassen] : ladder.rungs) {
    fmt::print("  {:6} {:6.3f}x\n", side, classical / strassen);
  }
  fmt::print("  It {} from a side of {}\n",
             ladder.is_reached ? "pays" : "never won, and is taken to pay", found.side);
}

} // namespace

int tune_crossovers(const CommonOptions& common, const ProductOptions& product,
                    const MeasuringOptions& options) {
  const Type type = types_of(product).operand;
  core::check_method({.algorithm = Algorithm::strassen}, type, Accuracy::full);
  const std::vector<Accuracy> accuracies = accuracies_of(product);
  const Seconds time = time_of(options).value_or(usual_time) / accuracies.size();
  const runtime::Queue queue = runtime::open_queue(runtime::device_named(common.device));
  const core::DeviceTraits& device = queue.device.traits;
  plan::require_support(type, device);

  // A folder that cannot be written should not cost the whole run.
  const fs::path folder = required_data_folder();
  std::error_code reported_by_the_writer;
  fs::create_directories(folder, reported_by_the_writer);
  static_cast<void>(core::AtomicFile(store::crossovers_path(folder, device)));

  Json best = Json::array();
  std::size_t evaluations = 0;
  for (const Accuracy accuracy : accuracies) {
    RungBench rungs(queue, type, accuracy.mode(), time);
    const bench::Ladder ladder = bench::climb([&](core::Index side) { return rungs.time(side); });
    if (ladder.rungs.empty())
      core::fail(Status::out_of_memory, "{} has no room to time strassen", device.name);
    const plan::Crossover found{.type = type,
                                .accuracy = plan::crossover_accuracy(accuracy.mode(), device),
                                .side = ladder.crossover};
    save(found, device, folder);
    if (!common.json) print(found, ladder);
    best.push_back(to_json(found, ladder));
    evaluations += 2 * ladder.rungs.size();
  }
  if (common.json) {
    print_json({{"device", device.name}, {"evaluations", evaluations}, {"best", best}});
  }
  return exit_done;
}

} // namespace gemmsmith::cli
