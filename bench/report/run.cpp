#include "bench/report/run.hpp"

#include "store/names.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace gemmsmith::report {
namespace {

using core::Index;
using core::Json;

constexpr std::size_t longest_text = 4096;
constexpr double largest_figure = 1e30;

/// A name may come from a table's cell, a file or a driver, so nothing in it is refused.
std::string text(const Json& row, const char* key) {
  const Json& value = core::member(row, key);
  if (!value.is_string()) core::refuse("{} is {}, but must be text", key, core::shown(value));
  return core::excerpt(value.get_ref<const std::string&>(), longest_text);
}

bool flag(const Json& row, const char* key) { return core::as_flag(core::member(row, key), key); }

Index extent(const Json& row, const char* key) {
  return core::as_integer(core::member(row, key), key, 1, core::max_extent);
}

/// Nothing for null.
std::optional<double> figure(const Json& row, const char* key, double least = 0) {
  const Json& value = core::member(row, key);
  if (value.is_null()) return std::nullopt;
  return core::as_number(value, key, least, largest_figure);
}

std::optional<double> positive(const Json& row, const char* key) {
  return figure(row, key, 1 / largest_figure);
}

Type type(const Json& row, const char* key) {
  return store::named(text(row, key), key, core::all_types,
                      [](Type each) { return core::name_of(each); });
}

tune::Case case_in(const Json& row) {
  return {.types = core::types_for(type(row, "dtype"), type(row, "out_dtype")),
          .shape = {.m = extent(row, "m"), .n = extent(row, "n"), .k = extent(row, "k")},
          .trans_a = flag(row, "trans_a"),
          .trans_b = flag(row, "trans_b"),
          .batch = extent(row, "batch"),
          .group = core::member(row, "group").is_null() ? "" : text(row, "group"),
          .fill = {.density = core::as_number(core::member(row, "density"), "density", 0, 1),
                   .rank = core::member(row, "rank").is_null() ? 0 : extent(row, "rank"),
                   .noise = core::as_number(core::member(row, "noise"), "noise", 0, 1)}};
}

Accuracy accuracy_in(const Json& row) {
  const Json& value = core::member(row, "accuracy");
  return core::parse_accuracy(value.is_string() ? text(row, "accuracy") : core::shown(value));
}

Row row_in(const Json& row) {
  const std::string library = text(row, "library");
  const Accuracy accuracy = accuracy_in(row);
  const std::string with_accuracy = "gemmsmith " + core::to_string(accuracy);
  const bool names_accuracy = (library + ' ').starts_with(with_accuracy + ' ');
  const Json& error = core::member(row, "error");
  return {.library = library,
          .role = names_accuracy ? "gemmsmith" + library.substr(with_accuracy.size()) : library,
          .accuracy = accuracy,
          .variant = core::shown(
              {core::member(row, "bias"), text(row, "activation"), core::member(row, "block")}),
          .is_from_host = flag(row, "from_host"),
          .plan = text(row, "plan"),
          .gflops = positive(row, "gflops"),
          .predicted_gflops = positive(row, "predicted_gflops"),
          .gbytes_per_second = positive(row, "gbytes_per_second").value_or(0),
          .seconds = figure(row, "seconds").value_or(0),
          .cv = figure(row, "cv").value_or(0),
          // A wrong result may have any error, or one that is no number.
          .error = error.is_number() ? error.get<double>() : HUGE_VAL};
}

void read_device(const Json& row, Run& run) {
  run.version = text(row, "version");
  run.device = text(row, "device");
  run.driver = text(row, "driver");
  run.peak_gflops = positive(row, "peak_gflops").value_or(0);
  run.nominal_gflops = positive(row, "nominal_gflops").value_or(0);
  run.copy_gbytes_per_second = positive(row, "copy_gbytes_per_second").value_or(0);
  run.empty_launch_seconds = positive(row, "empty_launch_seconds").value_or(0);
}

void add_row(const Json& json, Run& run) {
  if (run.heats.empty()) read_device(json, run);
  tune::Case spec = case_in(json);
  Row row = row_in(json);
  // A case may be run twice in a row.
  if (run.heats.empty() || run.heats.back().spec != spec ||
      run.heats.back().rows.front().library == row.library) {
    run.heats.push_back({.spec = std::move(spec),
                         .transfer_seconds = positive(json, "transfer_seconds"),
                         .rows = {}});
  }
  run.heats.back().rows.push_back(std::move(row));
}

} // namespace

std::optional<double> speed_in(const Heat& heat, std::string_view library) {
  const auto row = std::ranges::find(heat.rows, library, &Row::library);
  return row == heat.rows.end() ? std::nullopt : row->gflops;
}

std::optional<double> ratio_in(const Heat& heat, std::string_view one, std::string_view other) {
  const auto speed = speed_in(heat, one), others = speed_in(heat, other);
  return speed && others ? std::optional{*speed / *others} : std::nullopt;
}

Run read_run(const Json& rows) {
  if (!rows.is_array()) core::refuse("it is not the JSON that bench writes, which is a list");
  Run run;
  core::for_each_of(rows.get_ref<const Json::array_t&>(), "rows",
                    [&run](const Json& row) { add_row(row, run); });
  return run;
}

std::vector<const Row*> libraries_of(const Run& run) {
  std::vector<const Row*> firsts;
  std::set<std::string_view> known;
  for (const Heat& heat : run.heats) {
    for (const Row& row : heat.rows) {
      if (known.insert(row.library).second) firsts.push_back(&row);
    }
  }
  return firsts;
}

void Ratios::add(double ratio, const tune::Case& spec) {
  logarithms_ += std::log(ratio);
  if (count_++ > 0 && ratio >= worst_) return;
  worst_ = ratio;
  worst_case_ = spec;
}

double Ratios::mean() const { return std::exp(logarithms_ / count_); }

std::vector<Standing> standings_of(const Run& run) {
  const std::vector<const Row*> libraries = libraries_of(run);
  std::vector<Standing> standings;
  for (const Row* ours : libraries) {
    for (const Row* peer : libraries) {
      if (!is_plain_call(*ours) || is_ours(*peer)) continue;
      Standing standing{.ours = ours->library, .peer = peer->library, .ratios = {}};
      for (const Heat& heat : run.heats) {
        if (const auto ratio = ratio_in(heat, ours->library, peer->library))
          standing.ratios.add(*ratio, heat.spec);
      }
      if (standing.ratios.count() > 0) standings.push_back(std::move(standing));
    }
  }
  return standings;
}

} // namespace gemmsmith::report
