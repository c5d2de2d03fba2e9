#include "inspect/report.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <cstring>
#include <functional>

namespace gemmsmith::test {
namespace {

using namespace inspect;

constexpr std::uint64_t all_lanes = ~std::uint64_t{0};
using Address = std::function<unsigned(unsigned)>;

std::vector<std::uint32_t> addresses_of(const Address& address, unsigned first, unsigned lanes) {
  std::vector<std::uint32_t> addresses(lanes);
  for (unsigned lane = 0; lane < lanes; ++lane) addresses[lane] = address(first + lane);
  return addresses;
}

/// `code` in the frame that clang gives a kernel.
Listing listing_of(std::string_view code) {
  return read_listing(fmt::format(R"(
k:
  enable_sgpr_private_segment_buffer = 0
  enable_sgpr_dispatch_ptr = 0
  enable_sgpr_queue_ptr = 0
  enable_sgpr_kernarg_segment_ptr = 1
  .end_amd_kernel_code_t
  {}
  s_endpgm
.Lfunc_end0:
; NumSgprs: 8
; NumVgprs: 16
; ScratchSize: 0
; LDSByteSize: 0
)",
                                  code),
                      "k");
}

Trace run(const Listing& listing) {
  return trace(listing, chip_named("gfx803"), {.group_size = 64});
}

std::pair<Index, int> cycles_and_ways(std::string_view instruction, const Address& address,
                                      std::uint64_t active = all_lanes) {
  const auto access = local_access(listing_of(instruction).instructions.front());
  const BankCost cost =
      bank_cost(access.value_or(LocalAccess{}), addresses_of(address, 0, 64), active);
  return {cost.cycles, cost.ways};
}

Address every(unsigned bytes) {
  return [bytes](unsigned lane) { return lane * bytes; };
}

using Cost = std::pair<Index, int>;

TEST(Banks, AdjacentElementsAndBroadcastsDoNotConflict) {
  EXPECT_EQ(cycles_and_ways("ds_read_b32 v1, v0", every(4)), Cost(2, 1));
  EXPECT_EQ(cycles_and_ways("ds_read_u16 v1, v0", every(2)), Cost(2, 1));
  EXPECT_EQ(cycles_and_ways("ds_read_b64 v[1:2], v0", every(8)), Cost(4, 1));
  EXPECT_EQ(cycles_and_ways("ds_read_b128 v[1:4], v0 offset:16", every(16)), Cost(8, 1));
  EXPECT_EQ(cycles_and_ways("ds_read_b128 v[1:4], v0", every(0)), Cost(8, 1));
  EXPECT_EQ(cycles_and_ways("ds_write2st64_b32 v0, v1, v2 offset1:1", every(4)), Cost(4, 1));
}

TEST(Banks, ActiveLanesOfOnePhaseQueueAtABank) {
  EXPECT_EQ(cycles_and_ways("ds_write_b32 v0, v1", every(8)), Cost(4, 2));
  EXPECT_EQ(cycles_and_ways("ds_write_b32 v0, v1", every(128)), Cost(64, 32));
  EXPECT_EQ(cycles_and_ways("ds_write_b32 v0, v1", every(128), 0x1'0000'0007), Cost(4, 3));
  // The data of one ds_read_b128, at half the speed.
  EXPECT_EQ(cycles_and_ways("ds_read2_b64 v[1:4], v0 offset1:1", every(16)), Cost(16, 2));
}

TEST(Banks, AWideReadMustSuitBothOrdersOfLanes) {
  // Each eight neighbours cover the banks, but lanes 0-3 and 20-23 want the same ones.
  const auto swapped = [](unsigned lane) { return 16 * (lane ^ (lane / 16 % 2 * 4)); };
  EXPECT_EQ(cycles_and_ways("ds_write_b128 v0, v[1:4]", swapped), Cost(8, 1));
  EXPECT_EQ(cycles_and_ways("ds_read_b128 v[1:4], v0", swapped), Cost(16, 2));
}

TEST(MainLoop, CountsAnInnerLoopAsOftenAsItRuns) {
  const Listing listing = listing_of(R"(
  s_mov_b32 s2, 5
.LBB0_1:
  flat_load_dword v1, v[2:3]
  s_mov_b32 s3, 0
.LBB0_2:
  v_mac_f32_e32 v4, v5, v6
  v_fma_f32 v7, v5, v6, v7
  s_add_i32 s3, s3, 1
  s_cmp_lt_u32 s3, 6
  s_cbranch_scc1 .LBB0_2
  flat_load_dword v8, v[2:3]
  s_waitcnt vmcnt(1)
  v_mov_b32_e32 v5, v1
  v_mad_u32_u24 v2, v0, 4, v2
  s_waitcnt vmcnt(0)
  s_addk_i32 s2, 0xffff
  s_cmp_eq_u32 s2, 0
  s_cbranch_scc0 .LBB0_1
  v_mac_f32_e32 v4, v5, v6)");
  const MainLoop loop = main_loop(listing, run(listing));
  EXPECT_EQ(loop.rounds, 5);
  EXPECT_DOUBLE_EQ(loop.by_opcode.at("v_mac_f32"), 6);
  EXPECT_DOUBLE_EQ(fma_share(loop), 12.0 / 14);
  EXPECT_DOUBLE_EQ(loop.load_lead.value_or(Lead{}).least, 2);
  EXPECT_DOUBLE_EQ(loop.load_lead.value_or(Lead{}).mean, 7);
}

TEST(Trace, OwnsUpToWhatDependsOnMemoryOrOnUnknownInstructions) {
  const Trace traced = run(listing_of(R"(
  flat_load_dword v1, v[2:3]
  v_sad_u8 v2, v0, v0, v0
  v_add_u32_e32 v3, vcc, 4, v1
  ds_read_b32 v4, v2
  ds_read_b32 v4, v3
  ds_read_b32 v4, v0
  v_cmp_lt_f32_e32 vcc, 0, v1
  s_cbranch_vccnz .LBB0_1
.LBB0_1:)"));
  EXPECT_TRUE(traced.tallies.at(3).has_unknown_address);
  EXPECT_TRUE(traced.tallies.at(4).has_unknown_address);
  EXPECT_FALSE(traced.tallies.at(5).has_unknown_address);
  EXPECT_EQ(traced.guesses, 1);
}

TEST(Occupancy, IsThatOfTheScarcestResourceInWholeGroups) {
  const auto waves = [](const char* target, const Resources& used, int group_size) {
    const Occupancy found = occupancy(chip_named(target), used, group_size);
    return fmt::format("{:g} by {}", found.waves_per_simd, found.limit);
  };
  EXPECT_EQ(waves("gfx803", {.vgprs = 128}, 256), "2 by vector registers");
  EXPECT_EQ(waves("gfx803", {.vgprs = 129}, 256), "1 by vector registers");
  EXPECT_EQ(waves("gfx803", {.vgprs = 24, .sgprs = 81}, 64), "8 by scalar registers");
  EXPECT_EQ(waves("gfx803", {.vgprs = 24, .lds_bytes = 8193}, 64), "1.75 by local memory");
  EXPECT_EQ(waves("gfx803", {.vgprs = 24}, 128), "8 by barriers");
  EXPECT_EQ(waves("gfx1030", {.vgprs = 108}, 256), "8 by vector registers");
}

TEST(Passes, AreOneForEachStepAndEachKindOfPanelAlongK) {
  const core::Problem problem = core::dense_problem(Type::f32, {.m = 130, .n = 128, .k = 200});
  const kernels::Kernel kernel = kernels::parse_kernel("tiled:slices=1", problem, rx580());
  const core::Block top{.start = {}, .size = {.m = 128, .n = 128, .k = 200}};
  const core::Block rest{.start = {.m = 128}, .size = {.m = 2, .n = 128, .k = 200}};
  const plan::Plan plan{{{.kernel = kernel, .region = top, .panel = {.m = 128, .n = 128, .k = 64}},
                         {.kernel = kernel, .region = rest, .panel = rest.size}}};
  std::vector<std::string> found;
  for (const Pass& pass : passes_of(plan, problem, rx580())) {
    core::Shape given; // the first three arguments
    std::memcpy(static_cast<void*>(&given), pass.arguments.data(), sizeof given);
    found.push_back(core::to_string(given) + (pass.problem.reads_c ? " + C" : ""));
  }
  EXPECT_THAT(found,
              testing::ElementsAre("128x128x64", "128x128x64 + C", "128x128x8 + C", "2x128x200"));
}

TEST(BuildLog, GivesEachEntryItsOwnRegisters) {
  constexpr std::string_view log = R"(
ptxas info    : Compiling entry function 'multiply_more' for 'sm_90'
ptxas info    : Used 32 registers, used 0 barriers
ptxas info    : Compiling entry function 'multiply' for 'sm_90'
ptxas info    : Used 168 registers, used 1 barriers, 16640 bytes smem)";
  EXPECT_EQ(registers_in_log(log, "multiply"), 168);
  EXPECT_EQ(registers_in_log(log, "multiply_more"), 32);
  EXPECT_EQ(registers_in_log(log, "reduce"), std::nullopt);
}

// Both OpenCL C and C++, so that the host can check the interpreter.
#define WORD_OF_ITEM                                                                               \
  ((item / divisor * 37 + item % 7 * factor + (item > divisor ? item ^ 21 : item * item / 12)) %   \
   1021)
#define TEXT(...) #__VA_ARGS__
#define TEXT_OF(macro) TEXT(macro)

TEST(OfflineInterpreter, FindsTheAddressesAndRoundsThatTheSourceImplies) {
  const std::string source = R"(
    __kernel __attribute__((reqd_work_group_size(128, 1, 1)))
    void k(uint divisor, uint factor, long total, __global float* data) {
      __local float words[1024];
      const uint item = get_global_id(0);
      words[)" TEXT_OF(WORD_OF_ITEM) R"(] = data[item];
      barrier(CLK_LOCAL_MEM_FENCE);
      float sum = 0;
      #pragma unroll 1
      for (long i = 0; i < total / divisor + get_num_groups(0); ++i) sum += data[i] * words[item];
      data[item] = sum;
    })";
  struct Arguments {
    std::uint32_t divisor, factor;
    std::int64_t total;
  };
  // NOLINTNEXTLINE(modernize-use-designated-initializers)
  const std::vector<Arguments> cases{{3, 32, 100}, {11, 5, 999}, {70, 64, 69}, {~6U, 1, 1L << 40}};
  for (const Chip& chip : chips) {
    const Listing listing = read_listing(compile(find_compiler(), source, "", chip.target), "k");
    for (const Arguments& given : cases) {
      SCOPED_TRACE(fmt::format("{}, divisor {}", chip.target, given.divisor));
      Dispatch dispatch{.group_size = 128, .groups = 3, .arguments = std::vector<std::byte>(24)};
      std::memcpy(dispatch.arguments.data(), &given, sizeof given);
      const Trace traced = trace(listing, chip, dispatch);
      EXPECT_EQ(traced.guesses, 0);
      EXPECT_EQ(main_loop(listing, traced).rounds, given.total / given.divisor + 3);

      const auto address = [divisor = given.divisor, factor = given.factor](unsigned item) {
        return 4 * WORD_OF_ITEM;
      };
      const auto width = static_cast<unsigned>(chip.wave_width);
      BankCost expected;
      for (unsigned first = 0; first < 128; first += width) {
        expected += bank_cost({.is_read = false}, addresses_of(address, first, width), all_lanes);
      }
      const auto store =
          std::ranges::find(listing.instructions, Unit::local_write, &Instruction::unit);
      const Tally& tally =
          traced.tallies.at(static_cast<std::size_t>(store - listing.instructions.begin()));
      EXPECT_EQ(Cost(tally.banks.cycles, tally.banks.ways), Cost(expected.cycles, expected.ways));
    }
  }
}

} // namespace
} // namespace gemmsmith::test
