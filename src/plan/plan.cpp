#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmsmith::plan {

Problem panel_problem(const Step& step, const Problem& problem) {
  Problem panel = core::sub_problem(problem, {.start = step.region.start, .size = step.panel});
  panel.reads_c = panel.reads_c || step.panel.k < step.region.size.k;
  return panel;
}

Passes passes_of(const Step& step, const Problem& problem) {
  const Problem region = core::sub_problem(problem, step.region);
  const Index count = core::ceil_div(step.region.size.k, std::max<Index>(step.panel.k, 1));
  return {.first = core::as_pass(region, true, count <= 1),
          .middle = count > 2 ? std::optional{core::as_pass(region, false, false)} : std::nullopt,
          .last = count > 1 ? std::optional{core::as_pass(region, false, true)} : std::nullopt};
}

Problem repair_problem(Problem problem) {
  problem.accuracy = Accuracy::strict;
  problem.repairs = true;
  return problem;
}

int repair_launches(const Step& step) {
  if (!step.repair) return 0;
  return kernels::cuts_k(*step.repair) ? 2 : 1;
}

double step_seconds(const Step& step, double panel_seconds, const DeviceTraits& device) {
  const double idle_repair = repair_launches(step) * core::chained_launch_seconds(device);
  return core::panel_count(step.region.size, step.panel) * (panel_seconds + idle_repair);
}

double predicted_seconds(const Step& step, const Problem& problem, const DeviceTraits& device) {
  const auto& [family, config] = step.kernel;
  return step_seconds(step, family->estimate(config, panel_problem(step, problem), device).seconds,
                      device);
}

double predicted_seconds(const Plan& plan, const Problem& problem, const DeviceTraits& device) {
  double seconds = 0;
  for (const Step& step : plan.steps) seconds += predicted_seconds(step, problem, device);
  return seconds;
}

double repair_seconds(const Step& step, const Problem& problem, const DeviceTraits& device) {
  if (!step.repair) return 0;
  const auto& [family, config] = *step.repair;
  return core::panel_count(step.region.size, step.panel) *
         family->estimate(config, repair_problem(panel_problem(step, problem)), device).seconds;
}

Index carry_bytes(const Step& step, const Problem& problem) {
  if (step.panel.k == step.region.size.k || !core::needs_carry(problem.types)) return 0;
  return step.panel.m * step.panel.n * core::size_of(core::total_type(problem.types));
}

Index scratch_bytes(const Step& step, const Problem& problem, const DeviceTraits& device) {
  // A smaller panel may need more, since a kernel may cut it differently. Those that differ are the
  // first, the second and the last along each axis.
  const auto [start, size] = step.region;
  Block sample{.start = start, .size = size};
  Index most = 0;
  const auto for_each_kind = [&](Index Shape::* axis, const auto& visit) {
    const Index whole = size.*axis, part = step.panel.*axis;
    const Index last = part < whole ? (whole - 1) / part * part : 0;
    for (Index at = 0; at <= last;
         at = at == 0 ? std::max<Index>(part, 1) : std::max(last, at + 1)) {
      sample.start.*axis = start.*axis + at;
      sample.size.*axis = std::min(part, whole - at);
      visit();
    }
  };
  const auto measure = [&] {
    const auto bytes = [&device](const kernels::Kernel& kernel, const Problem& part) {
      return kernel.family->geometry(kernel.config, part, device).scratch_bytes;
    };
    const Problem part = core::sub_problem(problem, sample);
    most = std::max({most, bytes(step.kernel, part),
                     step.repair ? bytes(*step.repair, repair_problem(part)) : 0});
  };
  for_each_kind(&Shape::m,
                [&] { for_each_kind(&Shape::n, [&] { for_each_kind(&Shape::k, measure); }); });

  const Index carry = carry_bytes(step, problem);
  return carry > 0 ? core::round_up(most, core::widest_load_bytes) + carry : most;
}

Index scratch_bytes(const Plan& plan, const Problem& problem, const DeviceTraits& device) {
  Index most = 0;
  for (const Step& step : plan.steps) most = std::max(most, scratch_bytes(step, problem, device));
  return most;
}

std::string summary(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    text += (text.empty() ? "" : " + ") + kernels::label(step.kernel);
    if (step.repair) text += " (split, repaired by " + kernels::label(*step.repair) + ")";
    const double panels = core::panel_count(step.region.size, step.panel);
    if (panels > 1) text += fmt::format(" in {:.0f} panels", panels);
  }
  return text;
}

} // namespace gemmsmith::plan
