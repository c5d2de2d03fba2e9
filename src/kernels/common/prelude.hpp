#pragma once

#include "kernels/common/family.hpp"

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace gemmsmith::kernels {

/// The definitions that specialise a kernel's source. They hold numbers only, never users' text.
class Prelude {
 public:
  /// Defines REAL_BITS, and each parameter under its name in capitals.
  Prelude(Type type, const std::vector<Parameter>& parameters, const Config& config) {
    define("REAL_BITS", 8 * core::size_of(type));
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      std::string name(parameters[i].name);
      for (char& c : name) c = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
      define(name, config[i]);
    }
  }

  template <class Value>
  void define(std::string_view name, const Value& value) {
    text_ += fmt::format("#define {} {}\n", name, value);
  }

  [[nodiscard]] std::string before(std::string_view source) const {
    return std::string(text_).append(source);
  }

 private:
  std::string text_;
};

} // namespace gemmsmith::kernels
