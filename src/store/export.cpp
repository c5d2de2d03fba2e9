// Writing an export.
#include "core/log.hpp"
#include "store/device_text.hpp"
#include "store/exchange_format.hpp"
#include "store/subject_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

namespace gemmsmith::store {
namespace {

using namespace format;

std::string microseconds_text(double seconds) { return fmt::format("{:.5g}", seconds * 1e6); }

Json to_json(const Shape& shape) { return {shape.m, shape.n, shape.k}; }

Json to_json(const core::Subject& subject) {
  const SubjectCells cells = cells_of(subject);
  SubjectCells defaults = cells_of({});
  Json json = Json::object();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& column = subject_columns()[i];
    if (column == "out_dtype") defaults[i] = core::name_of(subject.types.operand);
    if (cells[i] == defaults[i]) continue;
    const auto number = core::parse_count(cells[i]);
    json[column] = number ? Json(*number) : Json(cells[i]);
  }
  return json;
}

/// The lines of a table, each once and in order.
using Table = std::set<std::string, std::less<>>;

/// A plan's steps, which point into the table of kernels.
using Steps = std::vector<StepText>;

struct Row {
  Steps plan;
  std::string fingerprint;
  Index time = 0;
  std::string result;
  Steps untuned_plan{}; ///< of a winner
  std::string untuned_result{}, search{};
};

struct Group {
  core::Subject subject{};
  std::vector<Row> winners{}, measurements{};
};

struct Writing {
  Table kernels{};
  std::map<std::string, std::map<std::string, Group>> groups{}; ///< by device, then by subject
  std::size_t steps = 0;
};

Steps steps_of(const std::string& text, const Shape& whole, Writing& file) {
  const Json plan = core::parse_json(text, json_limits);
  const auto kernel = [&file](const Json& json) -> std::string_view {
    return *file.kernels.insert(as_kernel(json)).first;
  };
  Steps steps;
  for (const Json& step :
       core::as_list(core::member(plan, "steps"), "a plan", 1, most_steps_in_plan)) {
    steps.push_back({.kernel = kernel(core::member(step, "kernel")),
                     .repair = step.contains("repair") ? kernel(step.at("repair")) : "",
                     .start = as_shape(core::member(step, "start"), "start"),
                     .size = as_shape(core::member(step, "size"), "size"),
                     .panel = as_shape(core::member(step, "panel"), "panel")});
    check_fit(steps.back(), whole);
  }
  if (format::plan_text(steps) != text)
    core::refuse("its plan is in a form that this version does not write");
  file.steps += steps.size();
  return steps;
}

std::string result_text(double seconds) { return microseconds_text(as_seconds(seconds * 1e6)); }

Row row_of(const Run& run, std::string result, Writing& file) {
  return {.plan = steps_of(run.plan, run.subject.shape, file),
          .fingerprint = as_fingerprint(run.fingerprint),
          .time = core::as_integer(run.time, "time", 0, latest_time),
          .result = std::move(result)};
}

Group& group_of(const Run& run, Writing& file) {
  const std::string device = device_text(run.device), subject = subject_text(run.subject);
  if (!file.groups.contains(device)) parse_device(device);
  auto& groups = file.groups[device];
  if (!groups.contains(subject)) groups[subject].subject = parse_subject(cells_of(run.subject));
  return groups[subject];
}

Writing gathered(const Records& records) {
  Writing file;
  Index left_out = 0;
  std::string reason;
  const auto gather = [&](const auto& list, const auto& add) {
    for (const auto& record : list) {
      try {
        add(record);
      } catch (const Error& error) {
        if (left_out++ == 0) reason = error.what();
      }
    }
  };
  gather(records.winners, [&file](const Winner& winner) {
    Row row = row_of(winner.run, result_text(winner.seconds), file);
    row.untuned_plan = steps_of(winner.untuned_plan, winner.run.subject.shape, file);
    row.untuned_result = result_text(winner.untuned_seconds);
    row.search = core::as_text(winner.search, "a search");
    group_of(winner.run, file).winners.push_back(std::move(row));
  });
  gather(records.measurements, [&file](const Measurement& measurement) {
    const auto& [run, outcome, seconds] = measurement;
    Row row = row_of(
        run, outcome == Outcome::timed ? result_text(seconds) : core::text_of(name_of(outcome)),
        file);
    group_of(run, file).measurements.push_back(std::move(row));
  });
  if (left_out > 0) {
    core::log_warning(
        fmt::format("{} records cannot be exported; of the first, {}", left_out, reason));
  }
  return file;
}

std::string compact_plan(const Steps& steps, const Shape& whole,
                         const std::vector<std::string_view>& kernels) {
  const auto number_of = [&kernels](std::string_view kernel) {
    return std::ranges::lower_bound(kernels, kernel) - kernels.begin();
  };
  Json plan = Json::array();
  for (const auto& [kernel, repair, start, size, panel] : steps) {
    Json step{{"kernel", number_of(kernel)}};
    if (!repair.empty()) step["repair"] = number_of(repair);
    if (start != Shape{}) step["start"] = to_json(start);
    if (size != rest_of(whole, start)) step["size"] = to_json(size);
    if (panel != size) step["panel"] = to_json(panel);
    plan.push_back(step.size() == 1 ? step.front() : step);
  }
  return plan.dump();
}

template <class Lines>
std::string list_text(std::string_view key, const Lines& lines) {
  return fmt::format("\"{}\":[\n{}]", key, fmt::join(lines, ",\n"));
}

std::string group_text(const Group& group, std::size_t device,
                       const std::vector<std::string_view>& kernels) {
  Index first = latest_time;
  for (const Row& row : group.winners) first = std::min(first, row.time);
  for (const Row& row : group.measurements) first = std::min(first, row.time);

  const auto list = [&](std::string_view key, const std::vector<Row>& rows) {
    const Shape& whole = group.subject.shape;
    std::set<std::pair<Index, std::string>> by_time;
    for (const Row& row : rows) {
      std::string line = fmt::format(R"([{},"{}",{},{})", compact_plan(row.plan, whole, kernels),
                                     row.fingerprint, row.time - first, row.result);
      if (!row.untuned_plan.empty()) {
        line += fmt::format(",{},{},{}", compact_plan(row.untuned_plan, whole, kernels),
                            row.untuned_result, core::text_of(row.search));
      }
      by_time.emplace(row.time, line + ']');
    }
    std::vector<std::string_view> lines;
    lines.reserve(by_time.size());
    for (const auto& [time, line] : by_time) lines.emplace_back(line);
    return lines.empty() ? "" : ',' + list_text(key, lines);
  };
  return fmt::format(R"({{"device":{},"subject":{},"time":{}{}{}}})", device,
                     core::text_of(to_json(group.subject)), first, list("winners", group.winners),
                     list("measurements", group.measurements));
}

} // namespace

