#include "bench/shapes_file.hpp"

#include "core/text.hpp"
#include "embedded/standard_csv.hpp"
#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "io/table.hpp"

#include <fmt/ranges.h>

#include <map>

namespace gemmsmith::bench {
namespace {

using core::Index;
using Columns = std::map<std::string, std::size_t>;

/// Advances `row` to the header, past any title.
Columns find_columns(const io::Table& table, io::Row& row) {
  while (table.next(row)) {
    Columns columns;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      columns.emplace(core::lower_case(row.cells[i]), i);
    }
    if (columns.contains("m") && columns.contains("n") && columns.contains("k")) return columns;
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

} // namespace

std::vector<tune::Case> read_shapes(const std::string& path, const core::Types& types) {
  return io::about_file(path, [&] { return parse_shapes(io::InputFile(path).bytes(), types); });
}

std::vector<tune::Case> suite(std::string_view name, const core::Types& types) {
  std::vector<tune::Case> cases = parse_shapes(embedded::standard_csv, types);
  std::vector<std::string> names{"standard"};
  if (name == names.front()) return cases;
  for (const tune::Case& spec : cases) {
    if (spec.group != names.back()) names.push_back(spec.group);
  }
  std::erase_if(cases, [name](const tune::Case& spec) { return spec.group != name; });
  if (cases.empty()) {
    core::refuse("--suite is '{}', but must be one of {}", core::excerpt(name),
                 fmt::join(names, ", "));
  }
  return cases;
}

} // namespace gemmsmith::bench
