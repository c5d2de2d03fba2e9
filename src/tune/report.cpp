#include "tune/report.hpp"

#include "tune/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

namespace gemmsmith::tune {
namespace {

using search::Dimension;
using search::Evaluation;
using Symbol = Chart::Symbol;

constexpr std::size_t most_rows = 12;       // of one dimension's chart
constexpr std::size_t most_open_charts = 9; // the rest are folded away
constexpr std::size_t most_listed = 5;      // of the fastest evaluations
constexpr std::size_t most_differences = 8; // that describe an evaluation

/// Nothing for a failure, or for a cost that cannot be a time.
std::optional<double> time_of(std::optional<double> cost) {
  return cost && std::isfinite(*cost) && *cost > 0 ? cost : std::nullopt;
}

std::string format_time(double ms) {
  return ms >= 1e3 && ms < 1e9 ? fmt::format("{:.0f} ms", ms) : fmt::format("{:#.4g} ms", ms);
}

std::string value_name(const Dimension& dimension, int position) {
  const auto at = static_cast<std::size_t>(position);
  return dimension.labels.empty() ? fmt::format("{}", dimension.values.at(at))
                                  : dimension.labels.at(at);
}

struct Success {
  double time = 0;
  std::size_t index = 0; ///< in the history
};

/// Fastest first.
std::vector<Success> successes_of(const Chapter& chapter) {
  std::vector<Success> successes;
  for (std::size_t i = 0; i < chapter.result.history.size(); ++i) {
    const auto time = time_of(chapter.result.history[i].cost);
    if (time) successes.push_back({.time = *time, .index = i});
  }
  std::ranges::stable_sort(successes, {}, &Success::time);
  return successes;
}

/// A chapter in which something succeeded.
struct Findings {
  const Chapter& chapter;
  std::vector<Success> successes;

  [[nodiscard]] const std::vector<Evaluation>& history() const { return chapter.result.history; }
  [[nodiscard]] Success best() const { return successes.front(); }
  [[nodiscard]] const search::Point& best_point() const { return history()[best().index].point; }

  /// Where the axes end, so that a few very slow times do not flatten the rest.
  [[nodiscard]] double slowest_shown() const {
    const double usual = successes[(successes.size() - 1) * 9 / 10].time;
    return std::min(successes.back().time, 2 * usual);
  }

