// Products that may differ in everything but their options.
#pragma once

#include "execute/series.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::execute {

struct Group {
  Call common; ///< the options, without operands
  Index count = 0;
  std::function<Call(Index)> product;
};

/// As `validated`, for a group: its products in buckets of like ones, without those that have
/// nothing to do.
std::vector<Series> series_of(const Group& group, const runtime::Queue& queue);

} // namespace gemmsmith::execute
