#pragma once

#include "execute/completion.hpp"
#include "execute/prober.hpp"

namespace gemmsmith::execute {

/// What the panels of one call have come to so far.
class Tally {
 public:
  /// `norms` is missing where there was no check. The reference of a pass over part of k is a
  /// part of the next one's, so only that of the last counts.
  void add(const Completion& panel, const std::optional<Norms>& norms = {},
           bool is_last_pass = true);

  /// Adds other panels of the same call, which are complete.
  void merge(const Tally& other);

  /// A shortcut that missed in one panel would probably miss in the next.
  void note_miss() { has_missed_ = true; }
  [[nodiscard]] bool has_missed() const { return has_missed_; }

  [[nodiscard]] Completion completion() const;

 private:
  Completion completion_;
  std::optional<Norms> norms_ = Norms{};
  bool has_missed_ = false;
};

} // namespace gemmsmith::execute
