#pragma once

#include "core/log.hpp"
#include "gemmsmith/types.hpp"

#include <fmt/format.h>

#include <utility>

namespace gemmsmith::execute {

/// For steps that a call can do without: their failure costs time or an estimate, and one warning.
class Setbacks {
 public:
  explicit Setbacks(std::string device_name) : device_name_(std::move(device_name)) {}

  void note(std::string_view what, const Error& failure) {
    if (std::exchange(has_warned_, true)) return;
    core::log_warning(fmt::format("computing in full on {}, since {} failed: {}", device_name_,
                                  what, failure.what()));
  }

  /// Whether `step` ran.
  template <class Step>
  bool attempt(std::string_view what, const Step& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      note(what, error);
      return false;
    }
  }

 private:
  std::string device_name_;
  bool has_warned_ = false;
};

} // namespace gemmsmith::execute
