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

core::Footprint random_footprint() {
  return {.start = between(0, 3), .layout = random_layout(), .element_bytes = 1 << between(0, 2)};
}

std::multiset<Index> bytes_of(const core::Footprint& matrix, core::BatchAxis batch = {}) {
  std::multiset<Index> bytes;
  for (const Index element : elements_of(matrix.layout)) {
    for (Index i = 0; i < batch.count * matrix.element_bytes; ++i) {
      bytes.insert(matrix.start +
                   (element + i % batch.count * batch.stride) * matrix.element_bytes +
                   i / batch.count);
    }
  }
  return bytes;
}

bool intersect(const std::multiset<Index>& one, const std::multiset<Index>& other) {
  return std::ranges::any_of(one, [&](Index at) { return other.contains(at); });
}

TEST(Overlap, OfBatchesAgreesWithListingTheirBytes) {
  EXPECT_TRUE(rc::check([] {
    const core::Footprint one = random_footprint(), other = random_footprint();
    const std::array batch{core::BatchAxis{.count = between(1, 3), .stride = between(-14, 40)}};
    const std::multiset<Index> bytes = bytes_of(one, batch[0]);
    RC_ASSERT(core::provably_overlap(one, other, batch) == intersect(bytes, bytes_of(other)));
    const bool repeats =
        core::overlaps_itself(one.layout) || std::ranges::adjacent_find(bytes) != bytes.end();
    RC_ASSERT(core::provably_repeats(one.layout, batch) == repeats);
  }));
}

TEST(Overlap, InAListAgreesWithTryingEveryPair) {
  EXPECT_TRUE(rc::check([] {
    // The list grows for as long as it stays free of collisions.
    std::vector<core::Footprint> list;
    std::size_t written = 0;
    std::multiset<Index> outputs, all;
    for (int attempt = 0; attempt < 20; ++attempt) {
      const core::Footprint matrix = random_footprint();
      const std::multiset<Index> bytes = bytes_of(matrix);
      const bool is_written = between(0, 1) == 1;
      std::vector<core::Footprint> longer = list;
      longer.insert(is_written ? longer.begin() : longer.end(), matrix);
      const auto found = core::find_collision(longer, written + (is_written ? 1 : 0));
      RC_ASSERT(found.has_value() == intersect(bytes, is_written ? all : outputs));
      if (found) {
        RC_ASSERT(intersect(bytes_of(longer[found->written]), bytes_of(longer[found->other])));
        continue;
      }
      list = longer;
      all.insert(bytes.begin(), bytes.end());
      if (!is_written) continue;
      outputs.insert(bytes.begin(), bytes.end());
      ++written;
    }
  }));
}

TEST(Overlap, InAListIsExactForManyTilesOfOneArray) {
  // Comparing every pair whose ranges intersect would give up long before the last.
  const Layout array = core::dense_rows(4, 2 << 14);
  std::vector<core::Footprint> tiles;
  tiles.reserve(2 << 14);
  for (Index i = 0; i < 2 << 14; ++i) {
    tiles.push_back({.layout = core::sub_matrix(array, i % 2 * 2, i / 2 * 2, 2, 2)});
  }
  EXPECT_FALSE(core::find_collision(tiles, tiles.size()));
  --tiles.back().layout.offset;
  EXPECT_TRUE(core::find_collision(tiles, tiles.size()));
}

TEST(Overlap, IsExactForBlocksOfAHugeArray) {
  const Index half = Index{1} << 28;
  const Layout array = core::dense_rows(2 * half, 2 * half);
  const Layout left = core::sub_matrix(array, 0, 0, 2 * half, half);
  EXPECT_FALSE(core::provably_overlap(
      {.layout = left}, {.layout = core::sub_matrix(array, 0, half, 2 * half, half)}));
  EXPECT_TRUE(core::provably_overlap(
      {.layout = left}, {.layout = core::sub_matrix(array, 2 * half - 1, half - 1, 1, half)}));
}

} // namespace
} // namespace gemmsmith::test
