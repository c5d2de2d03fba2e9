#include "io/option_text.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/matrix_file.hpp"
#include "io/number_text.hpp"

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

} // namespace gemmsmith::io
