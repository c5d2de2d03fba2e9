#include "tune/page.hpp"

#include "tune/chart.hpp"

#include <fmt/format.h>

namespace gemmsmith::tune {
namespace {

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #5f6975; --rule: #e2e6eb;
  --tried: #2f6fd0; --best: #0b8457; --failed: #cf3535; --mark: #a86400;
  --violet: #8250df; --teal: #0e8a9a; --grey: #7d8590 }
@media (prefers-color-scheme: dark) { :root { --paper: #14171c; --ink: #e3e7ec; --faint: #98a2ae;
  --rule: #2b313a; --tried: #6ba4f8; --best: #3fcf95; --failed: #f47070; --mark: #e8ac45;
  --violet: #b894ff; --teal: #4cc9d9; --grey: #8b949e } }
body { margin: 2em auto; padding: 0 1em; max-width: 960px; font: 15px/1.45 system-ui, sans-serif;
  background: var(--paper); color: var(--ink); overflow-wrap: anywhere }
h1 { font-size: 1.7em } h3 { margin: 1.6em 0 .2em }
h2 { margin-top: 1.6em; padding-top: .8em; border-top: 2px solid var(--rule) }
a, summary { color: var(--tried); cursor: pointer }
p { margin: .2em 0 .8em } p, dt, th, small { color: var(--faint); font-weight: normal }
code, pre { font-size: .88em } pre { overflow-x: auto }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: .15em 1.5em } dd { margin: 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25em 1.5em .25em 0; border-bottom: 1px solid var(--rule); text-align: left;
  vertical-align: top }
.number { text-align: right; white-space: nowrap; width: 1% }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 1.2em 1.6em }
figure { margin: 0; break-inside: avoid } details { margin-top: 1em }
figcaption { display: flex; justify-content: space-between; align-items: baseline; gap: 1em }
svg { display: block; width: 100% }
text { fill: var(--c, var(--faint)) } polyline { fill: none } path, polyline { stroke: var(--c) }
path { fill: var(--c) } span { color: var(--c) }
.grid { --c: var(--rule) } .tried, .explores, .cloud { --c: var(--tried) }
.best { --c: var(--best) } .failed { --c: var(--failed) } .mark { --c: var(--mark) }
.median { --c: var(--ink) }
.own0 { --c: var(--tried) } .own1 { --c: var(--best) } .own2 { --c: var(--violet) }
.own3 { --c: var(--teal) } .peer0 { --c: var(--grey) } .peer1 { --c: var(--mark) }
.peer2 { --c: var(--failed) } .peer3 { --c: var(--ink) }
path.tried { fill-opacity: .75; stroke: none } path.explores { fill: transparent }
path.cloud { stroke-width: 4; opacity: .45 } path.failed, path.median { stroke-width: 1.6 }
path.winner { stroke-width: 4 } polyline.best, polyline.curve { stroke-width: 2 }
polyline.mark { stroke-dasharray: 5 4 } polyline.level { stroke: none }
)";

} // namespace

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format("<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>"
                     "<meta name=viewport content=\"width=device-width, initial-scale=1\">"
                     "<title>{0}</title><style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
                     escaped(title), style_sheet, body);
}

std::string html_facts(const Facts& facts) {
  std::string html = "<dl>";
  for (const auto& [name, value] : facts)
    html += fmt::format("<dt>{}<dd>{}", escaped(name), escaped(value));
  return html + "</dl>\n";
}

std::string html_table(const std::vector<std::string_view>& headings,
                       const std::vector<std::vector<std::string>>& rows) {
  const auto cell = [&headings](const char* tag, std::size_t column, std::string_view text) {
    return fmt::format("<{}{}>{}", tag, headings.at(column).starts_with('#') ? " class=number" : "",
                       escaped(text));
  };
  std::string html = "<table><tr>";
  for (std::size_t i = 0; i < headings.size(); ++i)
    html += cell("th", i, headings[i].substr(headings[i].starts_with('#') ? 1 : 0));
  for (const std::vector<std::string>& row : rows) {
    html += "\n<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) html += cell("td", i, row[i]);
  }
  return html + "</table>\n";
}

} // namespace gemmsmith::tune
