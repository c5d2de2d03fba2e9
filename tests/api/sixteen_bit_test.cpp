#include "io/element.hpp"
#include "support/spy.hpp"
#include "support/trial.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace gemmsmith::test {
namespace {

using Bits = std::vector<std::uint16_t>;

constexpr std::array narrow_types{Type::f16, Type::bf16};

Bits all_patterns() {
  Bits patterns(1U << 16U);
  std::iota(patterns.begin(), patterns.end(), std::uint16_t{0});
  return patterns;
}

std::vector<double> values_of(Type type, const Bits& bits) {
  std::vector<double> values(bits.size());
  io::read_values(type, std::as_bytes(std::span{bits}), values);
  return values;
}

View column(Type type, const void* data, std::size_t count) {
  return View{gemmsmith_host_view(static_cast<gemmsmith_type>(type), data,
                                  static_cast<Index>(count), 1, 1, 1)};
}

/// out = c, through the conversions of both their types.
void convert(Type operands, const View& c, const View& out) {
  const gemmsmith_view a =
      gemmsmith_host_view(static_cast<gemmsmith_type>(operands), nullptr, c.raw().rows, 0, 0, 0);
  const gemmsmith_view b = gemmsmith_host_view(a.type, nullptr, 0, 1, 0, 0);
  gemm(shared_context(), View{a}, View{b}, out, {.beta = 1, .c_input = c});
}

/// A device may flush what is denormal in f32, as it passes through the arithmetic.
bool is_same(double actual, double expected, double input) {
  const bool may_flush = !tested_device().has_f32_denormals && std::abs(input) < 0x1p-126;
  return std::isnan(expected) ? std::isnan(actual)
                              : actual == expected || (may_flush && actual == 0);
}

TEST(SixteenBit, EveryBitPatternWidensExactly) {
  const Bits patterns = all_patterns();
  for (const Type type : narrow_types) {
    std::vector<float> widened(patterns.size());
    convert(type, column(type, patterns.data(), patterns.size()),
            column(Type::f32, widened.data(), widened.size()));
    const std::vector<double> expected = values_of(type, patterns);
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      ASSERT_TRUE(is_same(widened[i], expected[i], expected[i]))
          << core::name_of(type) << " " << i << " became " << widened[i];
    }
  }
}

TEST(SixteenBit, EveryValueAndEveryTieRoundsToNearestEven) {
  for (const Type type : narrow_types) {
    const std::vector<double> values = values_of(type, all_patterns());
    // NaNs whose payloads lie in the dropped bits alone, or would carry, and the ends of the range.
    std::vector inputs{std::bit_cast<float>(0x7f800001U), std::bit_cast<float>(0xffffffffU),
                       3.4e38F, 1e5F, -1e-30F};
    for (std::size_t i = 1; i < values.size(); ++i) {
      // The tie above each value, as far away as the one below wherever the spacing is even.
      const auto tie = static_cast<float>(values[i] + (values[i] - values[i - 1]) / 2);
      const auto below = static_cast<float>((values[i] + values[i - 1]) / 2);
      const float chosen = i + 1 < values.size() && std::isinf(values[i + 1]) ? tie : below;
      inputs.insert(inputs.end(),
                    {static_cast<float>(values[i]), chosen, std::nextafter(chosen, 0.0F),
                     std::nextafter(chosen, 2 * chosen)});
    }
    Bits rounded(inputs.size());
    convert(type, column(Type::f32, inputs.data(), inputs.size()),
            column(type, rounded.data(), rounded.size()));
    const std::vector<double> actual = values_of(type, rounded);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      ASSERT_TRUE(is_same(actual[i], io::rounded_to(type, inputs[i]), inputs[i]))
          << fmt::format("{} {:a} became {:a}", core::name_of(type), inputs[i], actual[i]);
    }
  }
}

TEST(SixteenBit, TailsOfVectorsAreSummed) {
  constexpr std::array<Float16, 3> one_two_three{{{0x3c00}, {0x4000}, {0x4200}}};
  std::vector<Float16> a;
  for (const Float16 value : one_two_three) a.insert(a.end(), 5, value);
  Bits c(3);
  gemm(shared_context(), row_major(a.data(), 3, 5), row_major(a.data(), 5, 1),
       column(Type::f16, c.data(), 3));
  EXPECT_THAT(values_of(Type::f16, c), testing::ElementsAre(5, 10, 15));
}

#ifdef __FLT16_MAX__
__extension__ static_assert(type_of<const _Float16> == Type::f16);
#endif

