// Assembles the matrix families' programs for NVIDIA chips that are not there. clang stands in for
// the driver's front end, so this shows that the instructions are valid, not how fast they are.
#include "plan/planner.hpp"
#include "support/helpers.hpp"
#include "support/traits.hpp"

#include <fmt/format.h>

#include <fstream>
#include <regex>
#include <sstream>

namespace gemmsmith::test {
namespace {

using testing::Not;

std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// ptxas's report.
std::string assemble(const kernels::Program& program, int capability) {
  const TemporaryFolder folder;
  const auto run = [&](const std::string& command) {
    const std::string line = fmt::format("cd '{}' && {} 2>log", folder.path().string(), command);
    // NOLINTNEXTLINE(bugprone-command-processor)
    EXPECT_EQ(std::system(line.c_str()), 0) << contents(folder.path() / "log");
  };
  std::ofstream(folder.path() / "k.cl") << program.source;
  run(fmt::format("'{}' -x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_80 -O3 -Wall "
                  "-Werror -Wno-constant-logical-operand -Wno-linker-warnings "
                  "-Wno-unknown-warning-option -nogpulib -Xclang "
                  "-fgnu-keywords -Xclang -finclude-default-header -Xclang -mlink-builtin-bitcode "
                  "-Xclang '{}' -S k.cl",
                  OFFLINE_CLANG, NVIDIA_BITCODE));

  // What the driver's PTX has, and clang's lacks.
  std::string ptx = contents(folder.path() / "k.s");
  ptx = std::regex_replace(ptx, std::regex(R"(\.version .*\n\.target sm_80)"),
                           fmt::format(".version 8.3\n.target sm_{}", capability));
  // On its own, ptxas holds local memory to CUDA's 48 KiB.
  ptx = std::regex_replace(ptx, std::regex(R"((\.shared \.align .*)\[\d+\])"), "$1[49152]");
  const auto& [name, group_size] = program.entries.front();
  ptx.insert(ptx.find('{', ptx.find(".entry " + name)), fmt::format(".reqntid {}\n", group_size));
  for (const core::Edit& edit : program.edits) {
    const auto changed = core::edited(ptx, edit);
    EXPECT_TRUE(changed.has_value()) << edit.from;
    ptx = changed.value_or("");
  }
  std::ofstream(folder.path() / "k.ptx") << ptx;
  run(fmt::format("'{}' --verbose --gpu-name sm_{}{} k.ptx", PTXAS, capability,
                  program.edits.empty() ? "" : "a"));
  return contents(folder.path() / "log");
}

void expect_assembles(const core::DeviceTraits& device, const core::Problem& problem,
                      std::string_view family) {
  SCOPED_TRACE(fmt::format("{} {} on {}", core::to_string(problem.types), family, device.name));
  const auto candidates = plan::candidates(problem, device, {.scratch_budget = 1 << 30});
  const kernels::Kernel& kernel = candidates.at(0).plan.steps.front().kernel;
  ASSERT_EQ(kernel.family->name(), family);
  for (const kernels::Program& program : kernel.family->programs(kernel.config, problem, device)) {
    // ptxas names a loss of performance where it serialises wgmma or ignores setmaxnreg.
    EXPECT_THAT(assemble(program, device.matrix_version),
                AllOf(HasSubstr("registers"), Not(HasSubstr("Performance Loss"))));
  }
}

core::Problem cube(Type type, core::Index size = 4096) {
  return core::dense_problem(type, {.m = size, .n = size, .k = size});
}

TEST(OfflineNvidia, HopperPlansAssemble) {
  expect_assembles(h100(), cube(Type::f32), "wgmma");
  expect_assembles(h100(), cube(Type::f16), "wgmma");
  expect_assembles(h100(), cube(Type::bf16, 1023), "wgmma");
  expect_assembles(h100(), core::with_shortcut(cube(Type::f64), Precision::f16), "wgmma");
  expect_assembles(h100(), cube(Type::f64), "mma");
}

TEST(OfflineNvidia, AmperePlansAssemble) {
  expect_assembles(a100(), cube(Type::f32), "mma");
  expect_assembles(a100(), cube(Type::f64, 2047), "mma");
  expect_assembles(a100(), core::with_shortcut(cube(Type::f32), Precision::tf32), "mma");
  expect_assembles(rtx3090(), cube(Type::bf16), "mma");
}

} // namespace
} // namespace gemmsmith::test
