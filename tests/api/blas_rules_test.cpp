#include "support/trial.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <limits>
#include <random>

namespace gemmsmith::test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Mesa's software GPU would take minutes over the larger sizes.
bool is_slow() { return tested_device().architecture == core::ArchitectureId::llvmpipe; }

View square(const DeviceMatrix& matrix, bool transposed) {
  return transposed ? matrix.view().transposed() : matrix.view();
}

TEST(BlasRules, BetaZeroNeverReadsC) {
  for (const Index size : {32, is_slow() ? 36 : 1024}) {
    const DeviceMatrix ones(shared_context(), size, size, 1);
    for (const int order : {0, 1, 2, 3}) {
      const DeviceMatrix c(shared_context(), size, size, nan);
      gemm(shared_context(), square(ones, order / 2 == 1), square(ones, order % 2 == 1), c.view())
          .wait();
      EXPECT_THAT(c.read(), Each(static_cast<float>(size)));
    }
  }
}

TEST(BlasRules, AlphaZeroNeverReadsAOrBAndScalesC) {
  const DeviceMatrix a(shared_context(), 9, 9, nan);
  const DeviceMatrix c(shared_context(), 9, 9, 7);
  gemm(shared_context(), a.view(), a.view(), c.view(), {.alpha = 0, .beta = 2}).wait();
  EXPECT_THAT(c.read(), Each(14));

  const float* const nowhere = nullptr;
  gemm(shared_context(), row_major(nowhere, 9, 5), row_major(nowhere, 5, 9), c.view(), {.alpha = 0})
      .wait();
  EXPECT_THAT(c.read(), Each(0));
}

TEST(BlasRules, KZeroScalesCWhateverAlphaIs) {
  const float* const nowhere = nullptr;
  std::vector<float> c{7, -0.0F, 7, 7};
  gemm(shared_context(), row_major(nowhere, 2, 0), row_major(nowhere, 0, 2),
       row_major(c.data(), 2, 2), {.alpha = HUGE_VAL, .beta = 2});
  EXPECT_THAT(c, ElementsAre(14, 0, 14, 14));
  if (!is_slow()) {
    EXPECT_TRUE(std::signbit(c[1]));
  }
}

TEST(BlasRules, AlphaZeroAndBetaOneCopiesCInput) {
  EXPECT_TRUE(passes({.shape = {.m = 5, .n = 6, .k = 7},
                      .c_input = Placement{.by_columns = true},
                      .alpha = 0,
                      .beta = 1}));
  EXPECT_TRUE(passes({.shape = {.m = 5, .n = 6, .k = 7}, .alpha = 0, .beta = 1}));
}

TEST(BlasRules, EmptyProductSucceeds) {
  for (const Shape shape :
       {Shape{.m = 0, .n = 3, .k = 3}, Shape{.m = 3, .n = 0, .k = 3}, Shape{}}) {
    EXPECT_TRUE(passes({.shape = shape}));
    EXPECT_TRUE(passes({.shape = shape, .out = {.on_host = true}}));
  }
}

TEST(BlasRules, EdgeTilesAreExact) {
  for (Index n = 1; n <= 17; n += is_slow() ? 4 : 1) {
    const Shape shape{.m = 5, .n = n, .k = 5};
    EXPECT_TRUE(passes({.shape = shape, .b = {.by_columns = true}}));
    EXPECT_TRUE(passes({.shape = shape, .a = {.by_columns = true}}));
  }
}

TEST(BlasRules, VectorTailsAreSummed) {
  const std::vector<float> a{1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3};
  const std::vector<float> b(5, 1);
  std::vector<float> c(3);
  gemm(shared_context(), row_major(a.data(), 3, 5), row_major(b.data(), 5, 1),
       row_major(c.data(), 3, 1));
  EXPECT_THAT(c, ElementsAre(5, 10, 15));
}