  /// The best's values; for another, those in which it differs from the best.
  [[nodiscard]] std::string settings(std::size_t index) const {
    const search::Point& point = history()[index].point;
    const bool is_best = index == best().index;
    std::string text;
    for (std::size_t d = 0, count = 0; d < chapter.dimensions.size(); ++d) {
      if (point.at(d) == search::absent || (!is_best && point[d] == best_point().at(d))) continue;
      if (!is_best && ++count > most_differences) return text + " …";
      const Dimension& dimension = chapter.dimensions[d];
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", dimension.name,
                          value_name(dimension, point[d]));
    }
    return text;
  }
};

std::string convergence(const Findings& findings) {
  const auto& history = findings.history();
  const Success best = findings.best();
  std::vector<Chart::Level> levels{
      {.y = best.time, .label = "best " + format_time(best.time), .style = "best level"}};
  double least = best.time, most = findings.slowest_shown();
  for (const auto& [name, time] : findings.chapter.marks) {
    if (!time_of(time)) continue;
    levels.push_back({.y = time, .label = name + " " + format_time(time), .style = "mark"});
    least = std::min(least, time);
    most = std::max(most, time);
  }
  const Axis times = logarithmic_axis("time in ms", least, most);
  Chart chart({.width = 960, .height = 340, .left = 56, .right = 164, .top = 24, .bottom = 38},
              counting_axis("evaluation", history.size()), times);
  chart.levels(std::move(levels));

  std::vector<Spot> best_so_far;
  for (std::size_t i = 0; i < history.size(); ++i) {
    const auto time = time_of(history[i].cost);
    const Spot spot{.x = static_cast<double>(i + 1), .y = time.value_or(times.to)};
    const std::string tooltip = fmt::format(
        "{}: {}\n{}", i + 1, time ? format_time(*time) : "failed", findings.settings(i));
    if (!time) {
      chart.symbol(spot, Symbol::cross, "failed", tooltip);
      continue;
    }
    chart.symbol(spot, spot.y > times.to ? Symbol::arrow : Symbol::dot,
                 history[i].explores ? "explores" : "tried", tooltip);
    if (!best_so_far.empty()) {
      if (spot.y >= best_so_far.back().y) continue;
      best_so_far.push_back({.x = spot.x, .y = best_so_far.back().y});
    }
    best_so_far.push_back(spot);
  }
  const Spot winner = best_so_far.back();
  best_so_far.push_back({.x = static_cast<double>(history.size()), .y = best.time});
  chart.line(best_so_far, "best");
  chart.symbol(winner, Symbol::dot, "best winner", findings.settings(best.index));

  return fmt::format(
      "<h3>Convergence</h3><p>The best came at evaluation {} of {}.<br>"
      "<span class=best>━</span> best so far &ensp;<span class=explores>○</span> exploring "
      "&ensp;<span class=tried>●</span> following a lead &ensp;<span class=tried>▲</span> off the "
      "scale &ensp;<span class=failed>×</span> failed</p>{}\n",
      best.index + 1, history.size(), chart.svg("The time of each evaluation, in order"));
}

std::string fastest(const Findings& findings) {
  std::string rows;
  const std::size_t count = std::min(findings.successes.size(), most_listed);
  for (const auto& [time, index] : std::span(findings.successes).first(count)) {
    rows += fmt::format("<tr><td class=number>{}<td class=number>{}<td class=number>{:+.1f}%"
                        "<td><code>{}</code>",
                        index + 1, format_time(time), 100 * (time / findings.best().time - 1),
                        escaped(findings.settings(index)));
  }
  return "<h3>Fastest</h3><table><tr><th class=number>evaluation<th class=number>time"
         "<th class=number>slower<th>settings, and how the others differ" +
         rows + "</table>\n";
}

/// The evaluations with one value of a dimension, or with several.
struct Row {
  std::string label{};
  std::vector<double> times{}; ///< rising
  std::size_t failures = 0;
};

Row merged(std::span<const Row> rows, std::string label) {
  Row all{.label = std::move(label)};
  for (const Row& row : rows) {
    all.times.insert(all.times.end(), row.times.begin(), row.times.end());
    all.failures += row.failures;
  }
  std::ranges::sort(all.times);
  return all;
}

/// Ordered values join their neighbours. Of choices, the fastest stay apart.
std::vector<Row> condensed(std::vector<Row> rows, bool is_ordered) {
  if (rows.size() <= most_rows) return rows;
  if (!is_ordered) {
    std::ranges::stable_sort(
        rows, {}, [](const Row& row) { return row.times.empty() ? HUGE_VAL : row.times.front(); });
    const auto rest = std::span(rows).subspan(most_rows - 1);
    rest.front() = merged(rest, fmt::format("{} others", rest.size()));
    rows.resize(most_rows);
    return rows;
  }
  std::vector<Row> ranges(most_rows);
  for (std::size_t i = 0; i < most_rows; ++i) {
    const std::size_t first = i * rows.size() / most_rows, end = (i + 1) * rows.size() / most_rows;
    const auto part = std::span(rows).subspan(first, end - first);
    ranges[i] = merged(part, part.front().label + (part.size() > 1 ? "–" + part.back().label : ""));
  }
  return ranges;
}

std::vector<Row> rows_of(const Findings& findings, std::size_t d) {
  std::map<int, Row> by_position;
  for (const auto& [time, index] : findings.successes) {
    by_position[findings.history()[index].point.at(d)].times.push_back(time);
  }
  for (const Evaluation& evaluation : findings.history()) {
    if (!time_of(evaluation.cost)) ++by_position[evaluation.point.at(d)].failures;
  }
  by_position.erase(search::absent);

  const Dimension& dimension = findings.chapter.dimensions[d];
  std::vector<Row> rows;
  rows.reserve(by_position.size());
  for (auto& [position, row] : by_position) {
    row.label = value_name(dimension, position);
    rows.push_back(std::move(row));
  }
  return condensed(std::move(rows), dimension.labels.empty());
}

/// The sum of squares of the times' logarithms about their mean.
double variation(std::span<const double> times) {
  double mean = 0, sum = 0;
  for (const double time : times)
    mean += std::log(time / times[0]) / static_cast<double>(times.size());
  for (const double time : times) sum += std::pow(std::log(time / times[0]) - mean, 2);
  return sum;
}

/// The variation between rows, less what chance alone would put there, so that a dimension gains
/// nothing by having many values.
double explained_variation(std::span<const Row> rows) {
  double within = 0, groups = 0;
  for (const Row& row : rows) {
    within += variation(row.times);
    groups += row.times.empty() ? 0 : 1;
  }
  const std::vector<double> all = merged(rows, "").times;
  const auto count = static_cast<double>(all.size());
  if (count <= groups) return 0;
  return std::max(variation(all) - within * (count - 1) / (count - groups), 0.0);
}

std::string effect_chart(const Findings& findings, const std::string& name,
                         std::span<const Row> rows) {
  std::vector<std::string> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), &Row::label);
  const double height = 36 + 20 * static_cast<double>(rows.size());
  Chart chart({.width = 300, .height = height, .left = 76, .right = 34, .top = 4, .bottom = 32},
              logarithmic_axis("ms", findings.best().time, findings.slowest_shown()),
              row_axis(labels));
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const auto& [label, times, failures] = rows[r];
    const auto y = static_cast<double>(r);
    if (failures > 0) chart.note(y, fmt::format("×{}", failures), "failed");
    if (times.empty()) continue;

    // Steps of the golden ratio spread close times over the row.
    std::vector<Spot> spots(times.size());
    for (std::size_t i = 0; i < times.size(); ++i) {
      const double offset = std::remainder(static_cast<double>(i) * std::numbers::phi, 1);
      spots[i] = {.x = times[i], .y = y + offset / 2};
    }
    chart.cloud(spots, "cloud");
    const double median = std::midpoint(times[(times.size() - 1) / 2], times[times.size() / 2]);
    const std::string tooltip =
        fmt::format("{}: best {}, median {} of {}", label, format_time(times[0]),
                    format_time(median), times.size());
    chart.symbol({.x = median, .y = y}, Symbol::bar, "median", tooltip);
    chart.symbol({.x = times[0], .y = y}, Symbol::dot,
                 times[0] == findings.best().time ? "best winner" : "best", tooltip);
  }
  return chart.svg("The times at each value of " + name);
}

