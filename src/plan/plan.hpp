#pragma once

#include "kernels/kernel.hpp"

#include <string>
#include <vector>

namespace gemmsmith::plan {

using core::Block;
using core::DeviceTraits;
using core::Index;
using core::Problem;
using core::Shape;

/// One kernel, launched over a region of the result, once for each panel. The region has all of k.
struct Step {
  kernels::Kernel kernel;
  Block region;
  Shape panel;
  /// For a kernel that leaves marks: follows each of its launches, and computes the marked cells.
  std::optional<kernels::Kernel> repair{};

  bool operator==(const Step&) const = default;
};

/// How to compute a problem: steps whose regions cover the result, in the order in which they run.
struct Plan {
  std::vector<Step> steps;

  bool operator==(const Plan&) const = default;
};

/// The problem that a step's largest launch solves.
Problem panel_problem(const Step& step, const Problem& problem);

/// What a step's programs are built for. Where k is cut, the first pass, the last and those between
/// each have their own.
struct Passes {
  Problem first;
  std::optional<Problem> middle, last;
};

Passes passes_of(const Step& step, const Problem& problem);

/// That which the step's repair solves in the place of `problem`.
Problem repair_problem(Problem problem);

/// Those that follow each of its own, even if nothing is marked.
int repair_launches(const Step& step);

/// If nothing needs repair, and its kernel takes `panel_seconds` over each panel.
double step_seconds(const Step& step, double panel_seconds, const DeviceTraits& device);

/// By the kernels' estimates, if nothing needs repair.
double predicted_seconds(const Step& step, const Problem& problem, const DeviceTraits& device);
double predicted_seconds(const Plan& plan, const Problem& problem, const DeviceTraits& device);

/// What its repair adds if everything does.
double repair_seconds(const Step& step, const Problem& problem, const DeviceTraits& device);

/// Of the partial sums of one panel, where k is cut and the output would round them.
Index carry_bytes(const Step& step, const Problem& problem);

/// What the kernel needs, and after that the carry.
Index scratch_bytes(const Step& step, const Problem& problem, const DeviceTraits& device);
Index scratch_bytes(const Plan& plan, const Problem& problem, const DeviceTraits& device);

/// One line for people.
std::string summary(const Plan& plan);

} // namespace gemmsmith::plan
