#pragma once

#include "gemmsmith/gemmsmith.hpp"
#include "tune/reference.hpp"

#include <list>

namespace gemmsmith::bench {

/// A workload's B in compressed forms. Making one is slow, so all that are timed on it share it.
class WeightStore {
 public:
  struct Weights {
    tune::Variant variant;
    std::vector<PreparedOperand> copies; ///< enough that no cache holds them
    /// The error of compression could hide a wrong element, so here B is what the copies hold.
    tune::Reference reference;
  };

  explicit WeightStore(const tune::Workload& workload) : workload_(&workload) {}

  /// Every context that asks must be over the same queue.
  const Weights& get(const Context& context, const tune::Variant& variant);

 private:
  const tune::Workload* workload_;
  std::list<Weights> made_;
};

} // namespace gemmsmith::bench
