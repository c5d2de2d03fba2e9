// Settings that adapters get as text, most from the environment, since callers cannot pass options.
#pragma once

#include "gemmsmith/types.hpp"

#include <strings.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace gemmsmith::adapters {

/// Empty if it is not set.
inline std::string_view setting(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Nothing unless all of `text` is one.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Nothing unless `text` is strict, full or a tolerance.
inline std::optional<Accuracy> accuracy_in(std::string_view text) {
  if (text == "strict") return Accuracy::strict;
  if (text == "full") return Accuracy::full;
  const double tolerance = number_in<double>(text).value_or(0);
  if (tolerance > 0 && tolerance < 1) return tolerance;
  return std::nullopt;
}

/// A BLAS call has no way to report a bad setting, and to ignore one in silence would mislead.
inline void complain(const char* name, const char* needed, const char* consequence) {
  std::fprintf(stderr, "gemmsmith: %s is '%.80s', but must be %s; %s\n", name,
               std::string{setting(name)}.c_str(), needed, consequence);
}

/// An adapter cannot write to the library's log, but follows its setting.
inline bool is_logging() {
  const std::string level{setting("GEMMSMITH_LOG")};
  return !level.empty() && ::strcasecmp(level.c_str(), "off") != 0 && level != "0";
}

inline void print_warning(const std::string& message) {
  std::fprintf(stderr, "gemmsmith: warning: %s\n", message.c_str());
}

/// GEMMSMITH_BLAS_ACCURACY, else `strict`.
inline Accuracy accuracy_setting() {
  constexpr const char* name = "GEMMSMITH_BLAS_ACCURACY";
  const std::string_view text = setting(name);
  if (const std::optional<Accuracy> accuracy = accuracy_in(text)) return *accuracy;
  if (!text.empty()) complain(name, "strict, full or a number between 0 and 1", "using strict");
  return Accuracy::strict;
}

inline void apply_accuracy_setting(gemmsmith_gemm_options& options) {
  static const Accuracy accuracy = accuracy_setting();
  options.accuracy =
      accuracy.tolerance() ? gemmsmith_accuracy{GEMMSMITH_ACCURACY_TOLERANCE} : accuracy.mode();
  options.tolerance = accuracy.tolerance().value_or(0);
}

} // namespace gemmsmith::adapters
