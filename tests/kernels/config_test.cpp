#include "kernels/kernel.hpp"
#include "kernels/tiled/config.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

namespace gemmsmith::test {
namespace {

kernels::TileLayout layout_for(const core::Access& access, core::Index lines) {
  const kernels::TileJob job{
      .lines = 128, .depth = 8, .threads = 128, .max_width = 4, .padding = 4};
  return kernels::lay_out_tile(job, access, lines, Type::f32).value_or(kernels::TileLayout{});
}

TEST(TileLayout, LoadsAreAsWideAsAlignmentAllowsWhateverTheSize) {
  EXPECT_EQ(layout_for({.line_stride = 4100, .k_stride = 1, .alignment = 4}, 4097).width, 4);
  EXPECT_EQ(layout_for({.line_stride = 1, .k_stride = 4100, .alignment = 4}, 4097).width, 4);
  EXPECT_EQ(layout_for({.line_stride = 4098, .k_stride = 1, .alignment = 4}, 4096).width, 2);
  EXPECT_EQ(layout_for({.line_stride = 4096, .k_stride = 1, .alignment = 2}, 4096).width, 2);
  EXPECT_EQ(layout_for({.line_stride = 4097, .k_stride = 1, .alignment = 4}, 4096).width, 1);
  EXPECT_EQ(layout_for({.line_stride = 4096, .k_stride = 2, .alignment = 4}, 4096).width, 1);
}

TEST(TileLayout, IsRaggedOnlyWhereAVectorCanCrossTheEdge) {
  EXPECT_TRUE(layout_for({.line_stride = 1, .k_stride = 4100, .alignment = 4}, 4097).ragged);
  EXPECT_FALSE(layout_for({.line_stride = 1, .k_stride = 4100, .alignment = 4}, 4092).ragged);
  EXPECT_FALSE(layout_for({.line_stride = 4100, .k_stride = 1, .alignment = 4}, 4097).ragged);
}

TEST(KernelText, ReadsBackWhatItWrites) {
  const auto kernel = kernels::parse_kernel("tiled:tile_k=16, band=2", Type::f32, rx580());
  EXPECT_EQ(kernels::label(kernel), "tiled 128x128x16/8x8");
  EXPECT_EQ(kernels::parse_kernel(kernels::to_string(kernel), Type::f64, h100()), kernel);
}

TEST(KernelText, TakesOnlyKnownNamesAndNumbers) {
  const auto refusal = [](const char* text) {
    return error_of([&] { kernels::parse_kernel(text, Type::f32, rx580()); });
  };
  EXPECT_THAT(refusal("fast"), HasSubstr("wgmma mma tiled skinny direct cpu stream sparse plain"));
  for (const char* text :
       {"tiled:tile=4", "tiled:tile_k", "tiled:tile_k=8;#include", "tiled:tile_k=4294967304"}) {
    EXPECT_THAT(refusal(text), HasSubstr("tile_m tile_n"));
  }
}

TEST(KernelText, ConfigThatCannotRunSaysWhy) {
  const auto objection = [](const char* text) {
    const auto problem = core::dense_problem(Type::f32, {.m = 64, .n = 64, .k = 64});
    return kernels::objection(kernels::parse_kernel(text, Type::f32, rx580()), problem, rx580())
        .value_or("");
  };
  EXPECT_EQ(objection("tiled"), "");
  EXPECT_THAT(objection("tiled:thread_m=0"), HasSubstr("thread_m is 0"));
  EXPECT_THAT(objection("tiled:wave_m=48"), HasSubstr("must divide"));
  EXPECT_THAT(objection("tiled:thread_m=4"), HasSubstr("512 work-items"));
  EXPECT_THAT(objection("tiled:tile_k=32"), HasSubstr("local memory"));
  EXPECT_THAT(objection("tiled:stages=1,overlap=1"), HasSubstr("2 stages"));
  EXPECT_THAT(objection("cpu:vector_width=3"), HasSubstr("power of two"));
}

} // namespace
} // namespace gemmsmith::test
