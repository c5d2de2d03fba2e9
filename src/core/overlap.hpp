// Whether matrices share elements. Intersecting address ranges do not tell: the blocks of one array
// interleave. Layouts here are not empty, and their bytes lie in [0, 2^60).
//
// The searches are exact and immediate for blocks of one array. With unrelated strides they give
// up, having found nothing, after about a million steps and a few more for each matrix.
#pragma once

#include "core/layout.hpp"

#include <span>

namespace gemmsmith::core {

/// A matrix in the memory that it shares with others.
struct Footprint {
  const void* memory = nullptr; ///< only compared
  Index start = 0;              ///< the byte from which the layout counts
  Layout layout{};
  int element_bytes = 1;

  bool operator==(const Footprint&) const = default;
};

/// Along which a matrix repeats, `stride` elements apart. A matrix has at most four.
struct BatchAxis {
  Index count = 1, stride = 0;
};

/// Whether two different (row, column) pairs are the same element. Exact.
bool overlaps_itself(const Layout& layout);

/// Whether an element was found twice in a batch of such matrices.
bool provably_repeats(const Layout& layout, std::span<const BatchAxis> batch);

/// Whether a common byte was found.
bool provably_overlap(const Footprint& one, const Footprint& other,
                      std::span<const BatchAxis> ones_batch = {},
                      std::span<const BatchAxis> others_batch = {});

/// Places in a list of matrices.
struct Collision {
  std::size_t written, other;
};

/// One of the first `written` matrices that shares a byte with any other, in O(n log n).
std::optional<Collision> find_collision(std::span<const Footprint> matrices, std::size_t written);

} // namespace gemmsmith::core
