#include "bench/shapes_file.hpp"

#include "core/log.hpp"
#include "core/text.hpp"
#include "embedded/standard_csv.hpp"
#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "io/table.hpp"
#include "store/subject_text.hpp"
#include "tune/shapes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace gemmsmith::bench {
namespace {

using core::Index;
using Columns = std::map<std::string, std::size_t>;

/// Nothing unless `row` is a header.
std::optional<Columns> columns_named_by(const io::Row& row) {
  Columns columns;
  if (row.text.ends_with(store::subject_header)) { // whatever was cut short before it
    for (const std::string& name : store::subject_columns()) columns.emplace(name, columns.size());
    return columns;
  }
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    std::string name = core::lower_case(row.cells[i]);
    std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
    columns.emplace(std::move(name), i);
  }
  if (columns.contains("m") && columns.contains("n") && columns.contains("k")) return columns;
  return std::nullopt;
}

/// Advances `row` to the header, past any title.
Columns find_columns(const io::Table& table, io::Row& row) {
  while (table.next(row)) {
    if (auto columns = columns_named_by(row)) return std::move(*columns);
  }
  core::refuse("it has no header that names the columns m, n and k");
}

/// Empty if the row has no such cell.
std::string_view cell_in(const io::Row& row, const Columns& columns, const std::string& name) {
  const auto column = columns.find(name);
  return column != columns.end() && column->second < row.cells.size() ? row.cells[column->second]
                                                                      : "";
}

/// `least` if the file has no such column.
Index number_in(const io::Row& row, const Columns& columns, const std::string& name, Index least,
                Index most) {
  if (!columns.contains(name)) return least;
  const std::string cell = core::lower_case(cell_in(row, columns, name));
  auto value = core::parse_count(cell);
  if (most == 1 && (cell == "true" || cell == "false")) value = cell == "true" ? 1 : 0;
  if (!value || *value < least || *value > most) {
    core::refuse("line {}: {} is '{}', but must be a whole number from {} to {}", row.line, name,
                 core::excerpt(cell), least, most);
  }
  return *value;
}

/// A table that `tune` reads may describe more of a product than its shape.
void check_product(const io::Row& row, const Columns& columns, const core::Types& types) {
  for (const auto& [name, timed] : std::initializer_list<std::pair<std::string, std::string_view>>{
           {"dtype", core::name_of(types.operand)},
           {"out_dtype", core::name_of(types.output)},
           {"bias", "none"},
           {"activation", "none"},
           {"weights", "none"}}) {
    const std::string cell = core::lower_case(cell_in(row, columns, name));
    if (cell.empty() || cell == timed) continue;
    core::refuse("line {}: {} is '{}', but bench takes only shapes from a file, and would time {}",
                 row.line, name, core::excerpt(cell), timed);
  }
}

std::vector<tune::Case> parse_shapes(std::string_view bytes, const core::Types& types) {
  const io::Table table(bytes);
  io::Row row;
  const Columns columns = find_columns(table, row);
  const auto size = [&](const char* name) {
    return number_in(row, columns, name, 1, core::max_extent);
  };
  const auto flag = [&](const char* name) { return number_in(row, columns, name, 0, 1) == 1; };

  std::vector<tune::Case> cases;
  while (table.next(row)) {
    check_product(row, columns, types);
    cases.push_back({.types = types,
                     .shape = {.m = size("m"), .n = size("n"), .k = size("k")},
                     .trans_a = flag("trans_a"),
                     .trans_b = flag("trans_b"),
                     .batch = size("batch"),
                     .group = std::string(cell_in(row, columns, "group"))});
  }
  if (cases.empty()) core::refuse("it lists no shape to run");
  return cases;
}

core::Subject subject_in(const io::Row& row, const Columns& columns, core::Subject defaults) {
  store::SubjectCells cells;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = cell_in(row, columns, store::subject_columns()[i]);
  }
  defaults.shape = {};
  return io::about_file(fmt::format("line {}", row.line),
                        [&] { return store::parse_subject(cells, defaults); });
}

