#pragma once

#include "store/store.hpp"
#include "tune/laboratory.hpp"

#include <map>

namespace gemmsmith::tune {

/// Saves each measurement as it is made, and makes none that the store has already. A seeded run
/// that is started again thus races through what it did before, and goes on from there.
class Ledger {
 public:
  /// If `is_fresh`, earlier runs count for nothing.
  Ledger(core::DeviceTraits device, Laboratory& laboratory, store::Store& store, bool is_fresh);

  [[nodiscard]] const core::DeviceTraits& device() const { return device_; }
  [[nodiscard]] Laboratory& laboratory() { return *laboratory_; }

  /// What this card and driver last found, if the kernels are the same.
  std::optional<Finding> recall(const Specimen& specimen);

  /// Compiles those that it cannot recall, all at once.
  void prepare(std::span<const Specimen> specimens);

  /// If these plans for one subject are so brief that the host's changing pace would rank them,
  /// measures those that it cannot recall in turns. Otherwise it leaves them to evaluate().
  void time_together_if_brief(std::span<const Specimen> specimens);

  /// Recalls or measures it.
  Finding evaluate(const Specimen& specimen, const Effort& effort);

  void record(const Specimen& specimen, const Finding& finding);

  /// The winner that this card and driver found by `search`, if the kernels are the same.
  std::optional<store::Winner> recall_winner(const core::Subject& subject,
                                             const std::string& search);

  void record(const store::Winner& winner) { store_->add(winner); }

 private:
  struct Entry {
    Finding finding;
    /// An earlier run's, until it is first recalled: to compare it takes hashing every program.
    std::optional<std::string> unchecked_fingerprint{};
  };
  using Page = std::map<std::string, Entry>; ///< by the plan's text

  std::vector<Specimen> unknown_of(std::span<const Specimen> specimens);
  Page& page_of(const core::Subject& subject);

  core::DeviceTraits device_;
  Laboratory* laboratory_;
  store::Store* store_;
  bool is_fresh_;
  std::map<std::string, Page> pages_; ///< by the subject's text
};

} // namespace gemmsmith::tune
