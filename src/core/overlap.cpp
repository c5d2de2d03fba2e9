#include "core/overlap.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <span>

namespace gemmsmith::core {
namespace {

constexpr int search_budget = 1 << 20;

/// stride * x, for a whole number x from 0 to `most`.
struct Term {
  Index stride = 0, most = 0;
};

/// Whether `terms`, largest stride first, can sum to `target`.
// NOLINTNEXTLINE(misc-no-recursion): one level for each of at most four terms
bool can_sum_to(std::span<const Term> terms, Index target, int& budget) {
  if (terms.empty()) return target == 0;
  const Term term = terms.front();
  const auto rest = terms.subspan(1);
  Index rest_most = 0;
  Index divisor = term.stride;
  for (const Term& later : rest) {
    rest_most += later.stride * later.most;
    divisor = std::gcd(divisor, later.stride);
  }
  if (target % divisor != 0) return false;

  const Index lowest = ceil_div(std::max<Index>(target - rest_most, 0), term.stride);
  const Index highest = std::min(term.most, target / term.stride);
  for (Index x = lowest; x <= highest && --budget > 0; ++x) {
    if (can_sum_to(rest, target - x * term.stride, budget)) return true;
  }
  return false;
}

} // namespace

bool overlaps_itself(const Layout& layout) {
  const auto [offset, rows, cols, row_stride, col_stride] = canonical(layout);
  if ((rows > 1 && row_stride == 0) || (cols > 1 && col_stride == 0)) return true;
  if (rows == 1 || cols == 1) return false;
  // The shortest move that returns to an element: col_stride / d rows against row_stride / d
  // columns.
  const Index divisor = std::gcd(row_stride, col_stride);
  return std::abs(col_stride) / divisor < rows && std::abs(row_stride) / divisor < cols;
}

bool provably_overlap(const Layout& one, const Layout& other) {
  const auto up = reach_of(one);
  const auto down = reach_of(other);
  if (!up || !down || up->last < down->first || down->last < up->first) return false;

  // Steps up from the first element of one and down from the last of the other must meet.
  std::array<Term, 4> terms;
  std::size_t count = 0;
  for (const Layout& layout : {canonical(one), canonical(other)}) {
    for (const Term term : {Term{.stride = std::abs(layout.row_stride), .most = layout.rows - 1},
                            Term{.stride = std::abs(layout.col_stride), .most = layout.cols - 1}}) {
      if (term.stride == 0) continue;
      Term* const known_end = terms.data() + count;
      Term* const same = std::ranges::find(terms.data(), known_end, term.stride, &Term::stride);
      if (same == known_end) ++count;
      *same = {.stride = term.stride, .most = same->most + term.most};
    }
  }
  std::ranges::sort(terms, std::greater{}, &Term::stride);
  int budget = search_budget;
  return can_sum_to(std::span{terms}.first(count), down->last - up->first, budget);
}

} // namespace gemmsmith::core
