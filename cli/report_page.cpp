#include "cli/report_page.hpp"

#include "bench/report/sections.hpp"
#include "core/text.hpp"
#include "tune/chart.hpp"
#include "tune/page.hpp"

#include <fmt/ranges.h>

namespace gemmsmith::cli {
namespace {

using tune::escaped;
using Rows = std::vector<std::vector<std::string>>;

std::string stages(const Json& list) {
  std::string html;
  for (const Json& stage : list) {
    const auto arguments = stage.at("arguments").get<std::vector<std::string>>();
    const auto ending = stage.at("ending").get<std::string>();
    html += fmt::format("<details><summary>{}: <span class={}>{}</span></summary>"
                        "<pre>gemmsmith {}\n\n{}</pre></details>\n",
                        escaped(arguments.front()), ending == "done" ? "best" : "failed",
                        escaped(ending), escaped(fmt::format("{}", fmt::join(arguments, " "))),
                        escaped(stage.at("log").get<std::string>()));
  }
  return html;
}

std::string checks(const Json& check) {
  if (check.is_null()) return "";
  Rows failures;
  for (const Json& each : check.at("checks")) {
    if (!each.at("correct").get<bool>()) failures.push_back({each.at("name"), each.at("failure")});
  }
  return fmt::format("<h2>Check</h2><p>{} passed, and {} failed.</p>{}\n",
                     check.at("passed").get<int>(), failures.size(),
                     failures.empty() ? "" : tune::html_table({"check", "failure"}, failures));
}

std::string tunings(const Json& tune, double peak_gflops) {
  if (tune.is_null()) return "";
  const auto figure = [](const Json& number, int decimals) {
    return number.is_null() ? "" : fmt::format("{:.{}f}", number.get<double>(), decimals);
  };
  Rows rows;
  for (const Json& shape : tune.at("shapes")) {
    const Json& gflops = shape.at("gflops");
    rows.push_back(
        {shape.at("product"), figure(shape.at("untuned_gflops"), 1), figure(gflops, 1),
         figure(shape.at("gain"), 2),
         peak_gflops > 0 ? fmt::format("{:.0f}%", 100 * gflops.get<double>() / peak_gflops) : "",
         shape.at("plan")});
  }
  return "<h2>Tuning</h2><p>In GFLOPS. The timings above came before it.</p>" +
         tune::html_table({"product", "#untuned", "#tuned", "#gain", "#of the peak", "plan"}, rows);
}

/// In a JSON string the escape means the same, and no text can then end the element.
std::string embedded(const Json& data) {
  const std::string text = core::text_of(data);
  return fmt::format("<script type=\"application/json\">\n{}\n</script>\n",
                     core::edited(text, {.from = "<", .to = "\\u003c"}).value_or(text));
}

} // namespace

std::string report_page(const Json& data) {
  const Json& device = data.at("device_info");
  std::string html = tune::html_facts({
      {"System", data.at("system")},
      {"Platform", device.at("platform_version")},
      {"Compute",
       fmt::format("{} units at {} MHz, planned as {}", device.at("compute_units").get<int>(),
                   device.at("clock_mhz").get<int>(),
                   device.at("architecture").get<std::string>())},
  });
  html += stages(data.at("stages")) + checks(data.at("check"));
  report::Run run;
  if (const Json& rows = data.at("bench"); !rows.is_null()) {
    run = report::read_run(rows);
    html += "<h2>Benchmark</h2>" + report::sections_of(run);
  }
  html += tunings(data.at("tune"), run.peak_gflops) + embedded(data);
  return tune::html_page(fmt::format("gemmsmith {} on {}", data.at("version").get<std::string>(),
                                     device.at("name").get<std::string>()),
                         html);
}

} // namespace gemmsmith::cli