std::string effects(const Findings& findings) {
  std::vector<double> times(findings.successes.size());
  std::ranges::transform(findings.successes, times.begin(), &Success::time);
  const double total = variation(times);

  std::multimap<double, std::string, std::greater<>> figures;
  for (std::size_t d = 0; d < findings.chapter.dimensions.size(); ++d) {
    const std::vector<Row> rows = rows_of(findings, d);
    if (rows.size() < 2) continue;
    const std::string& name = findings.chapter.dimensions[d].name;
    const double share = total > 0 ? explained_variation(rows) / total : 0;
    figures.emplace(share,
                    fmt::format("<figure><figcaption><b>{}</b><small>explains&nbsp;{:.0f}%"
                                "</small></figcaption>{}</figure>\n",
                                escaped(name), 100 * share, effect_chart(findings, name, rows)));
  }
  if (figures.empty()) return "";

  std::string html =
      "<h3>Parameter effects</h3><p>By the share of the variation in log time that each explains "
      "alone. A search changes several at once and favours what is fast, so these are hints, not "
      "causes. The slowest times are drawn at the right edge.<br>"
      "<span class=best>●</span> best &ensp;<span class=median>❙</span> median "
      "&ensp;<span class=failed>×</span> failures</p><div class=charts>";
  std::size_t count = 0;
  for (const auto& [share, figure] : figures) {
    if (count++ == most_open_charts) {
      html += fmt::format("</div><details><summary>{} more</summary><div class=charts>",
                          figures.size() - most_open_charts);
    }
    html += figure;
  }
  return html + (count > most_open_charts ? "</div></details>\n" : "</div>\n");
}

std::string section(const Chapter& chapter, std::size_t number) {
  const std::string html = fmt::format("<h2 id=c{}>{}</h2>{}", number, escaped(chapter.title),
                                       html_facts(chapter.facts));
  const Findings findings{.chapter = chapter, .successes = successes_of(chapter)};
  if (findings.history().empty()) return html + "<p>Nothing was evaluated.</p>\n";
  if (findings.successes.empty()) {
    return html +
           fmt::format("<p>Every evaluation failed ({} in all).</p>\n", findings.history().size());
  }
  return html + convergence(findings) + fastest(findings) + effects(findings);
}

std::string index_of(std::span<const Chapter> chapters) {
  std::string html = "<table><tr><th>search<th class=number>evaluations<th class=number>failed"
                     "<th class=number>best<th>speed against";
  for (std::size_t i = 0; i < chapters.size(); ++i) {
    const Chapter& chapter = chapters[i];
    const std::vector<Success> successes = successes_of(chapter);
    const std::size_t count = chapter.result.history.size();
    std::string gains;
    for (const auto& [name, time] : chapter.marks) {
      if (successes.empty() || !time_of(time)) continue;
      gains += fmt::format("{}{:.2f}× {}", gains.empty() ? "" : ", ", time / successes[0].time,
                           escaped(name));
    }
    html += fmt::format("<tr><td><a href=\"#c{}\">{}</a><td class=number>{}<td class=number>{}"
                        "<td class=number>{}<td>{}\n",
                        i + 1, escaped(chapter.title), count, count - successes.size(),
                        successes.empty() ? "none" : format_time(successes[0].time), gains);
  }
  return html + "</table>\n";
}

} // namespace

std::string html_report(std::string_view title, std::span<const Chapter> chapters) {
  std::string html = chapters.size() > 1 ? index_of(chapters) : "";
  for (std::size_t i = 0; i < chapters.size(); ++i) html += section(chapters[i], i + 1);
  return html_page(title, html);
}

} // namespace gemmsmith::tune
