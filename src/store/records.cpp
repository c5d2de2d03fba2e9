#include "store/records.hpp"

#include "core/error.hpp"
#include "core/json.hpp"
#include "plan/budget.hpp"
#include "plan/serialise.hpp"
#include "runtime/sha256.hpp"
#include "store/names.hpp"

#include <ctime>

namespace gemmsmith::store {
namespace {

using core::Json;

constexpr std::size_t fingerprint_digits = 8;

std::vector<kernels::Program> programs_of_pass(const plan::Step& step, const core::Problem& pass,
                                               const core::DeviceTraits& device) {
  std::vector programs = step.kernel.family->programs(step.kernel.config, pass, device);
  if (step.repair) {
    const auto& [family, config] = *step.repair;
    std::ranges::move(family->programs(config, plan::repair_problem(pass), device),
                      std::back_inserter(programs));
  }
  return programs;
}

} // namespace

std::string architecture_key(const core::DeviceTraits& device) {
  const std::string_view name = core::architecture(device.architecture).name;
  const int variant = device.architecture == core::ArchitectureId::cpu ? device.f32_vector_width
                                                                       : device.matrix_version;
  return variant > 0 ? fmt::format("{}-{}", name, variant) : std::string(name);
}

std::vector<kernels::Program> programs_of(const plan::Plan& plan, const core::Subject& subject,
                                          const core::DeviceTraits& device) {
  std::vector<kernels::Program> programs;
  for (const plan::Step& step : plan.steps) {
    const auto [first, middle, last] = plan::passes_of(step, core::problem_of(subject));
    for (const std::optional<core::Problem>& pass : {std::optional{first}, middle, last}) {
      if (pass)
        std::ranges::move(programs_of_pass(step, *pass, device), std::back_inserter(programs));
    }
  }
  return programs;
}

std::string fingerprint(const plan::Plan& plan, const core::Subject& subject,
                        const core::DeviceTraits& device) {
  std::string text;
  for (const kernels::Program& program : programs_of(plan, subject, device)) {
    text += program.source;
    for (const core::Edit& edit : program.edits) text.append(edit.from).append(edit.to);
  }
  return runtime::sha256(text).substr(0, fingerprint_digits);
}

std::string plan_text(const plan::Plan& plan) { return plan::to_json(plan).dump(); }

std::optional<plan::Plan> read_plan(const std::string& text, const core::Subject& subject,
                                    const core::DeviceTraits& device) {
  try {
    return plan::from_json(core::parse_json(text), core::problem_of(subject), device,
                           plan::budget_for(device, device.global_bytes).scratch);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void check_configs(const std::string& text, const core::Subject& subject,
                   const core::DeviceTraits& device) {
  const core::Problem problem = core::problem_of(subject);
  try {
    const Json plan = core::parse_json(text);
    for (const Json& step : plan.at("steps")) {
      for (const char* const role : {"kernel", "repair"}) {
        if (!step.contains(role)) continue;
        const kernels::Kernel kernel =
            kernels::parse_kernel(step.at(role).get<std::string>(), problem, device);
        if (const auto reason = kernels::range_objection(kernel)) {
          core::refuse("the {} family's {}", kernel.family->name(), *reason);
        }
      }
    }
  } catch (const Json::exception& error) {
    core::refuse("this is not a plan: {}", error.what());
  }
}

std::string card_and_driver(const core::DeviceTraits& device) {
  return fmt::format("{}\n{}\n{}\n{}", device.name, device.compute_units, device.driver,
                     device.platform_version);
}

Run run_of(const plan::Plan& plan, const core::Subject& subject, const core::DeviceTraits& device) {
  return {.device = device,
          .subject = subject,
          .plan = plan_text(plan),
          .fingerprint = fingerprint(plan, subject, device),
          .time = std::time(nullptr)};
}

bool is_own(const Run& run, const core::DeviceTraits& device) {
  return !run.is_imported && card_and_driver(run.device) == card_and_driver(device);
}

bool is_current(const Run& run, const plan::Plan& plan, const core::DeviceTraits& device) {
  return is_own(run, device) && run.fingerprint == fingerprint(plan, run.subject, device);
}

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::wrong: return "wrong";
    case Outcome::refused: return "refused";
    case Outcome::hung: return "hung";
    case Outcome::crashed: return "crashed";
    case Outcome::timed: break;
  }
  return "timed";
}

Outcome outcome_named(std::string_view name) {
  return named(name, "an outcome", all_outcomes, name_of);
}

} // namespace gemmsmith::store