std::string exported(const Records& records) {
  const Writing file = gathered(records);
  const std::vector<std::string_view> kernels(file.kernels.begin(), file.kernels.end());
  std::vector<std::string> devices, quoted_kernels, groups;
  quoted_kernels.reserve(kernels.size());
  for (const std::string_view kernel : kernels) quoted_kernels.push_back(core::text_of(kernel));
  for (const auto& [device, by_subject] : file.groups) {
    for (const auto& [subject, group] : by_subject) {
      if (group.winners.empty() && group.measurements.empty()) continue;
      groups.push_back(group_text(group, devices.size(), kernels));
    }
    devices.push_back(device);
  }
  std::string text = fmt::format("{{\"format\":\"{}\",\"version\":{},\n{},\n{},\n{}}}\n",
                                 format::name, format::version, list_text("devices", devices),
                                 list_text("kernels", quoted_kernels), list_text("groups", groups));
  if (text.size() > largest_export_bytes || file.steps > most_steps_in_file) {
    core::log_warning(
        "this export is past the limits of an import; one of winners alone is smaller");
  }
  return text;
}

double as_exported(double seconds) {
  const std::string text = microseconds_text(seconds);
  double microseconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), microseconds);
  return microseconds / 1e6;
}

} // namespace gemmsmith::store
