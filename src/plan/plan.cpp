#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gemmsmith::plan {

Problem panel_problem(const Step& step, const Problem& problem) {
  Problem panel = core::sub_problem(problem, {.start = step.region.start, .size = step.panel});
  panel.reads_c = panel.reads_c || step.panel.k < step.region.size.k;
  return panel;
}

double predicted_seconds(const Step& step, const Problem& problem, const DeviceTraits& device) {
  const auto& [family, config] = step.kernel;
  return core::panel_count(step.region.size, step.panel) *
         family->estimate(config, panel_problem(step, problem), device).seconds;
}

double predicted_seconds(const Plan& plan, const Problem& problem, const DeviceTraits& device) {
  double seconds = 0;
  for (const Step& step : plan.steps) seconds += predicted_seconds(step, problem, device);
  return seconds;
}

Index scratch_bytes(const Step& step, Type type, const DeviceTraits& device) {
  return step.kernel.family->geometry(step.kernel.config, type, step.panel, device).scratch_bytes;
}

Index scratch_bytes(const Plan& plan, Type type, const DeviceTraits& device) {
  Index most = 0;
  for (const Step& step : plan.steps) most = std::max(most, scratch_bytes(step, type, device));
  return most;
}

std::string summary(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    text += (text.empty() ? "" : " + ") + kernels::label(step.kernel);
    const double panels = core::panel_count(step.region.size, step.panel);
    if (panels > 1) text += fmt::format(" in {:.0f} panels", panels);
  }
  return text;
}

} // namespace gemmsmith::plan
