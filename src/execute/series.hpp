#pragma once

#include "execute/roles.hpp"

#include <functional>
#include <vector>

namespace gemmsmith::execute {

/// The most products in a group, or in a batch that has lists of offsets.
inline constexpr Index most_listed_products = Index{1} << 22;

/// Validated products, none of them empty, that one kernel can take any number at a time.
struct Series {
  /// The first of them, with the kind and the count of the whole, and its strides if it is strided.
  Call call;
  /// Turns any of them into the one with that index. Only layouts and host pointers change.
  std::function<void(Index, Call&)> place = [](Index, Call&) {};
  /// The caller's number for each, or else for the first, from which the others follow.
  std::vector<Index> numbers{0};
  /// Whether its one product is a whole batch, whose matrices continue each other.
  bool is_folded = false;
  /// Whether its outputs only stand in for the caller's.
  bool is_staged = false;
};

inline Index count_of(const Series& series) { return series.call.batch.count; }

inline Index number_of(const Series& series, Index index) {
  if (series.numbers.size() == 1) return series.numbers.front() + index;
  return series.numbers[static_cast<std::size_t>(index)];
}

/// As a call of its own.
Call product_of(const Series& series, Index index);

/// `count` of its products from `first` on. It refers to `series`.
Series slice_of(const Series& series, Index first, Index count);

/// The call that plans are made for. With a table, it has the largest sizes and strides, and the
/// alignment that all matrices share.
Call envelope_of(const Series& series);

} // namespace gemmsmith::execute
