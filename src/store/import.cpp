// Reading an export.
#include "store/device_text.hpp"
#include "store/exchange_format.hpp"
#include "store/names.hpp"
#include "store/subject_text.hpp"

namespace gemmsmith::store {
namespace {

using namespace format;
using core::DeviceTraits;

template <class Entry>
const Entry& entry_at(const Json& number, std::string_view what, const std::vector<Entry>& table) {
  if (table.empty()) core::refuse("it names a {}, but the file lists none", what);
  return table[static_cast<std::size_t>(core::as_integer(number, what, 0, std::ssize(table) - 1))];
}

core::Subject as_subject(const Json& json) {
  const SubjectCells& columns = subject_columns();
  core::check_keys(json, "subject", std::vector<std::string_view>(columns.begin(), columns.end()));
  SubjectCells cells;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto value = json.find(columns[i]);
    if (value == json.end()) continue;
    const bool is_word = value->is_string() && !value->get_ref<const std::string&>().empty();
    cells[i] = is_word ? core::as_text(*value, columns[i]) : core::shown(*value);
  }
  return parse_subject(cells);
}

struct Reading {
  std::vector<DeviceTraits> devices{};
  std::vector<std::string_view> kernels{};
  std::size_t steps = 0;
  Records records{};
};

StepText as_step(const Json& json, const Shape& whole, const Reading& file) {
  const auto kernel = [&file](const Json& number) {
    return entry_at(number, "kernel", file.kernels);
  };
  if (!json.is_object()) {
    return {.kernel = kernel(json), .repair = {}, .start = {}, .size = whole, .panel = whole};
  }
  core::check_keys(json, "a step", {"kernel", "repair", "start", "size", "panel"});
  const auto shape = [&json](const char* key, const Shape& fallback) {
    return json.contains(key) ? as_shape(json.at(key), key) : fallback;
  };
  const Shape start = shape("start", {}), size = shape("size", rest_of(whole, start));
  const StepText step{.kernel = kernel(core::member(json, "kernel")),
                      .repair = json.contains("repair") ? kernel(json.at("repair")) : "",
                      .start = start,
                      .size = size,
                      .panel = shape("panel", size)};
  check_fit(step, whole);
  return step;
}

std::string as_plan(const Json& json, const Shape& whole, Reading& file) {
  file.steps += core::as_list(json, "a plan", 1, most_steps_in_plan).size();
  if (file.steps > most_steps_in_file) {
    core::refuse("the file is past the limit of {} steps in all its plans", most_steps_in_file);
  }
  std::vector<StepText> steps;
  steps.reserve(json.size());
  for (const Json& step : json) steps.push_back(as_step(step, whole, file));
  return format::plan_text(steps);
}

void read_group(const Json& group, Reading& file) {
  core::check_keys(group, "a group", {"device", "subject", "time", "winners", "measurements"});
  const DeviceTraits& device = entry_at(core::member(group, "device"), "device", file.devices);
  const core::Subject subject = as_subject(core::member(group, "subject"));
  const Index time = core::as_integer(core::member(group, "time"), "time", 0, latest_time);
  const auto run_in = [&](const Json::array_t& row) {
    return Run{.device = device,
               .subject = subject,
               .plan = as_plan(row[0], subject.shape, file),
               .fingerprint = as_fingerprint(row[1]),
               .time =
                   time + core::as_integer(row[2], "the seconds since time", 0, latest_time - time),
               .is_imported = true};
  };

  core::for_each_in(group, "winners", [&](const Json& row) {
    file.records.winners.push_back({.run = run_in(core::as_list(row, "a winner", 7, 7)),
                                    .seconds = as_seconds(row[3]),
                                    .untuned_plan = as_plan(row[4], subject.shape, file),
                                    .untuned_seconds = as_seconds(row[5]),
                                    .search = core::as_text(row[6], "a search")});
  });
  core::for_each_in(group, "measurements", [&](const Json& row) {
    Measurement measurement{.run = run_in(core::as_list(row, "a measurement", 4, 4))};
    if (row[3].is_string()) {
      measurement.outcome = named(core::as_text(row[3], "an outcome"), "an outcome",
                                  std::span{all_outcomes}.subspan(1), name_of);
    } else {
      measurement.seconds = as_seconds(row[3]);
    }
    file.records.measurements.push_back(std::move(measurement));
  });
}

} // namespace

Records parse_export(std::string_view json) {
  const Json root = core::parse_json(json, json_limits);
  core::check_format(root, "a file that gemmsmith db export wrote", format::name, format::version);
  core::check_keys(root, "the file", {"format", "version", "devices", "kernels", "groups"});

  Reading file;
  core::for_each_in(root, "devices",
                    [&](const Json& device) { file.devices.push_back(as_device(device)); });
  core::for_each_in(root, "kernels",
                    [&](const Json& text) { file.kernels.emplace_back(as_kernel(text)); });
  core::for_each_in(root, "groups", [&](const Json& group) { read_group(group, file); });
  return std::move(file.records);
}

} // namespace gemmsmith::store
