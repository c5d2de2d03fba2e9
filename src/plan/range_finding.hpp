// The host's half of a randomised range finder, which grows an orthonormal basis from blocks of
// samples: the product times random signs. The last few rows of each block are *probes*, samples
// that never join the basis, so that what the basis leaves of them estimates its error. Pure.
#pragma once

#include "core/arithmetic.hpp"

#include <span>
#include <vector>

namespace gemmsmith::plan {

using core::Index;

inline constexpr Index range_probes = 8;

/// The sizes of blocks. They are few, since each may need programs of its own.
inline constexpr Index few_samples = 16, many_samples = 64;
inline constexpr Index first_samples = few_samples - range_probes;

/// Up to a rank of `patience`, it goes on unless the rank seems to be `hopeless` or more. Past that
/// it goes on only towards success, at no more than `most`.
struct RankLimits {
  Index most = 0; ///< none is tried if this is zero
  Index hopeless = 0;
  Index patience = 0;
};

/// A block, of which the basis so far has been taken out.
struct Gram {
  std::span<const double> products; ///< of each of its rows with each
  Index samples = 0;                ///< the rows before the probes
  Index normalised = 0;             ///< leading samples, by an earlier pass
  double precision = 0;             ///< the relative error of those products
};

/// One pass of Gram-Schmidt over a block.
struct Elimination {
  /// Row by row, it makes a new block of the old: the accepted samples, nearly orthonormal, and
  /// then what those leave of the others and of the probes.
  std::vector<double> transform;
  Index accepted = 0;
  Index settled = 0; ///< leading ones that are orthonormal to the working precision
  /// The probes' squared norm, before and after each sample that this pass was the first to accept.
  std::vector<double> left;
};

/// It accepts samples until no more than `goal` is left of the probes' squared norm. It passes over
/// any that cancel so far that the products cannot resolve them; a further pass can.
Elimination eliminate(const Gram& gram, double goal);

/// The size of the next block, or zero to give up. `left` has the probes' squared norm at each rank
/// so far, of which the last `latest` steps came from one block.
Index next_samples(std::span<const double> left, Index latest, double goal,
                   const RankLimits& limits);

} // namespace gemmsmith::plan
