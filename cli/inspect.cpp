#include "cli/choice.hpp"
#include "core/text.hpp"
#include "inspect/report.hpp"
#include "runtime/devices.hpp"

#include <cmath>
#include <cstdlib>

namespace gemmsmith::cli {
namespace {

using inspect::Analysis;
using inspect::BankConflicts;
using inspect::BankCost;
using inspect::Lead;
using inspect::MainLoop;
using inspect::Pass;
using inspect::Report;

struct Finding {
  Pass pass;
  Report report;
  std::optional<Analysis> unpadded{};
};

std::vector<Finding> findings_for(const std::vector<Pass>& passes, const Choice& choice,
                                  const std::string& target) {
  const inspect::Compiler compiler = inspect::find_compiler();
  std::vector<Finding> findings;
  for (const Pass& pass : passes) {
    const std::vector<Report> reports = inspect::inspect_offline(pass, target, compiler);
    const auto bare = inspect::without_padding(pass, choice.device);
    const auto unpadded =
        bare ? inspect::inspect_offline(*bare, target, compiler) : std::vector<Report>{};
    for (std::size_t i = 0; i < reports.size(); ++i) {
      findings.push_back({.pass = pass,
                          .report = reports[i],
                          .unpadded = bare ? unpadded.at(i).analysis : std::nullopt});
    }
  }
  return findings;
}

std::vector<Finding> findings_on(const std::vector<Pass>& passes, const runtime::Device& device) {
  std::vector<Finding> findings;
  for (const Pass& pass : passes) {
    for (const Report& report : inspect::inspect_live(pass, device)) {
      findings.push_back({.pass = pass, .report = report});
    }
  }
  return findings;
}

/// A plan's first step is its largest, and may also pack or reduce.
const Finding& main_finding(const std::vector<Finding>& findings) {
  const auto found = std::ranges::find_if(
      findings, [](const Finding& finding) { return finding.report.launch.entry == "multiply"; });
  return found != findings.end() ? *found : findings.at(0);
}

/// Null if there is no `whole`.
template <class Whole, class Part = std::identity>
Json or_null(const std::optional<Whole>& whole, const Part& part = {}) {
  return whole ? Json(std::invoke(part, *whole)) : Json();
}

double rounded(double count) { return std::round(count * 100) / 100; }

Json lead_json(const Lead& lead) {
  return {{"least", rounded(lead.least)}, {"mean", rounded(lead.mean)}};
}

Json loop_json(const Analysis& analysis) {
  const MainLoop& loop = analysis.main_loop;
  Json mix, opcodes;
  for (std::size_t unit = 0; unit < loop.by_unit.size(); ++unit) {
    mix[std::string(inspect::unit_names.at(unit))] = rounded(loop.by_unit.at(unit));
  }
  for (const auto& [opcode, count] : loop.by_opcode) opcodes[opcode] = rounded(count);
  return {{"is_loop", loop.is_loop},
          {"rounds", loop.rounds},
          {"mix", mix},
          {"opcodes", opcodes},
          {"load_lead", or_null(loop.load_lead, lead_json)},
          {"local_read_lead", or_null(loop.local_read_lead, lead_json)},
          {"local_cycles", rounded(loop.local_cycles)}};
}

Json conflicts_json(const Analysis& analysis) {
  const auto cost_json = [](const BankCost& cost) -> Json {
    return {{"ways", cost.ways}, {"cycles", cost.cycles}, {"least_cycles", cost.least_cycles}};
  };
  return {{"reads", or_null(analysis.bank_conflicts.reads, cost_json)},
          {"writes", or_null(analysis.bank_conflicts.writes, cost_json)}};
}

Json finding_json(const Finding& finding) {
  const auto& [pass, report, unpadded] = finding;
  const std::optional<Analysis>& analysis = report.analysis;
  return {
      {"kernel", kernels::to_string(pass.kernel)},
      {"entry", report.launch.entry},
      {"panel", core::to_string(pass.panel.size)},
      {"first_k", pass.panel.start.k},
      {"is_repair", pass.is_repair},
      {"groups", report.launch.groups},
      {"group_size", report.launch.group_size},
      {"largest_group", or_null(report.largest_group)},
      {"vgprs", or_null(report.vgprs)},
      {"sgprs", or_null(analysis, &Analysis::sgprs)},
      {"scratch_bytes", report.scratch_bytes},
      {"lds_bytes", report.lds_bytes},
      {"waves_per_simd",
       or_null(analysis, [](const Analysis& a) { return a.occupancy.waves_per_simd; })},
      {"limited_by", or_null(analysis, [](const Analysis& a) { return a.occupancy.limit; })},
      {"fma_share", or_null(analysis, [](const Analysis& a) { return fma_share(a.main_loop); })},
      {"main_loop", or_null(analysis, loop_json)},
      {"bank_conflicts", or_null(analysis, conflicts_json)},
      {"bank_conflicts_without_padding", or_null(unpadded, conflicts_json)},
      {"guessed_branches", or_null(analysis, &Analysis::guesses)},
      {"traced_to_end", or_null(analysis, &Analysis::finished)}};
}

void print_row(std::string_view name, std::string_view text) {
  fmt::print("  {:<19}{}\n", name, text);
}

std::string conflicts_text(const BankConflicts& conflicts) {
  const auto text = [](const std::optional<BankCost>& cost) -> std::string {
    if (!cost) return "unknown";
    if (cost->ways <= 1) return "none";
    return fmt::format("up to {}-way ({:.2f} times the cycles)", cost->ways,
                       static_cast<double>(cost->cycles) / static_cast<double>(cost->least_cycles));
  };
  return fmt::format("in reads {}, in writes {}", text(conflicts.reads), text(conflicts.writes));
}

void print_loop(const MainLoop& loop) {
  print_row("Main loop", loop.is_loop
                             ? fmt::format("{:g} rounds; a wave issues in each:", loop.rounds)
                             : "none; a wave issues in all:");
  std::vector<std::pair<std::string, double>> opcodes(loop.by_opcode.begin(), loop.by_opcode.end());
  std::ranges::sort(opcodes, {},
                    [](const auto& pair) { return std::pair{-pair.second, pair.first}; });
  constexpr std::size_t most_shown = 12;
  for (std::size_t i = 0; i < std::min(opcodes.size(), most_shown); ++i) {
    print_row("", fmt::format("{:7.1f}  {}", opcodes[i].second, opcodes[i].first));
  }
  if (opcodes.size() > most_shown) {
    print_row("", fmt::format("{:9}and {} rarer kinds", "", opcodes.size() - most_shown));
  }
  print_row("Multiply-adds",
            fmt::format("{:.1f}% of its vector ALU instructions", 100 * fma_share(loop)));
  print_row("Barriers", fmt::format("{:g}", rounded(count(loop, inspect::Unit::barrier))));
  for (const auto& [name, lead] :
       {std::pair{"Global loads", loop.load_lead}, {"Local reads", loop.local_read_lead}}) {
    if (!lead) continue;
    print_row(name, fmt::format("issued {:.0f} vector instructions before use; {:.0f} at the least",
                                lead->mean, lead->least));
  }
  print_row("Banks busy", fmt::format("{:.0f} cycles", loop.local_cycles));
}

void print_finding(const Finding& finding) {
  const auto& [pass, report, unpadded] = finding;
  fmt::print("\n{}{}, entry {}, on {}", pass.is_repair ? "Repair by " : "",
             kernels::label(pass.kernel), report.launch.entry, core::to_string(pass.panel.size));
  if (pass.panel.start.k > 0) fmt::print(" from k = {}", pass.panel.start.k);
  fmt::print("\n");
  print_row("Work-groups",
            fmt::format("{} of {} work-items", report.launch.groups, report.launch.group_size));
  if (report.largest_group) print_row("Largest group", std::to_string(*report.largest_group));
  print_row("Vector registers", report.vgprs ? std::to_string(*report.vgprs) : "not reported");
  print_row("Scratch", fmt::format("{} bytes for each work-item", report.scratch_bytes));
  print_row("Local memory", fmt::format("{} bytes for each group", report.lds_bytes));
  if (!report.analysis) return;

  const Analysis& analysis = *report.analysis;
  print_row("Scalar registers", std::to_string(analysis.sgprs));
  print_row("Waves on a SIMD", fmt::format("{:g}, limited by {}", analysis.occupancy.waves_per_simd,
                                           analysis.occupancy.limit));
  print_loop(analysis.main_loop);
  print_row("Bank conflicts", conflicts_text(analysis.bank_conflicts));
  if (unpadded) print_row("  without padding", conflicts_text(unpadded->bank_conflicts));
  if (analysis.guesses > 0) {
    print_row("Note", fmt::format("{} branches depend on values in memory, and were guessed",
                                  analysis.guesses));
  }
  if (!analysis.finished) {
    print_row("Note",
              fmt::format("only a wave's first {} instructions are counted", inspect::most_steps));
  }
}

} // namespace

int inspect_plan(const CommonOptions& common, const ProductOptions& product,
                 const PlanOptions& options) {
  // NVIDIA's driver logs nothing of a program that it finds in its own cache.
  ::setenv("CUDA_CACHE_DISABLE", "1", /*overwrite=*/1);
  const Choice choice = choose_plan(common, product, options);
  const plan::Plan& plan = choice.chosen.plan;
  const std::vector<Pass> passes = inspect::passes_of(plan, choice.problem, choice.device);
  const std::vector<Finding> findings =
      options.target ? findings_for(passes, choice, *options.target)
                     : findings_on(passes, runtime::device_named(common.device));

  if (common.json) {
    Json json = to_json(choice, product);
    json["target"] = or_null(options.target);
    json["build_options"] = inspect::product_options();
    json.update(finding_json(main_finding(findings)));
    for (const Finding& finding : findings) json["launches"].push_back(finding_json(finding));
    print_json(json);
    return exit_done;
  }
  fmt::print("{}\n{}\n", heading(choice, product),
             options.target ? "Compiled by clang and interpreted; nothing was timed."
                            : "As its driver reports it.");
  for (const Finding& finding : findings) print_finding(finding);
  return exit_done;
}

} // namespace gemmsmith::cli
