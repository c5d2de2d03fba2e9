// The plan that explain and inspect speak of.
#pragma once

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "plan/planner.hpp"

namespace gemmsmith::cli {

struct Choice {
  core::DeviceTraits device;
  core::Problem
      problem; ///< as a call first attempts it; of a batch, the part that one launch takes
  core::Index batch = 1;                   ///< the products in all
  std::vector<plan::Candidate> candidates; ///< the chosen one first
};

/// With --target it opens no driver.
Choice choose_plan(const CommonOptions& common, const ProductOptions& product,
                   const PlanOptions& options);

/// What was planned, and for which device: the first lines of a report, or its first keys.
std::string heading(const Choice& choice, const ProductOptions& product);
Json to_json(const Choice& choice, const ProductOptions& product);

} // namespace gemmsmith::cli
