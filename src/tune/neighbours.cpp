#include "tune/neighbours.hpp"

#include "kernels/common/job_time.hpp"

#include <algorithm>

namespace gemmsmith::tune {
namespace {

using kernels::Config;
using kernels::Kernel;
using kernels::Parameter;

struct Ratio {
  int up, down;
};

// NOLINTNEXTLINE(modernize-use-designated-initializers)
constexpr std::array<Ratio, 6> ratios{{{2, 1}, {1, 2}, {3, 2}, {2, 3}, {4, 3}, {3, 4}}};

/// Below this a value is a count or a choice, whose next ones are worth trying too.
constexpr int small_value = 8;

bool is_of_cuts(const Parameter& parameter) {
  return parameter.name == kernels::slices_parameter.name ||
         parameter.name == kernels::round_parameter.name;
}

/// Unchanged in a family that cannot cut k.
Kernel with_cuts(Kernel kernel, const kernels::Cuts& cuts) {
  for (std::size_t i = 0; const Parameter& parameter : kernel.family->parameters()) {
    if (parameter.name == kernels::slices_parameter.name) kernel.config[i] = cuts.slices;
    if (parameter.name == kernels::round_parameter.name) kernel.config[i] = cuts.round;
    ++i;
  }
  return kernel;
}

std::vector<Config> single_steps(const Config& config, std::span<const Parameter> parameters) {
  std::vector<Config> steps;
  for (std::size_t i = 0; i < config.size(); ++i) {
    if (is_of_cuts(parameters[i])) continue;
    const auto add = [&](int value) { steps.emplace_back(config)[i] = value; };
    for (const auto [up, down] : ratios) {
      if (config[i] % down == 0) add(config[i] / down * up);
    }
    if (config[i] >= small_value) continue;
    add(config[i] - 1);
    add(config[i] + 1);
  }
  return steps;
}

/// A tile, and the parts of it that waves and work-items own, must keep dividing each other.
std::vector<Config> joint_steps(const Config& config, std::span<const Parameter> parameters) {
  std::vector<Config> steps;
  for (const std::string_view axis : {"_m", "_n"}) {
    for (const auto [up, down] : ratios) {
      Config& scaled = steps.emplace_back(config);
      for (std::size_t i = 0; i < config.size(); ++i) {
        if (parameters[i].name.ends_with(axis) && config[i] % down == 0 &&
            config[i] / down * up <= parameters[i].most) {
          scaled[i] = config[i] / down * up;
        }
      }
    }
  }
  return steps;
}

} // namespace

std::vector<Kernel> neighbours(const Kernel& kernel, const core::Problem& problem,
                               const core::DeviceTraits& device) {
  const Kernel whole = with_cuts(kernel, {});
  const std::span parameters = kernel.family->parameters();
  std::vector<Kernel> found;
  for (const auto steps_from : {single_steps, joint_steps}) {
    for (const Config& step : steps_from(whole.config, parameters)) {
      if (kernels::range_objection({.family = kernel.family, .config = step})) continue;
      Kernel next{.family = kernel.family, .config = kernel.family->tidied(step, device)};
      if (next != whole && !kernels::objection(next, problem, device) &&
          std::ranges::find(found, next) == found.end()) {
        found.push_back(std::move(next));
      }
    }
  }
  return found;
}

std::vector<Kernel> cuts_of(const Kernel& kernel, const core::Problem& problem,
                            const core::DeviceTraits& device) {
  const kernels::Family& family = *kernel.family;
  const Kernel whole = with_cuts(kernel, {});
  std::vector<std::pair<double, Config>> timed;
  const core::Index resident = family.footprint(whole.config, problem, device).resident;
  for (const auto& cuts :
       kernels::even_cuts(family.granule(whole.config), resident, problem, device)) {
    const Kernel cut = with_cuts(whole, cuts);
    if (cut == whole || kernels::objection(cut, problem, device)) continue;
    timed.emplace_back(family.estimate(cut.config, problem, device).seconds, cut.config);
  }
  std::ranges::sort(timed);
  std::vector<Kernel> found{whole};
  for (auto& [seconds, config] : timed) found.push_back({.family = &family, .config = config});
  return found;
}

} // namespace gemmsmith::tune
