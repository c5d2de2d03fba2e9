#include "io/option_text.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/matrix_file.hpp"
#include "io/number_text.hpp"

#include <charconv>
#include <map>

namespace gemmsmith::io {

std::complex<double> parse_scalar(std::string_view option, std::string_view text) {
  // A comma here is more likely a decimal mark than one between thousands.
  const auto value = core::contains(text, ",") ? std::nullopt : parse_complex(text, '.');
  if (!value) {
    core::refuse("{} is '{}', but must be a number such as -0.5 or 1+2j", option,
                 core::excerpt(text));
  }
  return *value;
}

Accuracy parse_accuracy(std::string_view option, std::string_view text) {
  return about_file(option, [text] { return core::parse_accuracy(text); });
}

Seconds parse_duration(std::string_view option, std::string_view text) {
  constexpr Seconds longest = std::chrono::days{30};
  static const std::map<std::string, double> units{{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                   {"m", 60}, {"min", 60},  {"h", 3600}};
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = units.find(core::lower_case(core::trimmed({end, text.end()})));
  if (error == std::errc{} && unit != units.end()) {
    const Seconds time{number * unit->second};
    if (time.count() > 0 && time <= longest) return time;
  }
  core::refuse("{} is '{}', but must be a time such as 50ms, 90s or 5m, above 0 and within 30 days",
               option, core::excerpt(text));
}

} // namespace gemmsmith::io
