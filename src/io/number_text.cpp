#include "io/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <string>

namespace gemmsmith::io {
namespace {

constexpr auto npos = std::string_view::npos;

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (stop != std::to_address(text.end())) return std::nullopt;
  const bool underflows = error == std::errc::result_out_of_range && text.find('-', 1) != npos;
  if (error != std::errc{} && !underflows) return std::nullopt;
  return value;
}

/// Removes the first of `choices` that `text` begins with.
bool skip_any(std::string_view& text, std::initializer_list<std::string_view> choices) {
  const auto* const found = std::ranges::find_if(
      choices, [text](std::string_view choice) { return text.starts_with(choice); });
  if (found == choices.end()) return false;
  text.remove_prefix(found->size());
  return true;
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

} // namespace

std::optional<double> parse_number(std::string_view text, char decimal) {
  if (decimal == '.') {
    if (const auto value = parse_plain(text)) return value;
  }
  std::string plain = skip_any(text, {"-", "\u2212"}) ? "-" : "";
  if (plain.empty()) skip_any(text, {"+"});
  if (text.starts_with('-')) return std::nullopt;

  const std::string_view other_mark = decimal == '.' ? "," : ".";
  std::size_t digits = leading_digits(text);
  const bool may_be_grouped = digits >= 1 && digits <= 3 && !text.starts_with('0');
  for (;;) {
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    if (!may_be_grouped || !skip_any(text, {other_mark, " ", "\u00A0", "\u202F", "'", "\u2019"}))
      break;
    digits = leading_digits(text);
    if (digits != 3) return std::nullopt;
  }

  if (text.find(other_mark) != npos) return std::nullopt;
  for (const char c : text) {
    const bool is_exponent = c == 'd' || c == 'D';
    plain += is_exponent ? 'e' : c;
    if (c == decimal) plain.back() = '.';
  }
  return parse_plain(plain);
}

} // namespace gemmsmith::io
