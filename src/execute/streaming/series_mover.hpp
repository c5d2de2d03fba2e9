#pragma once

#include "execute/series.hpp"
#include "execute/streaming/link.hpp"
#include "plan/tiling.hpp"

namespace gemmsmith::execute {

/// Lays out the host operands of a run of products in one slot, and moves them there. A matrix that
/// all of a series share travels once.
class SeriesMover {
 public:
  /// An operand that is not copied stays where it is.
  SeriesMover(const Series& series, bool copies_inputs, bool copies_output);

  /// Only its sizes.
  [[nodiscard]] plan::HostBatch sizes() const;

  /// Makes room in a slot for that many products, and gives the slot's bytes.
  Index share_out(Index capacity);

  [[nodiscard]] Link::Needs link_needs() const;

  struct Staged {
    Series series;        ///< with stand-ins; it refers to the original
    HostMatrices results; ///< where its outputs belong, if they were copied
  };

  /// Of `run`, a slice of the series. `has_shared` says that the slot has held another.
  Staged upload(const Series& run, Link& link, cl_mem slot, bool has_shared) const;

  void download(const Staged& staged, Link& link, cl_mem slot) const;

 private:
  /// An operand's part of a slot.
  struct Place {
    bool is_copied = false, is_shared = true, by_columns = false;
    /// A double, since matrices whose rows overlap can have more bytes than an Index counts.
    double matrix_bytes = 0;
    Index start = 0, bytes = 0;
  };

  void find_shared_matrices(const Series& series);

  PerRole<Place> places_;
  bool c_has_the_outputs_place_, overwrites_c_;
};

} // namespace gemmsmith::execute