// llvmpipe ends a work-item's loops after 65535 iterations without a word.
TEST(BlasRules, DeepProductIsExact) {
  EXPECT_TRUE(passes({.shape = {.m = 3, .n = 5, .k = 100'001}}));
}

TEST(BlasRules, InfinityAndNanReachOnlyTheirOwnRowsAndColumns) {
  const std::vector<float> a{infinity, 1, 1, 1, 1, 1, 1, 1, 1};
  const std::vector<float> b{1, 0, 1, 1, 1, 1, 1, 1, nan};
  std::vector<float> c(9);
  gemm(shared_context(), row_major(a.data(), 3, 3), row_major(b.data(), 3, 3),
       row_major(c.data(), 3, 3));
  const auto is_nan = testing::IsNan();
  EXPECT_THAT(c, ElementsAre(infinity, is_nan, is_nan, 3, 2, is_nan, 3, 2, is_nan));
}

TEST(BlasRules, ZeroStridesBroadcastAnInput) {
  const std::vector<float> row{1, 2, 3};
  std::vector<float> c(4);
  gemm(shared_context(), strided(row.data(), 2, 3, 0, 1), strided(row.data(), 3, 2, 0, 1),
       row_major(c.data(), 2, 2));
  EXPECT_THAT(c, ElementsAre(6, 12, 6, 12));
}

// The trailing update of an LU factorisation: three blocks of one column-major array.
TEST(BlasRules, InterleavedBlocksOfOneArrayAreFine) {
  const auto update = [](auto at) {
    gemm(shared_context(), col_major(at(2), 4, 2, 6), col_major(at(12), 2, 4, 6),
         col_major(at(14), 4, 4, 6), {.alpha = -1, .beta = 1})
        .wait();
  };
  std::vector<float> expected(36, 1);
  for (std::size_t i = 0; i < 16; ++i) expected[14 + i / 4 * 6 + i % 4] = -1;

  std::vector<float> host(36, 1);
  update([&](std::size_t offset) { return host.data() + offset; });
  EXPECT_EQ(host, expected);

  const DeviceMatrix device(shared_context(), 6, 6, 1);
  update([&](std::size_t offset) {
    return DevicePointer<float>{.buffer = device.buffer()(), .offset = offset};
  });
  EXPECT_EQ(device.read(), expected);
}

TEST(BlasRules, GapsBetweenHostRowsAreNeverTouched) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  constexpr std::size_t size = 5;
  const std::size_t bytes = page * 2 * 3 * size;
  void* const mapping = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  // Each row ends where a page that cannot be touched begins.
  const std::size_t pitch = 2 * page / sizeof(float);
  const auto row = [&](std::size_t i) {
    return static_cast<float*>(mapping) + i * pitch + pitch / 2 - size;
  };
  for (std::size_t i = 0; i < 3 * size; ++i) {
    ASSERT_EQ(::mprotect(static_cast<float*>(mapping) + i * pitch, page, PROT_READ | PROT_WRITE),
              0);
    std::fill_n(row(i), size, 1);
  }
  const auto view = [&](std::size_t first) { return row_major(row(first), size, size, pitch); };
  gemm(shared_context(), view(0), view(size), view(2 * size), {.beta = 1});
  for (std::size_t i = 2 * size; i < 3 * size; ++i)
    EXPECT_THAT(std::vector(row(i), row(i) + size), Each(6));
  ::munmap(mapping, bytes);
}

TEST(Planned, RandomCallsAreRightWhereverTheirOperandsLie) {
  std::mt19937 random(1);
  const auto below = [&random](unsigned limit) { return static_cast<Index>(random() % limit); };
  const auto placement = [&] {
    return Placement{.by_columns = below(2) == 0,
                     .offset = below(5),
                     .gap = below(3),
                     .step = std::array<Index, 6>{1, 1, 1, 1, 3, -2}.at(random() % 6),
                     .trailing = 9,
                     .on_host = below(2) == 0};
  };
  // Nearly every call here is another program on a GPU.
  for (unsigned seed = 0; seed < (tested_device().is_cpu ? 300U : 30U); ++seed) {
    const unsigned most = seed % 10 == 0 ? 300 : 40;
    Trial trial{.type = supported_types().at(seed % supported_types().size()),
                .shape = {.m = 1 + below(most), .n = 1 + below(most), .k = below(2 * most)},
                .a = placement(),
                .b = placement(),
                .out = placement(),
                .alpha = static_cast<double>(below(5) - 1),
                .beta = static_cast<double>(below(3) - 1),
                .exact = seed % 3 != 0,
                .seed = seed};
    if (below(3) == 0) trial.c_input = placement();
    ASSERT_TRUE(passes(trial));
  }
}

TEST(Planned, TheSameCallGivesTheSameBits) {
  constexpr Index size = 300;
  std::mt19937 random(1);
  std::vector<float> a(size * size);
  for (float& value : a) value = std::uniform_real_distribution<float>(-1, 1)(random);
  const auto squared = [&a](const Context& context) {
    std::vector<float> c(a.size());
    gemm(context, row_major(a.data(), size, size), row_major(a.data(), size, size),
         row_major(c.data(), size, size));
    return c;
  };
  const std::vector<float> first = squared(shared_context());
  for (int i = 0; i < 5; ++i) EXPECT_EQ(squared(Context{}), first);
}

} // namespace
} // namespace gemmsmith::test
