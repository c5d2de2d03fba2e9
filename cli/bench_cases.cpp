#include "cli/bench_cases.hpp"

#include "bench/measure.hpp"
#include "bench/shapes_file.hpp"
#include "cli/output.hpp"
#include "plan/planner.hpp"

#include <fmt/ranges.h>

#include <set>

namespace gemmsmith::cli {
namespace {

/// At the device's peak. Each library makes a dozen calls, and some are far from the peak. A GPU's
/// driver may reset the card in a peer's launch of 2 s.
constexpr double longest_suite_call_seconds = 0.25;

/// Each product once, however many of the suites have it.
std::vector<tune::Case> cases_of_suites(std::span<const std::string> names,
                                        const core::Types& types,
                                        const core::DeviceTraits& device) {
  std::vector<tune::Case> cases;
  std::set<std::string> known;
  for (const std::string& name : names) {
    for (const tune::Case& spec : bench::suite(name, types, device)) {
      const std::string text = tune::to_string(spec);
      if (!known.insert(text).second) continue;
      const double flops = core::flops_of(tune::problem_of(spec));
      if (flops > longest_suite_call_seconds * core::peak_flops(device, types.sum)) {
        tell(fmt::format("leaving out {}: it would take this device too long", text));
      } else if (!bench::fits(spec, device)) {
        tell(fmt::format("leaving out {}: this device cannot hold it", text));
      } else {
        cases.push_back(spec);
      }
    }
  }
  return cases;
}

} // namespace

bool names_no_shape(const BenchOptions& options) {
  return options.shapes.empty() && !options.shapes_file && options.suites.empty();
}

std::vector<tune::Case> cases_for(const ProductOptions& product, const BenchOptions& options,
                                  const std::optional<report::Run>& old,
                                  const core::DeviceTraits& device) {
  const core::Types types = types_of(product);
  plan::require_support(types.operand, device);
  std::vector<std::string> shapes = options.shapes;
  if (names_no_shape(options) && !old) {
    shapes = {"256x256x256", "1024x1024x1024"};
    if (!device.is_cpu) shapes.emplace_back("4096x4096x4096");
  }
  if (shapes.empty()) refuse_layout_flags(product);

  std::vector<tune::Case> cases;
  if (options.shapes_file) cases = bench::read_shapes(*options.shapes_file, types);
  std::ranges::move(cases_of_suites(options.suites, types, device), std::back_inserter(cases));
  for (const std::string& shape : shapes)
    cases.push_back(case_of(product, core::parse_shape(shape)));
  if (names_no_shape(options) && old) {
    for (const report::Heat& heat : old->heats) cases.push_back(heat.spec);
  }
  for (tune::Case& spec : cases) {
    spec.types = types;
    if (options.fill != tune::Fill{}) spec.fill = options.fill;
    if (options.host) {
      bench::check_fits_host(spec);
    } else {
      bench::check_fits(spec, device);
    }
  }
  return cases;
}

ProductOptions as_before(ProductOptions product, const report::Run& old) {
  const core::Types& types = old.heats.at(0).spec.types;
  if (!product.type && !product.output_type) {
    product.type = types.operand;
    product.output_type = types.output;
  }
  std::vector<std::string> accuracies;
  for (const report::Row* row : report::libraries_of(old)) {
    if (report::is_plain_call(*row)) accuracies.push_back(core::to_string(row->accuracy));
  }
  if (!product.accuracy && !accuracies.empty())
    product.accuracy = fmt::format("{}", fmt::join(accuracies, ","));
  return product;
}

} // namespace gemmsmith::cli
