#include "cli/choice.hpp"
#include "core/text.hpp"
#include "plan/serialise.hpp"
#include "plan/shortcut.hpp"

#include <fmt/core.h>

namespace gemmsmith::cli {
namespace {

using plan::Candidate;

double gflops(const Candidate& candidate, const core::Problem& problem) {
  return core::flops_of(problem) / candidate.seconds / 1e9;
}

std::string reason(const std::vector<Candidate>& candidates, bool was_asked_for) {
  if (was_asked_for) return "--kernel asked for it";
  if (candidates.size() == 1) return "it is the only plan within the device's limits";
  return fmt::format(
      "the analytic estimate ranks it first of {}; the next would take {:.2f} times as long",
      candidates.size(), candidates[1].seconds / candidates[0].seconds);
}

std::string_view confidence(const core::DeviceTraits& device) {
  return device.architecture == core::ArchitectureId::nvidia_hopper
             ? "medium: the estimate was fitted to timings of this architecture"
             : "low: the estimate rests on nominal rates, not on timings of this architecture";
}

/// Of the problem's shortcut, if it has one.
std::optional<double> typical_error(const core::Problem& problem) {
  for (const plan::Shortcut& shortcut : plan::conceivable_shortcuts(problem)) {
    if (shortcut.precision == problem.shortcut) return shortcut.typical_error;
  }
  return std::nullopt;
}

void print_precision(Precision precision, const core::Problem& problem, Accuracy accuracy) {
  fmt::print("\nPrecision   {}", core::name_of(precision));
  if (const auto error = typical_error(problem)) {
    fmt::print(", with a typical error of {:.1e}; a miss is computed again in full", *error);
  } else if (accuracy.tolerance()) {
    fmt::print(", since no lower one should both meet the tolerance and be faster");
  }
}

void print_steps(const plan::Plan& plan) {
  for (const auto& [kernel, region, panel, repair] : plan.steps) {
    fmt::print("  C[{}:{}, {}:{}] by {}", region.start.m, region.start.m + region.size.m,
               region.start.n, region.start.n + region.size.n, kernels::label(kernel));
    if (panel != region.size) fmt::print(", in panels of {}", core::to_string(panel));
    fmt::print("\n    {}\n", kernels::to_string(kernel));
    if (repair) fmt::print("    repaired where in doubt by {}\n", kernels::to_string(*repair));
  }
}

} // namespace

int explain(const CommonOptions& common, const ProductOptions& product,
            const PlanOptions& options) {
  const Choice choice = choose_plan(common, product, options);
  const auto& [device, problem, batch, candidates] = choice;
  const Candidate& chosen = candidates.at(0);
  const std::string why = reason(candidates, options.kernel.has_value());
  const core::Index scratch = plan::scratch_bytes(chosen.plan, problem, device);
  const auto& [family, config] = chosen.plan.steps.front().kernel;
  const Precision precision = family->precision(config, problem);

  if (common.json) {
    Json ranking = Json::array();
    for (const Candidate& candidate : candidates) {
      ranking.push_back({{"summary", plan::summary(candidate.plan)},
                         {"predicted_gflops", gflops(candidate, problem)}});
    }
    Json json = to_json(choice, product);
    json.update({{"precision", core::name_of(precision)},
                 {"typical_error", to_json(typical_error(problem))},
                 {"plan", plan::to_json(chosen.plan)},
                 {"scratch_bytes", scratch},
                 {"predicted_gflops", gflops(chosen, problem)},
                 {"reason", why},
                 {"confidence", confidence(device)},
                 {"candidates", ranking}});
    print_json(json);
    return exit_done;
  }

  fmt::print("{}\n\nPlan\n", heading(choice, product));
  print_steps(chosen.plan);
  print_precision(precision, problem, accuracy_of(product));
  fmt::print(
      "\nScratch     {}\nPredicted   {:.1f} GFLOPS, {:.3g} ms\nWhy         {}\nConfidence  {}\n",
      scratch > 0 ? core::format_byte_size(scratch) : "none", gflops(chosen, problem),
      1e3 * chosen.seconds, why, confidence(device));
  fmt::print("\nCandidates, with predicted GFLOPS\n");
  for (const Candidate& candidate : candidates) {
    fmt::print("{:10.1f}  {}\n", gflops(candidate, problem), plan::summary(candidate.plan));
  }
  return exit_done;
}

} // namespace gemmsmith::cli
