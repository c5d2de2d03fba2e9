#include "inspect/report.hpp"

#include "core/targets.hpp"
#include "execute/executor.hpp"

namespace gemmsmith::inspect {
namespace {

BankConflicts bank_conflicts(const Listing& listing, const Trace& trace) {
  BankConflicts conflicts;
  for (std::size_t at = 0; const Tally& tally : trace.tallies) {
    const bool is_read = listing.instructions[at++].unit == Unit::local_read;
    std::optional<BankCost>& total = is_read ? conflicts.reads : conflicts.writes;
    if (tally.has_unknown_address) total.reset();
    if (total) *total += tally.banks;
  }
  return conflicts;
}

Report analysed(const Listing& listing, const Launch& launch, const Pass& pass, const Chip& chip) {
  const Resources& used = listing.resources;
  const Trace run = trace(
      listing, chip,
      {.group_size = launch.group_size, .groups = launch.groups, .arguments = pass.arguments});
  return {.launch = launch,
          .vgprs = used.vgprs,
          .scratch_bytes = used.scratch_bytes,
          .lds_bytes = used.lds_bytes,
          .analysis = Analysis{.sgprs = used.sgprs,
                               .occupancy = occupancy(chip, used, launch.group_size),
                               .main_loop = main_loop(listing, run),
                               .bank_conflicts = bank_conflicts(listing, run),
                               .guesses = run.guesses,
                               .finished = run.finished}};
}

template <cl_uint Name>
Index ask(const cl::Kernel& kernel, const cl::Device& device) {
  cl_int status = CL_SUCCESS;
  const auto value = kernel.getWorkGroupInfo<Name>(device, &status);
  runtime::check(status, "querying a kernel");
  return static_cast<Index>(value);
}

} // namespace

std::string_view product_options() { return execute::build_options; }

std::vector<Report> inspect_offline(const Pass& pass, std::string_view target,
                                    const Compiler& compiler, std::string_view options) {
  std::vector<Report> reports;
  for (const auto& [program, launches] : programs_of(pass, core::target_device(target))) {
    const std::string assembly = compile(compiler, program.source, options, target);
    for (const Launch& launch : launches) {
      reports.push_back(
          analysed(read_listing(assembly, launch.entry), launch, pass, chip_named(target)));
    }
  }
  return reports;
}

std::vector<Report> inspect_live(const Pass& pass, const runtime::Device& device) {
  // A binary from the disk has no log, so this cache has no folder.
  runtime::ProgramCache cache(runtime::open_queue(device), runtime::DiskCache(""));
  const std::string options = fmt::format(
      "{}{}", product_options(), core::accepts_ptx(device.traits) ? " -cl-nv-verbose" : "");
  std::vector<Report> reports;
  for (const auto& [program, launches] : programs_of(pass, device.traits)) {
    const cl::Program built =
        cache.get({.text = program.source, .options = options, .edits = program.edits},
                  [](const cl::Program&, const runtime::Queue&) {});
    const std::string log = built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.handle);
    for (const Launch& launch : launches) {
      cl_int status = CL_SUCCESS;
      const cl::Kernel kernel(built, launch.entry.c_str(), &status);
      runtime::check(status, "creating a kernel");
      reports.push_back({.launch = launch,
                         .vgprs = registers_in_log(log, launch.entry),
                         .scratch_bytes = ask<CL_KERNEL_PRIVATE_MEM_SIZE>(kernel, device.handle),
                         .lds_bytes = ask<CL_KERNEL_LOCAL_MEM_SIZE>(kernel, device.handle),
                         .largest_group = ask<CL_KERNEL_WORK_GROUP_SIZE>(kernel, device.handle)});
    }
  }
  return reports;
}

std::optional<int> registers_in_log(std::string_view log, std::string_view entry) {
  constexpr std::string_view used = "Used ";
  const std::size_t at = log.find(used, log.find(fmt::format("entry function '{}'", entry)));
  if (at == std::string_view::npos) return std::nullopt;
  log.remove_prefix(at + used.size());
  const auto count = core::parse_count(log.substr(0, log.find(" register")));
  return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

} // namespace gemmsmith::inspect
