#pragma once

#include "execute/algorithms/workbench.hpp"
#include "plan/range_finding.hpp"

namespace gemmsmith::execute {

/// Finds orthonormal rows Q for which Q' Q A B is near A B: a randomised range finder in blocks.
/// Every large step is a tuned product; plan/range_finding.hpp has the small ones and the
/// decisions. It waits for the device in each pass over a block.
class RangeFinder {
 public:
  /// Without `b`, of A alone. Each row of the basis also gets `spare_per_rank` elements of the
  /// workspace, for the caller.
  RangeFinder(Workbench& bench, Type real, const Operand& a, const std::optional<Operand>& b,
              const plan::RankLimits& limits, Index spare_per_rank);

  /// The basis, in the workspace, once the estimate of the relative error is within `error`.
  /// Nothing if it gives up, or has no room.
  std::optional<Operand> find(double error);

  /// The rank that it reached, and the limit as far as it had room.
  [[nodiscard]] Index rank() const { return rank_; }
  [[nodiscard]] Index most_rank() const { return limits_.most; }

  /// What lies past its own places.
  [[nodiscard]] plan::Arena spare() const { return arena_; }

 private:
  bool lay_out();
  std::vector<double> take_first_block();
  void sketch(Index first_row, Index rows);
  std::vector<double> gram_of(const Operand& block);
  void transform(std::span<const double> factors, const Operand& block, const Operand& to);

  /// Gives the samples of the next block, or zero if there is to be none.
  Index grow_by(Index samples, std::vector<double> gram);

  [[nodiscard]] Operand block_of(Index samples, std::size_t side) const;
  [[nodiscard]] Operand basis_rows(Index first, Index count) const;
  [[nodiscard]] Call product(const Operand& a, const Operand& b, const Operand& out) const;

  Workbench* bench_;
  Type real_;
  Operand a_;
  std::optional<Operand> b_;
  plan::RankLimits limits_;
  Index spare_per_rank_;

  plan::Arena arena_;
  /// A block ends with the probes, which stay in place from one block to the next. A pass of
  /// Gram-Schmidt moves it from one side to the other.
  std::array<core::Layout, 2> sides_;
  core::Layout basis_, signs_, inner_, overlaps_, square_;

  std::size_t side_ = 0;
  Index rank_ = 0, signs_drawn_ = 0;
  double scale_ = 1, goal_ = 0;
  std::vector<double> left_; ///< of the probes' squared norm, at each rank
};

} // namespace gemmsmith::execute
