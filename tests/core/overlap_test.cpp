#include "core/overlap.hpp"

#include "support/property.hpp"

#include <algorithm>
#include <set>

namespace gemmsmith::test {
namespace {

using core::Index;
using core::Layout;

Layout random_layout() {
  return {.offset = between(100, 140),
          .rows = between(1, 5),
          .cols = between(1, 5),
          .row_stride = between(-12, 12),
          .col_stride = between(-6, 6)};
}

std::set<Index> elements_of(const Layout& layout) {
  std::set<Index> elements;
  for (Index i = 0; i < layout.rows * layout.cols; ++i) {
    elements.insert(layout.offset + i / layout.cols * layout.row_stride +
                    i % layout.cols * layout.col_stride);
  }
  return elements;
}

TEST(Overlap, WithItselfAgreesWithCounting) {
  EXPECT_TRUE(rc::check([] {
    const Layout layout = random_layout();
    RC_ASSERT(core::overlaps_itself(layout) ==
              (std::ssize(elements_of(layout)) < layout.rows * layout.cols));
  }));
}

TEST(Overlap, OfTwoAgreesWithListingTheirElements) {
  EXPECT_TRUE(rc::check([] {
    const Layout one = random_layout();
    const Layout other = random_layout();
    const std::set<Index> listed = elements_of(other);
    const bool shared =
        std::ranges::any_of(elements_of(one), [&](Index at) { return listed.contains(at); });
    RC_ASSERT(core::provably_overlap({.layout = one}, {.layout = other}) == shared);
  }));
}

TEST(Overlap, IsExactForBlocksOfAHugeArray) {
  const Index half = Index{1} << 28;
  const Layout array = core::dense_rows(2 * half, 2 * half);
  const Layout left = core::sub_matrix(array, 0, 0, 2 * half, half);
  EXPECT_FALSE(core::provably_overlap({.layout = left}, {.layout = core::sub_matrix(array, 0, half, 2 * half, half)}));
  EXPECT_TRUE(
      core::provably_overlap({.layout = left}, {.layout = core::sub_matrix(array, 2 * half - 1, half - 1, 1, half)}));
}

} // namespace
} // namespace gemmsmith::test
