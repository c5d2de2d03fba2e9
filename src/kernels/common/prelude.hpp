#pragma once

#include "kernels/common/family.hpp"

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace gemmsmith::kernels {

/// The definitions that specialise a kernel's source. They hold numbers only, never users' text.
class Prelude {
 public:
  /// Defines what the files of common/ need, VECTOR_WIDTH aside, and each parameter under its name
  /// in capitals. Neither sizes nor strides play a part.
  Prelude(const Problem& problem, const DeviceTraits& device,
          std::span<const Parameter> parameters = {}, const Config& config = {});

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
