#include "io/text_matrix.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/number_text.hpp"
#include "io/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace gemmsmith::io {
namespace {

using core::excerpt;
using core::refuse;
using Cells = std::span<const std::string_view>;

constexpr std::size_t most_heading_rows = 100;

bool is_number(std::string_view cell) {
  return parse_complex(cell, '.') || parse_complex(cell, ',');
}

bool is_missing(std::string_view cell) {
  constexpr std::array marks{"na", "n/a", "#n/a", "null", "none", "?", "-"};
  return std::ranges::find(marks, core::lower_case(cell)) != marks.end();
}

/// Text that is neither a number, a botched one, nor a stand-in for a missing one.
bool is_word(std::string_view cell) {
  return !cell.empty() && cell.find_first_of("0123456789+-.,#") != 0 && !is_number(cell) &&
         !is_missing(cell);
}

/// Whether the cells are 0, 1, 2 and so on, as pandas names columns that have no names.
bool counts_from_zero(Cells cells) {
  Index expected = 0;
  return !cells.empty() && std::ranges::all_of(cells, [&expected](std::string_view cell) {
    return core::parse_count(cell) == expected++;
  });
}

Cells without_margin(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string_view::empty);
  return {first, row.cells.end()};
}

/// Whether `row` is a header that leaves its first cell empty, above a column of row names.
bool names_rows(const Row& row, const Row& below) {
  const Cells names = Cells{row.cells}.subspan(1);
  return row.cells.front().empty() && !below.cells.front().empty() &&
         row.cells.size() == below.cells.size() &&
         (counts_from_zero(names) || std::ranges::all_of(names, is_word));
}

/// Where the numbers are.
struct Body {
  Row first;
  std::size_t margin = 0; ///< cells before each row's first number
  bool has_row_names = false;
};

/// For a row that is not all numbers. A first row of data with a slip in it must not pass.
bool is_heading(Cells cells, std::size_t width, char delimiter) {
  const auto words = static_cast<std::size_t>(std::ranges::count_if(cells, is_word));
  const bool is_phrase = is_word(cells.front()) &&
                         (cells.size() != width || (delimiter == ' ' && cells.front().size() > 2));
  const bool has_no_values =
      std::ranges::none_of(cells, is_number) && std::ranges::none_of(cells, is_missing);
  return 2 * words > cells.size() || is_phrase || (has_no_values && width > 1);
}

void skip_heading(const Row& row, std::size_t width, char delimiter, Notices& notices) {
  const Cells cells = without_margin(row);
  if (!is_heading(cells, width, delimiter)) {
    const auto bad = std::ranges::find_if_not(cells, is_number);
    refuse("line {}, column {}: '{}' is not a number (if the line is a title, begin it with #)",
           row.line, bad - cells.begin() + 1, excerpt(*bad));
  }
  notices.push_back(
      fmt::format("skipped line {} as a title or header: {}", row.line, excerpt(row.text)));
}

Body find_body(const Table& table, Notices& notices) {
  std::vector<Row> headings;
  Body body;
  Row& row = body.first;
  for (;;) {
    if (headings.size() > most_heading_rows || !table.next(row)) {
      if (headings.empty()) refuse("it holds no numbers");
      const Row& last = headings.back();
      const auto bad = std::ranges::find_if_not(last.cells, is_number);
      refuse("it has no row of numbers: line {} has '{}'", last.line, excerpt(*bad));
    }
    if (Row below = row; table.next(below) && names_rows(row, below)) {
      notices.push_back(fmt::format("skipped line {} and the first column as names", row.line));
      body = {.first = below, .margin = 1, .has_row_names = true};
      break;
    }
    if (const Cells cells = without_margin(row); std::ranges::all_of(cells, is_number)) {
      body.margin = row.cells.size() - cells.size();
      break;
    }
    headings.push_back(row);
  }
  for (const Row& heading : headings)
    skip_heading(heading, row.cells.size() - body.margin, table.delimiter(), notices);
  return body;
}

Cells numbers_of(const Row& row, const Body& body) {
  return Cells{row.cells}.subspan(std::min(body.margin, row.cells.size()));
}

