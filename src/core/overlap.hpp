// Whether matrices share elements. Intersecting address ranges do not tell: the blocks of one array
// interleave. Layouts here are not empty, and their positions lie in [0, 2^61).
#pragma once

#include "core/layout.hpp"

namespace gemmsmith::core {

/// Whether two different (row, column) pairs are the same element. Exact.
bool overlaps_itself(const Layout& layout);

/// Whether a common element was found. Exact and immediate for blocks of one array; with unrelated
/// strides the search gives up, answering false, after about a million steps.
bool provably_overlap(const Layout& one, const Layout& other);

} // namespace gemmsmith::core
