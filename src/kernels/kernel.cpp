#include "kernels/kernel.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/common/job.hpp"
#include "kernels/cpu/family.hpp"
#include "kernels/direct/family.hpp"
#include "kernels/mma/family.hpp"
#include "kernels/plain/family.hpp"
#include "kernels/skinny/family.hpp"
#include "kernels/sparse/family.hpp"
#include "kernels/stream/family.hpp"
#include "kernels/tiled/family.hpp"
#include "kernels/wgmma/family.hpp"

#include <algorithm>
#include <limits>

namespace gemmsmith::kernels {
namespace {

/// A family can be asked for on a device that it does not suit, and then has no defaults there.
Config starting_config(const Family& family, const Problem& like, DeviceTraits device) {
  using enum core::ArchitectureId;
  Problem problem = core::dense_problem(like.types, {.m = 1024, .n = 1024, .k = 1024});
  problem.accuracy = like.accuracy;
  problem.shortcut = like.shortcut;
  problem.skips_zeros = family.algorithm() == Algorithm::sparse;
  for (const auto architecture : {device.architecture, generic_gpu, cpu}) {
    device.architecture = architecture;
    if (const auto configs = family.defaults(problem, device); !configs.empty())
      return configs.front();
  }
  return family.stand_in(problem).value_or(Config(family.parameters().size()));
}

void assign(Kernel& kernel, std::string_view setting) {
  const std::span parameters = kernel.family->parameters();
  const auto sides = core::split(setting, '=');
  const auto parameter =
      std::ranges::find(parameters, core::trimmed(sides.front()), &Parameter::name);
  const auto value =
      sides.size() == 2 ? core::parse_count(core::trimmed(sides.back())) : std::nullopt;
  if (parameter == parameters.end() || !value || *value > std::numeric_limits<int>::max()) {
    std::string names;
    for (const Parameter& known : parameters) names += fmt::format(" {}", known.name);
    core::refuse("'{}' is not NAME=NUMBER with one of the {} family's names:{}",
                 core::excerpt(setting), kernel.family->name(), names);
  }
  kernel.config[static_cast<std::size_t>(parameter - parameters.begin())] =
      static_cast<int>(*value);
}

} // namespace

std::span<const Family* const> families() {
  static const std::array all{&wgmma::family(),  &mma::family(),    &tiled::family(),
                              &skinny::family(), &direct::family(), &cpu::family(),
                              &stream::family(), &sparse::family(), &plain::family()};
  return all;
}

const Family& family_named(std::string_view name) {
  std::string names;
  for (const Family* family : families()) {
    if (family->name() == name) return *family;
    names += fmt::format(" {}", family->name());
  }
  core::refuse("'{}' is none of the kernel families:{}", core::excerpt(name), names);
}

Kernel basic_form(Kernel kernel) {
  const std::span parameters = kernel.family->parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].shapes_program) kernel.config[i] = parameters[i].least;
  }
  return kernel;
}

int value_of(const Kernel& kernel, const Parameter& parameter) {
  const std::span parameters = kernel.family->parameters();
  const auto found = std::ranges::find(parameters, parameter.name, &Parameter::name);
  if (found == parameters.end()) return parameter.least;
  return kernel.config[static_cast<std::size_t>(found - parameters.begin())];
}

bool cuts_k(const Kernel& kernel) { return value_of(kernel, slices_parameter) > 1; }

std::optional<std::string> range_objection(const Kernel& kernel) {
  const std::span parameters = kernel.family->parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto [name, least, most, shapes_program] = parameters[i];
    const int value = kernel.config.at(i);
    if (value < least || value > most) {
      return fmt::format("{} is {} but must be from {} to {}", name, value, least, most);
    }
  }
  return std::nullopt;
}

std::optional<std::string> objection(const Kernel& kernel, const Problem& problem,
                                     const DeviceTraits& device) {
  if (auto reason = range_objection(kernel)) return reason;
  if (auto reason = kernel.family->objection(kernel.config, problem, device)) return reason;
  const Precision precision = kernel.family->precision(problem);
  const Precision wanted = problem.shortcut.value_or(precision);
  if (precision == wanted) return std::nullopt;
  return fmt::format("it multiplies in {}, not {}", core::name_of(precision),
                     core::name_of(wanted));
}

Kernel parse_kernel(std::string_view text, const Problem& like, const DeviceTraits& device) {
  const std::size_t colon = text.find(':');
  const Family& family = family_named(text.substr(0, colon));
  Kernel kernel{.family = &family, .config = starting_config(family, like, device)};
  if (colon != std::string_view::npos) {
    for (const std::string_view setting : core::split(text.substr(colon + 1), ',')) {
      assign(kernel, setting);
    }
  }
  return kernel;
}

std::string to_string(const Kernel& kernel) {
  const std::span parameters = kernel.family->parameters();
  std::string text(kernel.family->name());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    text += fmt::format("{}{}={}", i == 0 ? ':' : ',', parameters[i].name, kernel.config[i]);
  }
  return text;
}

} // namespace gemmsmith::kernels
