#include "cli/output.hpp"

#include "core/text.hpp"
#include "tune/case.hpp"

#include <fmt/ranges.h>

#include <cstdio>

namespace gemmsmith::cli {
namespace {

bool tells_as_json = false;

std::vector<std::string_view> feature_names(const core::DeviceTraits& device) {
  std::vector<std::string_view> names;
  for (const core::Feature feature : device.features) names.push_back(core::name_of(feature));
  return names;
}

} // namespace

void print_json(const Json& json) { fmt::print("{}\n", core::text_of(json, 2)); }

void tell_as_json() { tells_as_json = true; }

void tell(std::string_view message) { tell_failure(Status::ok, message); }

void tell_failure(Status status, std::string_view message) {
  // Unlike fmt::print, these do not throw where standard error is closed.
  if (tells_as_json) {
    const Json line{{"status", static_cast<int>(status)}, {"message", message}};
    std::fprintf(stderr, "%s\n", core::text_of(line).c_str());
  } else {
    std::fprintf(stderr, "gemmsmith: %.*s\n", static_cast<int>(message.size()), message.data());
  }
}

Json to_json(const core::DeviceTraits& device) {
  return {{"name", device.name},
          {"type", device.is_cpu ? "cpu" : "gpu"},
          {"vendor", device.vendor},
          {"architecture", core::architecture(device.architecture).name},
          {"opencl_version", device.version},
          {"driver", device.driver},
          {"platform", device.platform},
          {"platform_version", device.platform_version},
          {"compute_units", device.compute_units},
          {"clock_mhz", device.clock_mhz},
          {"f32_vector_width", device.f32_vector_width},
          {"max_group_size", device.max_group_size},
          {"local_bytes", device.local_bytes},
          {"global_bytes", device.global_bytes},
          {"max_allocation_bytes", device.max_allocation_bytes},
          {"shares_host_memory", device.shares_host_memory},
          {"f64", device.has_f64},
          {"f32_denormals", device.has_f32_denormals},
          {"features", feature_names(device)}};
}

Json to_json(const core::Subject& subject) {
  const auto& [types, accuracy, shortcut, shape, trans_a, trans_b, batch, epilogue, weights] =
      subject;
  const char* const bias = epilogue.bias_is_column ? "column" : "row";
  return {{"m", shape.m},
          {"n", shape.n},
          {"k", shape.k},
          {"batch", batch},
          {"trans_a", trans_a},
          {"trans_b", trans_b},
          {"dtype", core::name_of(types.operand)},
          {"out_dtype", core::name_of(types.output)},
          {"accuracy", core::name_of(accuracy)},
          {"shortcut", shortcut ? Json(core::name_of(*shortcut)) : Json()},
          {"bias", epilogue.bias ? Json(bias) : Json()},
          {"activation", core::name_of(epilogue.activation)},
          {"weights", weights.bits > 0 ? Json(tune::name_of(weights)) : Json()},
          {"block", weights.bits > 0 ? Json(weights.block) : Json()}};
}

std::string describe(const core::DeviceTraits& device) {
  const std::string features =
      device.features.empty()
          ? ""
          : fmt::format("    features {}; a feature is used once it passes its probe\n",
                        fmt::join(feature_names(device), ", "));
  return fmt::format("{} ({}, planned as {})\n"
                     "    driver   {} {}, {}\n"
                     "    compute  {} units at {} MHz, groups of up to {}\n"
                     "    memory   {}{}, {} in one buffer, {} local\n"
                     "    types    f16, bf16, f32{}{}\n{}",
                     device.name, device.is_cpu ? "cpu" : "gpu",
                     core::architecture(device.architecture).name, device.platform, device.driver,
                     device.version, device.compute_units, device.clock_mhz, device.max_group_size,
                     core::format_byte_size(device.global_bytes),
                     device.shares_host_memory ? " shared with the host" : "",
                     core::format_byte_size(device.max_allocation_bytes),
                     core::format_byte_size(device.local_bytes),
                     device.has_f32_denormals ? "" : " (denormals flush to zero)",
                     device.has_f64 ? ", f64" : "", features);
}

std::string transposes(bool trans_a, bool trans_b) {
  return {trans_a ? 'T' : 'N', trans_b ? 'T' : 'N'};
}

Json to_json(Accuracy accuracy) {
  return accuracy.tolerance() ? to_json(accuracy.tolerance())
                              : Json(core::name_of(accuracy.mode()));
}

std::string describe(Precision precision, std::optional<double> error_estimate) {
  const std::string used = fmt::format("in {}", core::name_of(precision));
  return error_estimate ? fmt::format("{}, estimated error {:.1e}", used, *error_estimate) : used;
}

} // namespace gemmsmith::cli
