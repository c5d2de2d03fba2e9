// What the commands share in speaking: data goes to standard output, all else to standard error.
#pragma once

#include "core/device_traits.hpp"
#include "core/json.hpp"
#include "core/subject.hpp"

#include <string_view>

namespace gemmsmith::cli {

using core::Json;

void print_json(const Json& json);

/// From now on each message is a line of JSON, for a program that runs this one.
void tell_as_json();

void tell(std::string_view message);
void tell_failure(Status status, std::string_view message);

Json to_json(const core::DeviceTraits& device);

/// The keys that name a product, in every command.
Json to_json(const core::Subject& subject);

/// Several lines: the name, and below it what a bug report needs.
std::string describe(const core::DeviceTraits& device);

inline double gflops(const core::Problem& problem, double seconds) {
  return core::flops_of(problem) / seconds / 1e9;
}

/// As in "NT".
std::string transposes(bool trans_a, bool trans_b);

/// A mode as its name, and a tolerance as a number.
Json to_json(Accuracy accuracy);

/// Null without a value.
inline Json to_json(std::optional<double> number) { return number ? Json(*number) : Json(); }

/// As in "in f16, estimated error 2.9e-04".
std::string describe(Precision precision, std::optional<double> error_estimate);

} // namespace gemmsmith::cli
