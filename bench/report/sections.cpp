#include "bench/report/sections.hpp"

#include "bench/report/figures.hpp"
#include "tune/chart.hpp"
#include "tune/page.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace gemmsmith::report {
namespace {

using tune::escaped;

/// Nothing without a chart. `remarks` is HTML.
std::string section(std::string_view title, std::string_view remarks, const std::string& chart) {
  return chart.empty() ? "" : fmt::format("<h2>{}</h2><p>{}</p>{}\n", title, remarks, chart);
}

std::string legend(const Run& run, bool has_only_plain_calls = false) {
  std::string html = "<br>";
  for (const Row* row : libraries_of(run)) {
    if (has_only_plain_calls && !is_plain_call(*row)) continue;
    html += fmt::format("<span class={}>●</span>&nbsp;{} &ensp;", colour_of(run, row->library),
                        escaped(row->library));
  }
  return html;
}

struct Counts {
  int rows = 0, wrong = 0, unsteady = 0;
  std::vector<double> surprises; ///< measured speed over predicted speed
  double fastest_gflops = 0;     ///< of plain calls
};

Counts counts_of(const Run& run) {
  Counts counts;
  for (const Heat& heat : run.heats) {
    for (const Row& row : heat.rows) {
      ++counts.rows;
      if (!row.gflops) {
        ++counts.wrong;
        continue;
      }
      if (row.cv >= steady_cv) ++counts.unsteady;
      if (row.predicted_gflops) counts.surprises.push_back(*row.gflops / *row.predicted_gflops);
      if (is_plain_call(row)) counts.fastest_gflops = std::max(counts.fastest_gflops, *row.gflops);
    }
  }
  return counts;
}

std::string overview(const Run& run, const Counts& counts) {
  const std::string verdict = counts.wrong == 0
                                  ? fmt::format("all {} are right", counts.rows)
                                  : fmt::format("{} of {} are WRONG", counts.wrong, counts.rows);
  std::string html = tune::html_facts({
      {"Device", run.device},
      {"Driver", run.driver},
      {"Products", fmt::format("{} in {}, by gemmsmith {}", run.heats.size(),
                               core::to_string(run.heats.front().spec.types), run.version)},
      {"Results", verdict},
      {"Peak", fmt::format("{:.0f} GFLOPS measured without matrix units, and {:.0f} nominal",
                           run.peak_gflops, run.nominal_gflops)},
      {"Fastest",
       fmt::format("{:.0f} GFLOPS, which is {:.0f}% of the measured peak", counts.fastest_gflops,
                   100 * counts.fastest_gflops / run.peak_gflops)},
      {"Memory", fmt::format("copies {:.1f} GB/s, reads plus writes", run.copy_gbytes_per_second)},
      {"Launch", fmt::format("{:.1f} µs for an empty kernel", 1e6 * run.empty_launch_seconds)},
  });
  std::vector<std::vector<std::string>> rows;
  for (const auto& [ours, peer, ratios] : standings_of(run)) {
    rows.push_back({ours, peer, fmt::format("{:.2f}×", ratios.mean()),
                    fmt::format("{:.2f}×", ratios.worst()), tune::to_string(ratios.worst_case())});
  }
  if (rows.empty()) return html;
  return html + tune::html_table({"library", "against", "#geometric mean", "#worst", "at"}, rows);
}

std::string sizes(const Run& run) {
  const std::string linear = speed_by_size(run, /*is_logarithmic=*/false);
  if (linear.empty()) return "";
  return section("Speed against size",
                 "Whole calls on square matrices that are already on the device, on a linear scale "
                 "and on a logarithmic one.",
                 linear + speed_by_size(run, /*is_logarithmic=*/true));
}

/// The strongest peer first, and the others folded away.
std::string ratios(const Run& run) {
  const std::vector<Standing> standings = standings_of(run);
  std::multimap<double, std::string> peers;
  for (const Standing& standing : standings) {
    if (standing.ours == standings.front().ours)
      peers.emplace(standing.ratios.mean(), standing.peer);
  }
  std::string charts;
  for (const auto& [mean, peer] : peers) {
    charts += fmt::format("<details{}><summary>Against {}</summary>{}</details>",
                          charts.empty() ? " open" : "", escaped(peer), ratio_by_shape(run, peer));
  }
  return section("Ratio by shape",
                 "Right of the dashed line, gemmsmith is the faster." + legend(run, true), charts);
}

std::string predictions(const Run& run, std::vector<double> surprises) {
  if (surprises.empty()) return "";
  for (double& surprise : surprises) surprise = std::max(surprise, 1 / surprise);
  std::ranges::sort(surprises);
  return section("Predicted against measured",
                 fmt::format("What <code>gemmsmith explain</code> predicts is off by a factor of "
                             "{:.2f} in the median, and {:.2f} at most.{}",
                             surprises[surprises.size() / 2], surprises.back(), legend(run, true)),
                 predicted_and_measured(run));
}

std::string all_rows(const Run& run) {
  std::vector<std::vector<std::string>> rows;
  for (const Heat& heat : run.heats) {
    for (const Row& row : heat.rows) {
      rows.push_back({&row == heat.rows.data() ? tune::to_string(heat.spec) : "", row.library,
                      row.gflops ? fmt::format("{:.1f}", *row.gflops) : "WRONG",
                      row.gflops ? fmt::format("{:.0f}%", 100 * *row.gflops / run.peak_gflops) : "",
                      fmt::format("{:.1f}%", 100 * row.cv), fmt::format("{:.1e}", row.error),
                      row.plan});
    }
  }
  return fmt::format(
      "<h2>Every timing</h2><details><summary>{} rows</summary>{}</details>\n", rows.size(),
      tune::html_table({"shape", "library", "#GFLOPS", "#of the peak", "#cv", "#error", "plan"},
                       rows));
}

} // namespace

std::string sections_of(const Run& run) {
  if (run.heats.empty()) return "<p>Nothing was timed.</p>\n";
  const Counts counts = counts_of(run);
  std::string html = overview(run, counts) + sizes(run) + ratios(run);
  html += section("Roofline",
                  "The roof is what this device was measured to do: copying on the left, and "
                  "multiplying on the right. A product can pass it on matrix units, or with fewer "
                  "multiplications. Small ones are bound by their launch." +
                      legend(run),
                  roofline(run));
  html += section("Error", "Against a reference in a higher precision." + legend(run),
                  error_by_depth(run));
  html += section("Spread",
                  fmt::format("The samples' standard deviation over their mean. It is {:g}% or "
                              "more in {} of {} timings.",
                              100 * steady_cv, counts.unsteady, counts.rows - counts.wrong),
                  spread_by_library(run));
  html += predictions(run, counts.surprises);
  html += section("Transfer time",
                  "Uploading A and B from ordinary host memory and downloading C, one after "
                  "another. A call on host operands overlaps these with the product." +
                      legend(run, true) + "<span class=median>●</span>&nbsp;transfers",
                  transfer_by_shape(run));
  return html + all_rows(run);
}

} // namespace gemmsmith::report
