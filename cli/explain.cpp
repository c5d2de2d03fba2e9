#include "cli/choice.hpp"
#include "core/subject.hpp"
#include "core/text.hpp"
#include "plan/serialise.hpp"
#include "plan/shortcut.hpp"

#include <fmt/format.h>

namespace gemmsmith::cli {
namespace {

using plan::Candidate;
using Basis = plan::Choice::Basis;

std::string_view name_of(Basis basis) {
  constexpr std::array names{"measurement", "neighbour", "model", "estimate"};
  return names.at(static_cast<std::size_t>(basis));
}

std::string_view tuned_where(const plan::Precedent& precedent) {
  switch (precedent.origin) {
    case plan::Precedent::Origin::here: return "on this device";
    case plan::Precedent::Origin::shipped: return "on this architecture, as shipped";
    case plan::Precedent::Origin::elsewhere: break;
  }
  return "elsewhere or with another driver or kernel, so it is a hint";
}

std::string reason(const plan::Choice& chosen, bool was_asked_for) {
  const std::vector<Candidate>& candidates = chosen.candidates;
  if (was_asked_for) return "--kernel asked for it";
  if (const plan::Precedent* precedent = chosen.precedent) {
    const std::string what =
        chosen.basis == Basis::measurement
            ? "it was measured fastest in tuning"
            : fmt::format("its kernel won the tuning of {}",
                          core::to_string(core::subject_of(precedent->problem)));
    return fmt::format("{} {}{}", what, tuned_where(*precedent),
                       chosen.needs_proof ? "; it must pass a probe before its first use" : "");
  }
  if (chosen.plan.steps.front().kernel.family->algorithm() == Algorithm::sparse)
    return "--algorithm asked for it";
  if (candidates.size() == 1) return "it is the only plan within the device's limits";
  if (chosen.basis == Basis::model && chosen.selection) {
    return fmt::format("the learned model ranks it first of the {} that it weighed",
                       chosen.selection->seconds.size());
  }
  return fmt::format(
      "{}the analytic estimate ranks it first of {}; the next would take {:.2f} times as long",
      chosen.selection ? "the learned model defers, and " : "", candidates.size(),
      candidates[1].seconds / candidates[0].seconds);
}

/// The model's, that its choice is within 5% of the best candidate.
std::optional<double> chance_of(const plan::Choice& chosen) {
  if (!chosen.selection || chosen.precedent != nullptr) return std::nullopt;
  return chosen.selection->confidence;
}

std::string confidence(const plan::Choice& chosen, const core::DeviceTraits& device) {
  if (chosen.basis == Basis::model) {
    return fmt::format("{:.0f}% that it is within 5% of the best candidate, by cross-validation",
                       100 * chance_of(chosen).value_or(0));
  }
  if (const plan::Precedent* precedent = chosen.precedent) {
    const bool is_sure =
        chosen.basis == Basis::measurement && precedent->origin == plan::Precedent::Origin::here;
    return is_sure ? "high: it was timed here" : "medium: it was timed, but not just so";
  }
  const std::string estimate =
      device.architecture == core::ArchitectureId::nvidia_hopper
          ? "medium: the estimate was fitted to timings of this architecture"
          : "low: the estimate rests on nominal rates, not on timings of this architecture";
  const auto chance = chance_of(chosen);
  return chance ? fmt::format("{}; the model's own is {:.0f}%", estimate, 100 * *chance) : estimate;
}

/// The model's speed for the candidate at `index`, if it weighed that one.
std::optional<double> learned_gflops(const Choice& choice, std::size_t index) {
  const auto& selection = choice.chosen.selection;
  if (!selection || index >= selection->seconds.size()) return std::nullopt;
  return gflops(choice.problem, selection->seconds[index]);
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

/// What depends on the operands' values, and so can only be foreseen as a condition.
void print_conditions(const Choice& choice) {
  const auto& [sparse_below, low_rank, strassen] = choice.attempts;
  if (choice.problem.skips_zeros) {
    fmt::print("\nZeros       are skipped; the speeds below are for an A that has none");
  } else if (sparse_below > 0) {
    fmt::print("\nInstead     sparse, if under {:.2g}% of a sample of A is not zero",
               100 * sparse_below);
  }
  if (low_rank.most > 0)
    fmt::print("\nInstead     low-rank, if a rank of about {} or less is enough",
               low_rank.hopeless);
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
  const core::DeviceTraits& device = choice.device;
  const core::Problem& problem = choice.problem;
  const plan::Choice& chosen = choice.chosen;
  const std::string why = reason(chosen, options.kernel.has_value());
  const core::Index scratch = plan::scratch_bytes(chosen.plan, problem, device);
  const Precision precision = chosen.plan.steps.front().kernel.family->precision(problem);

  if (common.json) {
    Json ranking = Json::array();
    for (std::size_t i = 0; const Candidate& candidate : chosen.candidates) {
      ranking.push_back({{"plan", plan::summary(candidate.plan)},
                         {"predicted_gflops", gflops(problem, candidate.seconds)},
                         {"model_gflops", to_json(learned_gflops(choice, i++))}});
    }
    Json json = to_json(choice, product);
    json.update({{"precision", core::name_of(precision)},
                 {"typical_error", to_json(typical_error(problem))},
                 {"sparse_below", std::min(choice.attempts.sparse_below, 1.0)},
                 {"max_rank", choice.attempts.low_rank.most},
                 {"recipe", plan::to_json(chosen.plan)},
                 {"plan_scratch_bytes", scratch},
                 {"predicted_gflops", gflops(problem, chosen.seconds)},
                 {"basis", name_of(chosen.basis)},
                 {"reason", why},
                 {"confidence", confidence(chosen, device)},
                 {"model_confidence", to_json(chance_of(chosen))},
                 {"candidates", ranking}});
    print_json(json);
    return exit_done;
  }

  fmt::print("{}\n\nPlan\n", heading(choice, product));
  print_steps(chosen.plan);
  print_precision(precision, problem, accuracy_of(product));
  print_conditions(choice);
  fmt::print(
      "\nScratch     {}\nPredicted   {:.1f} GFLOPS, {:.3g} ms\nWhy         {}\nConfidence  {}\n",
      scratch > 0 ? core::format_byte_size(scratch) : "none", gflops(problem, chosen.seconds),
      1e3 * chosen.seconds, why, confidence(chosen, device));
  fmt::print("\nCandidates, with GFLOPS by the estimate{}\n",
             chosen.selection ? " and by the model" : "");
  for (std::size_t i = 0; const Candidate& candidate : chosen.candidates) {
    const auto learned = learned_gflops(choice, i++);
    fmt::print("{:10.1f}{:>{}}  {}\n", gflops(problem, candidate.seconds),
               learned ? fmt::format("{:.1f}", *learned) : "", chosen.selection ? 10 : 0,
               plan::summary(candidate.plan));
  }
  return exit_done;
}

} // namespace gemmsmith::cli
