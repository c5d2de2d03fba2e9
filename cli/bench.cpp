#include "bench/from_host.hpp"
#include "bench/measure.hpp"
#include "bench/own_library.hpp"
#include "bench/peers/peers.hpp"
#include "bench/shapes_file.hpp"
#include "cli/bench_report.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "plan/planner.hpp"
#include "plan/serialise.hpp"
#include "plan/shortcut.hpp"

#include <fmt/ranges.h>

namespace gemmsmith::cli {
namespace {

using bench::Libraries;
using bench::Measurement;

/// OpenBLAS's threads spin for about this long after a call, on the cores that a CPU device needs.
constexpr double openblas_spin_seconds = 0.15;

/// At a CPU's peak. Each library makes a dozen calls, and some are far from the peak.
constexpr double longest_suite_call_seconds = 0.25;

std::vector<tune::Case> suite_for(const std::string& name, const core::Types& types,
                                  const core::DeviceTraits& device) {
  std::vector<tune::Case> cases;
  for (const tune::Case& spec : bench::suite(name, types)) {
    const double seconds =
        core::flops_of(tune::problem_of(spec)) / core::peak_flops(device, types.sum);
    if (device.is_cpu && seconds > longest_suite_call_seconds) {
      tell(fmt::format("leaving out {}: it would take this CPU too long", tune::to_string(spec)));
    } else {
      cases.push_back(spec);
    }
  }
  return cases;
}

std::vector<tune::Case> gather_cases(const ProductOptions& product, const BenchOptions& options,
                                     const core::DeviceTraits& device) {
  const core::Types types = types_of(product);
  plan::require_support(types.operand, device);
  std::vector<std::string> shapes = options.shapes;
  if (shapes.empty() && !options.shapes_file && options.suites.empty()) {
    shapes = {"256x256x256", "1024x1024x1024"};
    if (!device.is_cpu) shapes.emplace_back("4096x4096x4096");
  }
  if (shapes.empty()) refuse_layout_flags(product);
  std::vector<tune::Case> cases;
  if (options.shapes_file) cases = bench::read_shapes(*options.shapes_file, types);
  for (const std::string& name : options.suites) {
    std::ranges::move(suite_for(name, types, device), std::back_inserter(cases));
  }
  for (const std::string& shape : shapes)
    cases.push_back(case_of(product, core::parse_shape(shape)));
  for (tune::Case& spec : cases) {
    spec.fill = options.fill;
    if (options.host) {
      bench::check_fits_host(spec);
    } else {
      bench::check_fits(spec, device);
    }
  }
  return cases;
}

bench::PlanSource saved_plan(const std::string& path, Accuracy accuracy,
                             const core::DeviceTraits& device) {
  return [=](core::Problem problem, core::Index budget) {
    return io::about_file(path, [&] {
      const Json json = Json::parse(io::InputFile(path).bytes(), nullptr, false);
      if (!json.is_object()) core::refuse("it is not the JSON that explain --json writes");
      for (const plan::Shortcut& shortcut : plan::conceivable_shortcuts(problem)) {
        const bool is_named =
            json.contains("precision") && json["precision"] == core::name_of(shortcut.precision);
        if (is_named && accuracy.tolerance())
          problem = core::with_shortcut(problem, shortcut.precision);
      }
      const Json& saved = json.contains("plan") ? json["plan"] : json;
      return bench::Replay{.problem = problem,
                           .plan = plan::from_json(saved, problem, device, budget)};
    });
  };
}

bench::PlanSource named_kernel(const std::string& text, Accuracy accuracy,
                               const core::DeviceTraits& device) {
  return [=](const core::Problem& whole, core::Index budget) {
    const core::Problem problem = plan::attempt_with(text, whole, accuracy, device);
    const kernels::Kernel kernel = kernels::parse_kernel(text, problem, device);
    return bench::Replay{.problem = problem,
                         .plan = plan::plan_with(kernel, problem, device, budget)};
  };
}

/// The bare product, unless an epilogue or weights were asked for.
std::vector<tune::Variant> variants_of(const ProductOptions& product) {
  const core::Types types = types_of(product);
  std::vector<tune::Variant> variants;
  for (const core::Compression& weights : compressions_of(product, types)) {
    variants.push_back({.epilogue = epilogue_of(product, types), .weights = weights});
  }
  return variants;
}

/// As in " int8 fused".
std::string suffix_of(const tune::Variant& variant) {
  return (variant.weights.bits > 0 ? ' ' + tune::name_of(variant.weights) : "") +
         (variant.epilogue == core::Epilogue{} ? "" : " fused");
}

/// Ours and then the peers.
struct Field {
  Libraries libraries;
  std::vector<std::size_t> bare; ///< ours as the planner runs the bare product, in each accuracy
  std::size_t first_peer = 0;
};

std::string own_name(Accuracy accuracy, std::span<const Accuracy> all) {
  return all.size() > 1 ? "gemmsmith " + core::to_string(accuracy) : "gemmsmith";
}

/// As in " strassen/2".
std::string suffix_of(const core::Method& method) {
  return fmt::format(" {}{}", core::name_of(method.algorithm),
                     method.levels > 0 ? fmt::format("/{}", method.levels) : "");
}

/// Those that suit `accuracy`. One that suits none of `all` is refused.
std::vector<core::Method> methods_for(const ProductOptions& product, Accuracy accuracy,
                                      std::span<const Accuracy> all) {
  const Accuracy loosest = std::ranges::max(all, {}, &Accuracy::tolerance);
  std::vector<core::Method> methods = methods_of(product);
  for (const core::Method& method : methods)
    core::check_method(method, types_of(product).operand, loosest);
  std::erase_if(methods, [&](const core::Method& method) {
    return method.algorithm == Algorithm::low_rank && !accuracy.tolerance();
  });
  return methods;
}

/// For each accuracy: the algorithms that were named, the bare product as the library chooses to
/// compute it, and then whatever else was asked for.
Field own_field(const runtime::Queue& queue, const ProductOptions& product,
                const BenchOptions& options, bool reproducible) {
  const core::DeviceTraits& device = queue.device.traits;
  const std::vector<Accuracy> accuracies = accuracies_of(product);
  Field field;
  for (const Accuracy accuracy : accuracies) {
    const std::string name = own_name(accuracy, accuracies);
    const auto add = [&](const std::string& detail, bench::Usage usage) {
      usage.reproducible = reproducible;
      field.libraries.push_back(bench::own_library(
          fmt::format("{}{}{}", name, suffix_of(usage.variant), detail), queue, usage));
    };
    for (const core::Method& method : methods_for(product, accuracy, accuracies)) {
      for (const tune::Variant& variant : variants_of(product))
        add(suffix_of(method), {.accuracy = accuracy, .method = method, .variant = variant});
    }
    field.bare.push_back(field.libraries.size());
    add("", {.accuracy = accuracy});
    if (options.packed) add(" packed", {.accuracy = accuracy, .packs_b = true});
    for (const tune::Variant& variant : variants_of(product)) {
      const auto replay = [&](const std::string& what, Algorithm algorithm,
                              const bench::PlanSource& source) {
        add(' ' + what, {.accuracy = accuracy,
                         .method = {.algorithm = algorithm},
                         .variant = variant,
                         .plan_source = source});
      };
      if (variant != tune::Variant{}) add("", {.accuracy = accuracy, .variant = variant});
      for (const std::string& text : options.kernels) {
        // A slip in the text stops the run here, before anything is timed.
        const Algorithm algorithm =
            kernels::parse_kernel(text, Type::f32, device).family->algorithm();
        replay(text, algorithm, named_kernel(text, accuracy, device));
      }
      if (const auto& path = options.plan_file)
        replay(*path, Algorithm::classical, saved_plan(*path, accuracy, device));
    }
  }
  field.first_peer = field.libraries.size();
  return field;
}

/// For each accuracy: streaming on all of `devices`, and then on the first, which `queue` is for,
/// what that is measured against.
Field host_field(std::span<const std::size_t> devices, const runtime::Queue& queue,
                 const ProductOptions& product, const BenchOptions& options, bool reproducible) {
  const ContextOptions streaming =
      context_options(options.memory_limit, options.split, reproducible);
  const std::string spec = fmt::format("{}", fmt::join(devices, ","));
  const std::vector<Accuracy> accuracies = accuracies_of(product);
  Field field;
  for (const Accuracy accuracy : accuracies) {
    const std::string name = own_name(accuracy, accuracies);
    const auto resident = [&] {
      return bench::own_library(name + " resident", queue,
                                {.accuracy = accuracy, .reproducible = reproducible});
    };
    field.bare.push_back(field.libraries.size());
    field.libraries.push_back(bench::streaming_library(name, Context{spec, streaming}, accuracy));
    field.libraries.push_back(resident());
    if (options.peers != std::vector<std::string>{"none"}) {
      field.libraries.push_back(bench::from_host(name + " in turn", resident()));
    }
  }
  field.first_peer = field.libraries.size();
  return field;
}

void start_peers_from_host(Field& field) {
  for (std::unique_ptr<bench::Library>& peer :
       std::span{field.libraries}.subspan(field.first_peer)) {
    const std::string name = peer->name();
    peer = bench::from_host(name == "openblas" ? name : name + " in turn", std::move(peer));
  }
}

std::optional<double> loosest_tolerance(const Libraries& libraries) {
  std::optional<double> loosest;
  for (const auto& library : libraries)
    loosest = std::max(loosest, library->accuracy().tolerance());
  return loosest;
}

void add_peers(Libraries& libraries, const runtime::Queue& queue, const core::Types& types,
               const BenchOptions& options) {
  const auto add = [&](const char* peer, const auto& open) {
    if (!options.peers.empty() && std::ranges::count(options.peers, peer) == 0) return;
    try {
      open();
    } catch (const Error& error) {
      if (error.status() != Status::unsupported) throw;
      tell(fmt::format("leaving out {}: {}", peer, error.what()));
    }
  };
  const auto require_blas_types = [&types] {
    if (types.operand == core::total_type(types) && types.output == types.operand) return;
    core::fail(Status::unsupported, "it has no {} GEMM that sums in {}", core::to_string(types),
               core::name_of(types.sum));
  };
  add("clblast", [&] {
    require_blas_types();
    std::ranges::move(bench::clblast_libraries(queue, options.clblast_file),
                      std::back_inserter(libraries));
  });
  add("openblas", [&] {
    require_blas_types();
    libraries.push_back(bench::openblas_library(queue.device.traits));
  });
  add("cublas", [&] {
    libraries.push_back(bench::cublas_library(queue.device));
    if (const auto tolerance = loosest_tolerance(libraries);
        tolerance && types.operand == Type::f32) {
      libraries.push_back(bench::cublas_library(queue.device, tolerance));
    }
  });
}

tune::Schedule schedule_for(const Libraries& libraries, const BenchOptions& options,
                            const core::DeviceTraits& device) {
  const bool shares_cores =
      device.is_cpu && std::ranges::any_of(libraries, [](const auto& library) {
        return library->name() == "openblas";
      });
  return {.samples = options.samples.value_or(options.suites.empty() ? 9 : 5),
          .sample_seconds = options.sample_ms / 1e3,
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

} // namespace

int run_bench(const CommonOptions& common, const ProductOptions& product,
              const BenchOptions& options) {
  const std::vector<std::size_t> devices = devices_for(common, options);
  const runtime::Queue queue = runtime::open_queue(runtime::all_devices().at(devices.front()));
  const core::DeviceTraits& device = queue.device.traits;
  const std::vector<tune::Case> cases = gather_cases(product, options, device);
  Field field = options.host ? host_field(devices, queue, product, options, common.reproducible)
                             : own_field(queue, product, options, common.reproducible);
  add_peers(field.libraries, queue, types_of(product), options);
  if (options.host) start_peers_from_host(field);
  const tune::Schedule schedule = schedule_for(field.libraries, options, device);

  const bench::DeviceLimits limits = bench::measure_limits(queue, schedule);
  if (!common.json) print_heading(types_of(product), device, limits);
  std::vector<Heat> heats;
  for (const tune::Case& spec : cases) {
    heats.push_back({.spec = spec,
                     .measurements = bench::measure(spec, field.libraries, schedule,
                                                    schedule_for_long_calls(schedule, options))});
    tell_faults(heats.back());
    if (!common.json) print_rows(heats.back());
  }
  if (common.json) print_json(to_rows(heats, device, limits));
  if (heats.size() > 1) {
    fmt::print(common.json ? stderr : stdout, "{}", summary(heats, field.bare, field.first_peer));
  }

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
