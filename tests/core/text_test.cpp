#include "core/text.hpp"

#include "core/shape.hpp"
#include "support/helpers.hpp"

namespace gemmsmith::test {
namespace {

TEST(Text, ByteSizesAreInPowersOf1024) {
  EXPECT_EQ(core::parse_byte_size("4096", "x"), 4096);
  EXPECT_EQ(core::parse_byte_size("256M", "x"), 256 << 20);
  EXPECT_EQ(core::parse_byte_size(" 1.5 GiB", "x"), 3 << 29);
  EXPECT_EQ(core::parse_byte_size("2kb", "x"), 2048);
  for (const char* bad : {"", "0", "-1M", "M", "1X", "1MM", "nan", "inf", "1e30", "1,5G"}) {
    EXPECT_THAT(error_of([&] { core::parse_byte_size(bad, "--limit"); }), HasSubstr("--limit is"))
        << bad;
  }
}

TEST(Text, ShapeHasThreePositiveSizes) {
  EXPECT_EQ(core::parse_shape("1x22X333"), (core::Shape{.m = 1, .n = 22, .k = 333}));
  for (const char* bad :
       {"", "4", "4x4", "4x4x4x4", "4x0x4", "4x-4x4", "4xx4", "1x1x99999999999999999999"}) {
    EXPECT_THAT(error_of([&] { core::parse_shape(bad); }), HasSubstr("MxNxK")) << bad;
  }
}

TEST(Text, ExcerptCannotSteerATerminal) {
  EXPECT_EQ(core::excerpt("a\x1b[2J\nb"), "a?[2J?b");
  EXPECT_EQ(core::excerpt("abcdef", 3), "abc...");
}

} // namespace
} // namespace gemmsmith::test
