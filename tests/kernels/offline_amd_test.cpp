// Inspects the planner's own programs for AMD chips that are not there.
#include "core/targets.hpp"
#include "inspect/report.hpp"
#include "plan/planner.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <set>

namespace gemmsmith::test {
namespace {

using core::Index;
using core::Problem;
using inspect::Analysis;
using inspect::Pass;
using inspect::Report;
using inspect::Unit;
using testing::Contains;
using testing::Key;

constexpr Index scratch_budget = 1 << 30;

/// `form` has A's transpose, B's, and a C if that is read: as in "NT" or "TNC".
Problem product(Type type, const char* shape, std::string_view form) {
  Problem problem =
      core::dense_problem(type, core::parse_shape(shape), form[0] == 'T', form[1] == 'T');
  problem.reads_c = form.ends_with('C');
  return problem;
}

Problem with_weights(Problem problem, int bits) {
  const core::Layout lines{.rows = problem.shape.n,
                           .cols = problem.shape.k,
                           .row_stride = problem.b.line_stride,
                           .col_stride = problem.b.k_stride};
  problem.b = core::access_of(lines, problem.types.operand, 0, 0, {.bits = bits, .block = 32});
  return problem;
}

Problem fused(Problem problem, Activation activation = Activation::gelu) {
  problem.epilogue = {.bias = problem.types.output, .activation = activation};
  return problem;
}

Problem batched(Problem problem, Index count) {
  problem.batch = {.kind = core::Batch::Kind::strided, .count = count};
  return problem;
}

std::string describe(const Problem& problem) {
  return fmt::format("{} {} {}{}{}, batch {}, weights {}, {}", core::to_string(problem.types),
                     core::to_string(problem.shape), core::is_k_contiguous(problem.a) ? 'N' : 'T',
                     core::is_k_contiguous(problem.b) ? 'T' : 'N', problem.reads_c ? "C" : "",
                     problem.batch.count, problem.b.compression.bits,
                     core::name_of(problem.epilogue.activation));
}

/// With the library's options, but as OpenCL C 1.1 and with warnings as errors.
std::vector<Report> reports_of(const Pass& pass, const char* target = "gfx803") {
  static const inspect::Compiler compiler = inspect::find_compiler();
  std::string options = "-cl-std=CL1.1 -Wall -Werror -Wno-constant-logical-operand";
  for (const std::string_view option : core::split(inspect::product_options(), ' ')) {
    if (option != "-w") options += fmt::format(" {}", option);
  }
  return inspect::inspect_offline(pass, target, compiler, options);
}

Analysis analysis_of(const Report& report) {
  EXPECT_TRUE(report.analysis.has_value());
  return report.analysis.value_or(Analysis{});
}

/// 0 if unknown.
int ways(const std::optional<inspect::BankCost>& cost) { return cost ? cost->ways : 0; }

Pass first_pass(const Problem& problem, const char* target = "gfx803") {
  const core::DeviceTraits device = core::target_device(target);
  const auto candidates = plan::candidates(problem, device, {.scratch_budget = scratch_budget});
  return inspect::passes_of(candidates.at(0).plan, problem, device).at(0);
}

void expect_two_waves(const Report& report) {
  SCOPED_TRACE(report.launch.entry);
  EXPECT_EQ(report.scratch_bytes, 0);
  EXPECT_GE(analysis_of(report).occupancy.waves_per_simd, 2)
      << report.vgprs.value_or(0) << " registers, " << report.lds_bytes << " bytes of local memory";
  EXPECT_LE(report.lds_bytes, rx580().local_bytes);
}

std::vector<kernels::Kernel> polaris_defaults(const Problem& problem) {
  std::vector<kernels::Kernel> found;
  for (const kernels::Family* family : kernels::families()) {
    for (const kernels::Config& config : family->defaults(problem, rx580())) {
      const kernels::Kernel kernel{.family = family, .config = config};
      if (!kernels::objection(kernel, problem, rx580())) found.push_back(kernel);
    }
  }
  return found;
}

void expect_defaults_keep_two_waves(const std::vector<Problem>& problems) {
  std::set<std::string> seen;
  for (const Problem& problem : problems) {
    const auto defaults = polaris_defaults(problem);
    EXPECT_GE(defaults.size(), 2) << describe(problem);
    for (const kernels::Kernel& kernel : defaults) {
      SCOPED_TRACE(describe(problem) + ", " + kernels::to_string(kernel));
      const plan::Plan plan = plan::plan_with(kernel, problem, rx580(), scratch_budget);
      const Pass pass = inspect::passes_of(plan, problem, rx580()).back();
      if (!seen.insert(inspect::programs_of(pass, rx580()).back().program.source).second) continue;
      std::ranges::for_each(reports_of(pass), expect_two_waves);
    }
  }
}

TEST(OfflineAmd, SparseKernelsKeepTwoWavesOnEachSimd) {
  for (Problem problem : {product(Type::f32, "1024x8192x8192", "NN"),
                          fused(product(Type::f16, "64x999x999", "NTC"))}) {
    problem.skips_zeros = true;
    const std::vector<Report> reports = reports_of(first_pass(problem));
    EXPECT_EQ(reports.front().launch.entry, "list");
    std::ranges::for_each(reports, expect_two_waves);
  }
}

TEST(OfflineAmd, EveryPolarisDefaultKeepsTwoWavesOnEachSimd) {
  expect_defaults_keep_two_waves({
      fused(product(Type::f32, "512x512x32", "NTC")),
      batched(fused(product(Type::f32, "511x511x31", "NNC")), 10),
      fused(product(Type::f64, "512x512x31", "TNC")),
      product(Type::c64, "511x511x31", "TT"),
      with_weights(product(Type::f16, "4x4096x4096", "NT"), 4),
      product(Type::f32, "4095x2x4095", "NN"),
      product(Type::f32, "1x4096x32", "NN"),
      batched(product(Type::f64, "7x7x7", "NN"), 1000),
  });
}

TEST(OfflineAmd, LargePolarisKernelIsMultiplyAddsAndWideReadsWithoutConflicts) {
  for (const char* form : {"NN", "NT", "TN", "TT"}) {
    SCOPED_TRACE(form);
    const Report report = reports_of(first_pass(product(Type::f32, "4096x4096x4096", form))).at(0);
    expect_two_waves(report);
    const Analysis analysis = analysis_of(report);
    const inspect::MainLoop& loop = analysis.main_loop;
    EXPECT_EQ(analysis.guesses, 0);
    EXPECT_GE(fma_share(loop), 0.92);
    EXPECT_EQ(ways(analysis.bank_conflicts.reads), 1);
    EXPECT_EQ(ways(analysis.bank_conflicts.writes), 1);
    EXPECT_DOUBLE_EQ(loop.by_opcode.at("v_mac_f32"), count(loop, Unit::multiply_add));
    EXPECT_DOUBLE_EQ(loop.by_opcode.at("ds_read_b128"), count(loop, Unit::local_read));
    // At four cycles each, this outlasts a load from memory.
    EXPECT_GE(loop.load_lead.value_or(inspect::Lead{}).least, 256);
  }
}

TEST(OfflineAmd, WithoutPaddingOnlyATransposingStoreConflicts) {
  for (const auto& [form, expected] : {std::pair{"NN", 2}, {"TN", 1}}) {
    const Pass padded = first_pass(product(Type::f32, "4096x4096x4096", form));
    const Pass pass = inspect::without_padding(padded, rx580()).value_or(padded);
    const inspect::BankConflicts conflicts = analysis_of(reports_of(pass).at(0)).bank_conflicts;
    EXPECT_EQ(ways(conflicts.writes), expected) << form;
    EXPECT_EQ(ways(conflicts.reads), 1) << form;
  }
}

TEST(OfflineAmd, FlatPolarisProductsGetOneWaveGroupsWithNoBarrier) {
  for (const char* shape : {"32x16384x128", "16384x32x128"}) {
    const Report report = reports_of(first_pass(product(Type::f32, shape, "NN"))).at(0);
    const inspect::MainLoop loop = analysis_of(report).main_loop;
    EXPECT_EQ(report.launch.group_size, 64) << shape;
    EXPECT_TRUE(loop.is_loop) << shape;
    EXPECT_EQ(count(loop, Unit::barrier), 0) << shape;
  }
}

TEST(OfflineAmd, PolarisConvertsF16InHardwareAndLoadsSeveralElementsAtOnce) {
  const Report report = reports_of(first_pass(product(Type::f16, "4096x4096x4096", "NNC"))).at(0);
  expect_two_waves(report);
  EXPECT_THAT(analysis_of(report).main_loop.by_opcode,
              AllOf(Contains(Key("flat_load_dwordx2")), Contains(Key("v_cvt_f32_f16"))));
}

TEST(OfflineAmd, LargeKernelsOfLaterChipsDoNotSpill) {
  for (const char* target : {"gfx900", "gfx1030"}) {
    SCOPED_TRACE(target);
    const Pass pass = first_pass(product(Type::f32, "4096x4096x4096", "NN"), target);
    const Report report = reports_of(pass, target).at(0);
    expect_two_waves(report);
    EXPECT_EQ(ways(analysis_of(report).bank_conflicts.reads), 1);
  }
}

TEST(OfflineRelease, EveryPolarisDefaultKeepsTwoWavesInEveryTypeAndTranspose) {
  std::vector<Problem> problems;
  for (const Type type : core::all_types) {
    for (const char* form : {"NN", "NTC", "TN", "TTC"}) {
      for (const char* shape : {"512x512x512", "511x511x511", "4x4096x4096", "4095x1x4095"}) {
        problems.push_back(product(type, shape, form));
      }
    }
  }
  expect_defaults_keep_two_waves(problems);
}

TEST(OfflineRelease, EveryPolarisDefaultKeepsTwoWavesWithEpiloguesWeightsAndBatches) {
  std::vector<Problem> problems;
  for (const Type type : core::real_types) {
    problems.push_back(fused(product(type, "512x512x512", "NTC")));
    problems.push_back(fused(product(type, "511x511x511", "NN"), Activation::gelu_tanh));
    problems.push_back(product(type, "64x64x65536", "NN"));
    for (const char* shape : {"7x7x7", "64x64x64"})
      problems.push_back(batched(product(type, shape, "NN"), 100));
  }
  for (const int bits : {8, 4}) {
    for (const char* shape : {"1x4096x4096", "8x4096x4096", "512x512x512"}) {
      problems.push_back(with_weights(product(Type::f32, shape, "NT"), bits));
      problems.push_back(fused(with_weights(product(Type::f16, shape, "NT"), bits)));
    }
  }
  expect_defaults_keep_two_waves(problems);
}

} // namespace
} // namespace gemmsmith::test
