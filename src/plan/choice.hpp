// The choice of a plan: by what tuning found, else by the learned model, else by the analytic
// estimate. It is pure, given a snapshot of the first two.
#pragma once

#include "plan/selector.hpp"
#include "plan/strassen.hpp"

#include <cstdint>

namespace gemmsmith::plan {

/// What tuning settled on for one problem.
struct Precedent {
  enum class Origin : std::uint8_t {
    here,      ///< this card and driver, with these kernels
    elsewhere, ///< in the user's store, but after a change of any of those, or imported
    shipped,
  };

  Origin origin = Origin::here;
  Problem problem;
  Plan plan;
  double seconds = 0; ///< measured

  /// The untuned plan, if it was beaten.
  struct Rival {
    kernels::Kernel kernel;
    double surprise = 1; ///< the measured gain, as a multiple of the one that the estimate predicts

    bool operator==(const Rival&) const = default;
  };
  std::optional<Rival> rival{};

  bool operator==(const Precedent&) const = default;
};

struct Knowledge {
  std::vector<Precedent> precedents{}; ///< of two that are as near, the earlier counts
  std::shared_ptr<const Model> model{};
  std::vector<Crossover> crossovers{}; ///< of two for one kind of product, the earlier counts
};

struct Choice {
  enum class Basis : std::uint8_t { measurement, neighbour, model, estimate };

  Plan plan;
  double seconds = 0; ///< as its basis predicts
  Basis basis = Basis::estimate;
  const Precedent* precedent = nullptr; ///< for the first two bases; it lies in the knowledge
  /// Whether its leading kernel is no default and was never checked on this device and driver.
  bool needs_proof = false;

  /// What was weighed, unless a measurement spared that.
  std::vector<Candidate> candidates{};
  std::optional<Selection> selection{};
};

/// Nothing where candidates() has none.
std::optional<Choice> choose(const Problem& problem, const DeviceTraits& device,
                             const Constraints& constraints, const Knowledge& knowledge);

/// Those whose kernels may suit `problem`, nearest first.
std::vector<const Precedent*> precedents_near(const Problem& problem, const Knowledge& knowledge);

} // namespace gemmsmith::plan