/// The first cell that reads only one way decides. Without one, a point is a decimal point, and a
/// comma is a decimal comma only between semicolons.
char find_decimal_mark(const Table& table, const Body& body) {
  std::optional<std::pair<std::size_t, std::string_view>> doubtful_comma;
  bool doubtful_point = false;
  Row row = body.first;
  do {
    for (const std::string_view cell : numbers_of(row, body)) {
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool with_point = parse_complex(cell, '.').has_value();
      const bool with_comma = parse_complex(cell, ',').has_value();
      if (with_point != with_comma) return with_point ? '.' : ',';
      if (!with_point) continue;
      doubtful_point = doubtful_point || core::contains(cell, ".");
      if (!doubtful_comma && core::contains(cell, ",")) doubtful_comma = {row.line, cell};
    }
  } while (table.next(row));

  if (!doubtful_comma) return '.';
  if (table.delimiter() == ';' && !doubtful_point) return ',';
  refuse("line {}: the comma in '{}' may mark decimals or thousands; say which is the decimal mark "
         "with --decimal comma or --decimal point",
         doubtful_comma->first, excerpt(doubtful_comma->second));
}

struct Values {
  std::vector<double> real;
  std::vector<double> imaginary; ///< as far as the last cell that had such a part

  /// False if the cell is not a number.
  bool append(std::string_view cell, char decimal) {
    if (const auto value = parse_number(cell, decimal)) {
      real.push_back(*value);
      return true;
    }
    const auto value = parse_complex(cell, decimal);
    if (!value) return false;
    imaginary.resize(real.size());
    real.push_back(value->real());
    imaginary.push_back(value->imag());
    return true;
  }
};

void append_row(const Row& row, const Body& body, char decimal, Values& values) {
  const Cells cells = numbers_of(row, body);
  const auto margin = Cells{row.cells}.first(row.cells.size() - cells.size());
  if (!body.has_row_names && !std::ranges::all_of(margin, &std::string_view::empty)) {
    refuse("line {}, column 1 is empty, but line {} has a value there", body.first.line, row.line);
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t column = body.margin + i + 1;
    if (cells[i].empty()) refuse("line {}, column {} is empty", row.line, column);
    if (!values.append(cells[i], decimal)) {
      refuse("line {}, column {}: '{}' is not a number{}", row.line, column, excerpt(cells[i]),
             is_number(cells[i]) ? fmt::format(" with the file's decimal mark, '{}'", decimal)
                                 : "");
    }
  }
  if (const std::size_t width = numbers_of(body.first, body).size(); cells.size() != width) {
    const bool may_be_a_column = width + cells.size() == 3 && parse_number(row.text, ',') &&
                                 parse_number(body.first.text, ',');
    refuse("it is ragged: line {} has {} values, but line {} has {}{}", row.line, cells.size(),
           body.first.line, width,
           may_be_a_column ? "; if it is one column, give --decimal comma" : "");
  }
}

} // namespace

Matrix parse_text_matrix(std::string_view bytes, std::optional<char> decimal, Notices& notices) {
  const Table table(bytes, decimal == ',');
  const Body body = find_body(table, notices);
  const char mark = decimal ? *decimal : find_decimal_mark(table, body);

  Values values;
  Index rows = 0;
  Row row = body.first;
  do {
    append_row(row, body, mark, values);
    ++rows;
  } while (table.next(row));

  const Cells first = numbers_of(body.first, body);
  const bool has_fractions =
      std::ranges::any_of(values.real, [](double value) { return value != std::floor(value); });
  if (first.size() > 1 && !body.has_row_names && counts_from_zero(first) && has_fractions) {
    notices.push_back(fmt::format(
        "read line {} as data; if it numbers the columns, begin it with #", body.first.line));
  }
  const core::Layout layout = core::dense_rows(rows, std::ssize(first));
  if (values.imaginary.empty())
    return {.type = Type::f64, .values = storage_of(std::move(values.real)), .layout = layout};
  std::vector<std::complex<double>> numbers(values.real.begin(), values.real.end());
  for (std::size_t i = 0; i < values.imaginary.size(); ++i) numbers[i].imag(values.imaginary[i]);
  return {.type = Type::c128, .values = storage_of(std::move(numbers)), .layout = layout};
}

} // namespace gemmsmith::io
