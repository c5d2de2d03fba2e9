#include "cli/choice.hpp"

#include "core/targets.hpp"
#include "core/text.hpp"
#include "io/matrix_file.hpp"
#include "plan/batches.hpp"
#include "plan/budget.hpp"
#include "plan/shortcut.hpp"
#include "runtime/devices.hpp"
#include "store/knowledge.hpp"
#include "store/store.hpp"

namespace gemmsmith::cli {
namespace {

core::DeviceTraits device_for(const CommonOptions& common, const PlanOptions& options) {
  if (!options.target) return runtime::device_named(common.device).traits;
  return io::about_file("--target", [&] { return core::target_device(*options.target); });
}

/// For one product of `whole`, as the library weighs them.
plan::Attempts attempts_for(const core::Problem& whole, const core::Method& method,
                            Accuracy accuracy, const core::DeviceTraits& device,
                            const plan::Knowledge& knowledge) {
  const plan::Constraints constraints = plan::usual_constraints(device);
  core::Problem problem = plan::part_of_batch(whole, 1);
  problem.accuracy = accuracy.mode();
  const auto shortcut = plan::choose_shortcut(plan::faster_shortcuts(problem, device, constraints),
                                              accuracy.tolerance().value_or(0));
  const plan::Rivals rivals{.classical_seconds = plan::best_seconds(problem, device, constraints),
                            .shortcut_share = shortcut ? shortcut->time_share : 1};
  return plan::attempts_for(problem, method, accuracy, rivals, device, knowledge.crossovers);
}

/// What the launches of an algorithm other than the classical one solve.
core::Problem inner_problem(const core::Problem& whole, Accuracy accuracy,
                            const std::optional<plan::Recursion>& recursion) {
  core::Problem problem = plan::part_of_batch(whole, 1);
  problem.skips_zeros = !recursion;
  if (recursion) {
    problem =
        core::dense_problem(whole.types.operand, plan::leaf_of(recursion->panel, recursion->levels),
                            !core::is_k_contiguous(whole.a), core::is_k_contiguous(whole.b));
  }
  problem.accuracy = accuracy.mode();
  return problem;
}

} // namespace

Choice choose_plan(const CommonOptions& common, const ProductOptions& product,
                   const PlanOptions& options) {
  const core::Problem whole = problem_of(product, core::parse_shape(options.shape));
  const Accuracy accuracy = accuracy_of(product);
  const core::DeviceTraits device = device_for(common, options);
  const plan::Constraints constraints = plan::usual_constraints(device);

  const auto knowledge = std::make_shared<const plan::Knowledge>(store::knowledge_for(
      device, common.reproducible ? std::filesystem::path{} : store::data_folder()));

  core::Method method = method_of(product);
  core::check_method(method, whole.types.operand, accuracy);
  if (options.kernel && method == core::Method{}) {
    method.algorithm = kernels::parse_kernel(*options.kernel, whole, device).family->algorithm();
  }
  const plan::Attempts attempts = attempts_for(whole, method, accuracy, device, *knowledge);
  const auto recursion =
      plan::recursion_for(whole, attempts.strassen, plan::budget_for(device).workspace);

  core::Problem problem = options.kernel
                              ? plan::attempt_with(*options.kernel, whole, accuracy, device)
                              : plan::first_attempt(whole, accuracy, device, constraints);
  if (recursion || method.algorithm == Algorithm::sparse)
    problem = inner_problem(whole, accuracy, recursion);
  if (core::is_batched(problem)) {
    problem = plan::part_of_batch(problem, plan::items_per_launch(problem, device, constraints));
  }
  std::optional<plan::Choice> chosen = plan::choose(problem, device, constraints, *knowledge);
  if (!chosen) core::fail(Status::unsupported, "no kernel runs this on {}", device.name);
  if (chosen->candidates.empty())
    chosen->candidates = plan::candidates(problem, device, constraints);
  if (options.kernel) {
    const plan::Plan asked =
        plan::plan_with(kernels::parse_kernel(*options.kernel, problem, device), problem, device,
                        constraints.scratch_budget);
    chosen = plan::Choice{.plan = asked,
                          .seconds = plan::predicted_seconds(asked, problem, device),
                          .candidates = chosen->candidates};
  }
  return {.device = device,
          .shape = whole.shape,
          .problem = problem,
          .attempts = attempts,
          .recursion = recursion,
          .batch = whole.batch.count,
          .knowledge = knowledge,
          .chosen = *chosen};
}

std::string heading(const Choice& choice, const ProductOptions& product) {
  const core::Problem& problem = choice.problem;
  std::string text = fmt::format("{} {} {} on {}", core::to_string(types_of(product)),
                                 core::to_string(choice.shape),
                                 transposes(product.trans_a, product.trans_b), choice.device.name);
  if (choice.batch > 1) {
    text +=
        fmt::format("\nA batch of {}, of which a launch takes {}; what follows is for that many.",
                    choice.batch, problem.batch.count);
  }
  if (const auto& recursion = choice.recursion) {
    text += fmt::format("\nStrassen's algorithm halves {} {} {}, in {} of workspace; what follows "
                        "is for each product of {}.",
                        core::to_string(recursion->panel), recursion->levels,
                        recursion->levels == 1 ? "time" : "times",
                        core::format_byte_size(recursion->workspace_bytes),
                        core::to_string(problem.shape));
  }
  return text;
}

Json to_json(const Choice& choice, const ProductOptions& product) {
  const core::Problem& problem = choice.problem;
  return {{"m", choice.shape.m},
          {"n", choice.shape.n},
          {"k", choice.shape.k},
          {"batch", choice.batch},
          {"items_per_launch", problem.batch.count},
          {"trans_a", product.trans_a},
          {"trans_b", product.trans_b},
          {"dtype", core::name_of(problem.types.operand)},
          {"out_dtype", core::name_of(types_of(product).output)},
          {"accuracy", to_json(accuracy_of(product))},
          {"algorithm",
           core::name_of(choice.recursion
                             ? Algorithm::strassen
                             : choice.chosen.plan.steps.front().kernel.family->algorithm())},
          {"levels", choice.recursion ? choice.recursion->levels : 0},
          {"device", choice.device.name},
          {"plan", plan::summary(choice.chosen.plan)}};
}

} // namespace gemmsmith::cli
