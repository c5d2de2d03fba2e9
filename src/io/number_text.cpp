#include "io/number_text.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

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

/// Of the sign between two parts, which is neither the first character nor an exponent's.
std::size_t position_of_join(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    std::string_view rest = text.substr(at);
    const bool is_exponent = std::string_view{"eEdD"}.find(text[at - 1]) != npos;
    if (!is_exponent && skip_any(rest, {"+", "-", "\u2212"})) return at;
  }
  return npos;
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

std::optional<std::complex<double>> parse_complex(std::string_view text, char decimal) {
  if (const auto real = parse_number(text, decimal)) return *real;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (text.empty() || std::string_view{"ijIJ"}.find(text.back()) == npos) return std::nullopt;
  text.remove_suffix(1);

  const std::size_t join = position_of_join(text);
  if (join == npos) {
    const auto imaginary = parse_number(text, decimal);
    return imaginary ? std::optional{std::complex{0.0, *imaginary}} : std::nullopt;
  }
  std::string_view rest = text.substr(join);
  const double sign = rest.starts_with('+') ? 1 : -1;
  skip_any(rest, {"+", "-", "\u2212"});
  rest = core::trimmed(rest);
  const auto real = parse_number(core::trimmed(text.substr(0, join)), decimal);
  const auto imaginary = rest.empty() ? 1 : parse_number(rest, decimal);
  if (!real || !imaginary) return std::nullopt;
  return std::complex{*real, sign * *imaginary};
}

std::string number_text(std::complex<double> value) {
  if (value.imag() == 0) return fmt::format("{}", value.real());
  return fmt::format("{}{:+}j", value.real(), value.imag());
}

} // namespace gemmsmith::io
