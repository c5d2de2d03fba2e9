#include "cli/bench_field.hpp"

#include "bench/from_host.hpp"
#include "bench/own_library.hpp"
#include "bench/peers/peers.hpp"
#include "cli/output.hpp"
#include "io/json_file.hpp"
#include "io/matrix_file.hpp"
#include "plan/planner.hpp"
#include "plan/serialise.hpp"
#include "plan/shortcut.hpp"

#include <fmt/ranges.h>

namespace gemmsmith::cli {
namespace {

using bench::Libraries;

bench::PlanSource saved_plan(const std::string& path, Accuracy accuracy,
                             const core::DeviceTraits& device) {
  return [=](core::Problem problem, core::Index budget) {
    return io::about_file(path, [&] {
      const Json json = io::read_json(path);
      if (!json.is_object()) core::refuse("it is not the JSON that explain --json writes");
      for (const plan::Shortcut& shortcut : plan::conceivable_shortcuts(problem)) {
        const bool is_named =
            json.contains("precision") && json["precision"] == core::name_of(shortcut.precision);
        if (is_named && accuracy.tolerance())
          problem = core::with_shortcut(problem, shortcut.precision);
      }
      const Json& saved = json.contains("recipe") ? json["recipe"] : json;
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
      context_options(options.memory_limit, options.shares, reproducible);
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

} // namespace

Field field_for(std::span<const std::size_t> devices, const runtime::Queue& queue,
                const ProductOptions& product, const BenchOptions& options, bool reproducible) {
  Field field = options.host ? host_field(devices, queue, product, options, reproducible)
                             : own_field(queue, product, options, reproducible);
  add_peers(field.libraries, queue, types_of(product), options);
  if (options.host) start_peers_from_host(field);
  return field;
}

} // namespace gemmsmith::cli
