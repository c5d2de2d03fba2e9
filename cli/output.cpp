#include "cli/output.hpp"

#include "core/text.hpp"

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

std::string text_of(const Json& json, int indent) {
  // File and device names need not be valid UTF-8.
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Json& json) { fmt::print("{}\n", text_of(json)); }

void tell_as_json() { tells_as_json = true; }

void tell(std::string_view message) { tell_failure(Status::ok, message); }

void tell_failure(Status status, std::string_view message) {
  // Unlike fmt::print, these do not throw where standard error is closed.
  if (tells_as_json) {
    const Json line{{"status", static_cast<int>(status)}, {"message", message}};
    std::fprintf(stderr, "%s\n", text_of(line, -1).c_str());
  } else {
    std::fprintf(stderr, "gemmsmith: %.*s\n", static_cast<int>(message.size()), message.data());
  }
}

Json to_json(const core::DeviceTraits& device) {
  return {{"name", device.name},
          {"type", device.is_cpu ? "cpu" : "gpu"},
          {"vendor", device.vendor},
          {"architecture", core::architecture(device.architecture).name},
          {"version", device.version},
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
