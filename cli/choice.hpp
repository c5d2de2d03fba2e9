// The plan that explain and inspect speak of.
#pragma once

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "plan/attempts.hpp"
#include "plan/choice.hpp"

namespace gemmsmith::cli {

struct Choice {
  core::DeviceTraits device;
  core::Shape shape;
  /// As a call first attempts it. Of a batch it is the part that one launch takes, and of a
  /// recursion a leaf.
  core::Problem problem;
  plan::Attempts attempts;
  std::optional<plan::Recursion> recursion;
  core::Index batch = 1; ///< the products in all
  std::shared_ptr<const plan::Knowledge> knowledge;
  /// It has its candidates even where a measurement decided. With --kernel it has that one's plan.
  plan::Choice chosen;
};

/// With --target it opens no driver.
Choice choose_plan(const CommonOptions& common, const ProductOptions& product,
                   const PlanOptions& options);

/// What was planned, and for which device: the first lines of a report, or its first keys.
std::string heading(const Choice& choice, const ProductOptions& product);
Json to_json(const Choice& choice, const ProductOptions& product);

} // namespace gemmsmith::cli