/// The part of `row` that no line break ends: what comes before another log's header, or the end of
/// `bytes`.
std::string_view unended_part(const io::Row& row, std::string_view bytes) {
  if (row.text.ends_with(store::subject_header)) {
    return row.text.substr(0, row.text.size() - store::subject_header.size());
  }
  return std::to_address(row.text.end()) == std::to_address(bytes.end()) ? row.text : "";
}

std::vector<core::Subject> parse_subjects(std::string_view bytes, const core::Subject& defaults,
                                          const std::string& path) {
  std::vector<core::Subject> subjects;
  std::set<std::string> seen;
  const auto keep = [&](const core::Subject& subject) {
    if (seen.insert(store::subject_text(subject)).second) subjects.push_back(subject);
  };

  const io::Table table(bytes);
  io::Row row;
  Columns columns = find_columns(table, row);
  bool is_log = row.text.ends_with(store::subject_header);
  while (table.next(row)) {
    // The cells that a cut has taken must not pass for empty ones.
    const std::string_view unended = is_log ? unended_part(row, bytes) : "";
    if (const auto whole = store::parse_subject_line(unended)) {
      keep(*whole);
    } else if (!unended.empty()) {
      core::log_warning(fmt::format("{}: line {} is cut short, and is left out", path, row.line));
    }
    if (auto header = columns_named_by(row)) {
      columns = std::move(*header);
      is_log = row.text.ends_with(store::subject_header);
    } else if (unended.empty()) {
      keep(subject_in(row, columns, defaults));
    }
  }
  if (subjects.empty()) core::refuse("it lists no shape to run");
  return subjects;
}

std::vector<tune::Case> squares(const core::Types& types) {
  std::vector<tune::Case> cases;
  for (Index power = 64; power <= 8192; power *= 2) {
    for (const Index side : {power, power + power / 2}) {
      if (side > 8192) break;
      cases.push_back(
          {.types = types, .shape = {.m = side, .n = side, .k = side}, .group = "sizes"});
    }
  }
  return cases;
}

std::vector<tune::Case> random_cases(const core::Types& types, const core::DeviceTraits& device) {
  constexpr std::uint64_t seed = 60; // `train` uses 1 and 2
  const core::Subject kind{.types = types, .accuracy = Accuracy::strict};
  std::vector<tune::Case> cases;
  for (const core::Subject& subject : tune::random_subjects({&kind, 1}, 60, seed, device))
    cases.emplace_back(tune::case_of(subject)).group = "random";
  return cases;
}

} // namespace

std::vector<core::Subject> read_subjects(const std::string& path, const core::Subject& defaults) {
  return io::about_file(
      path, [&] { return parse_subjects(io::InputFile(path).bytes(), defaults, path); });
}

std::vector<tune::Case> read_shapes(const std::string& path, const core::Types& types) {
  return io::about_file(path, [&] { return parse_shapes(io::InputFile(path).bytes(), types); });
}

std::vector<tune::Case> suite(std::string_view name, const core::Types& types,
                              const core::DeviceTraits& device) {
  if (name == "sizes") return squares(types);
  if (name == "random") return random_cases(types, device);
  std::vector<tune::Case> cases = parse_shapes(embedded::standard_csv, types);
  std::vector<std::string> names{"standard"};
  if (name == names.front()) return cases;
  for (const tune::Case& spec : cases) {
    if (spec.group != names.back()) names.push_back(spec.group);
  }
  std::erase_if(cases, [name](const tune::Case& spec) { return spec.group != name; });
  if (cases.empty()) {
    core::refuse("--suite is '{}', but must be one of {}, sizes, random", core::excerpt(name),
                 fmt::join(names, ", "));
  }
  return cases;
}

} // namespace gemmsmith::bench