// The sums pass 256, beyond which bf16 lacks integers, so a second rounding would show.
constexpr Shape deep{.m = 21, .n = 37, .k = 3000};

TEST(SixteenBit, SlabsOfTheCpuKernelRoundOnce) {
  for (const char* text : {"cpu:block_m=6", "cpu:prepack=0,dynamic=0,block_m=6,block_n=16"}) {
    EXPECT_TRUE(passes(
        {.type = Type::bf16, .shape = deep, .beta = 2, .plan = using_kernel(kernel_named(text))}));
  }
}

TEST(SixteenBit, PanelsOfAPlanRoundOnce) {
  for (const char* text :
       {"plain", "cpu", "tiled:tile_m=16,tile_n=16,wave_m=16,wave_n=16,thread_m=4,thread_n=4"}) {
    const kernels::Kernel kernel = kernel_named(text);
    const Shape tile = kernel.family->granule(kernel.config);
    const Shape panel{.m = core::round_up(12, tile.m), .n = core::round_up(16, tile.n), .k = 800};
    EXPECT_TRUE(passes(
        {.type = Type::bf16, .shape = deep, .beta = 2, .plan = using_kernel(kernel, panel)}));
  }
}

TEST(SixteenBit, PanelsOfHostOperandsRoundOnceWithinTheLimit) {
  constexpr std::uint64_t limit = 32U << 10U;
  const Context context = copying_context({.memory_limit = limit});
  const Placement host{.on_host = true};
  {
    const Spy spy;
    EXPECT_TRUE(
        passes({.type = Type::bf16, .shape = deep, .a = host, .b = host, .out = host, .beta = 2},
               context));
    EXPECT_TRUE(passes({.type = Type::bf16,
                        .output_type = Type::f32,
                        .c_input_type = Type::bf16,
                        .shape = deep,
                        .a = host,
                        .b = host,
                        .out = host,
                        .c_input = host,
                        .beta = 2},
                       context));
    EXPECT_TRUE(passes({.type = Type::bf16,
                        .c_input_type = Type::f32,
                        .shape = deep,
                        .a = host,
                        .b = host,
                        .out = host,
                        .c_input = host,
                        .beta = 2},
                       context));
    EXPECT_LE(spy.bytes->peak, limit);
  }
  EXPECT_TRUE(
      passes({.type = Type::bf16, .shape = deep, .a = host, .b = host, .beta = 2}, context));
}

TEST(SixteenBit, OtherMixturesOfTypesAreRefused) {
  const std::array<double, 4> memory{};
  const auto refusal = [&](Type a, Type b, Type c, Type out) {
    return error_of([&] {
      gemm(shared_context(), column(a, memory.data(), 1), column(b, &memory[1], 1),
           column(out, &memory[2], 1), {.beta = 1, .c_input = column(c, &memory[3], 1)});
    });
  };
  using enum Type;
  EXPECT_EQ(refusal(f16, bf16, f32, f32), "A is f16 but B is bf16; they must be the same");
  EXPECT_EQ(refusal(f16, f16, f16, c64), "A is f16 but C is c64; it must be real too");
  EXPECT_EQ(refusal(bf16, bf16, c64, f32), "A is bf16 but c_input is c64; it must be real too");
}

TEST(SixteenBit, OverlapIsSeenBetweenElementsOfDifferentSizes) {
  alignas(float) std::array<Float16, 12> memory{};
  const std::array<Float16, 1> b{};
  // The output has the halves 0, 1, 4 and 5.
  const View out{gemmsmith_host_view(GEMMSMITH_F32, memory.data(), 2, 1, 2, 1)};
  const auto multiply = [&](std::size_t first, Index stride) {
    gemm(shared_context(), strided(&memory.at(first), 2, 1, stride, 1), row_major(b.data(), 1, 1),
         out);
  };
  EXPECT_NO_THROW(multiply(2, 1));
  EXPECT_NO_THROW(multiply(3, 3));
  EXPECT_THAT(error_of([&] { multiply(3, 2); }), HasSubstr("shares elements with A"));
  EXPECT_THAT(error_of([&] { multiply(4, 4); }), HasSubstr("shares elements with A"));
  EXPECT_THAT(error_of([&] {
                gemm(shared_context(), row_major(&memory[8], 2, 1), row_major(b.data(), 1, 1), out,
                     {.beta = 1, .c_input = strided(memory.data(), 2, 1, 2, 1)});
              }),
              HasSubstr("with c_input"));
}

} // namespace
} // namespace gemmsmith::test
