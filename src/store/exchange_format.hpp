// What the writer and the reader of an export share. docs/store.md describes the format.
#pragma once

#include "core/json.hpp"
#include "store/exchange.hpp"

namespace gemmsmith::store::format {

using core::Index;
using core::Json;
using core::Shape;

inline constexpr std::string_view name = "gemmsmith measurements";
inline constexpr int version = 1;

inline constexpr core::JsonLimits json_limits{
    .bytes = largest_export_bytes, .depth = 12, .members = 32};
inline constexpr std::size_t most_steps_in_plan = 16;
/// Two bytes of a file can stand for a whole kernel, so its size alone does not bound memory.
inline constexpr std::size_t most_steps_in_file = 1'000'000;
inline constexpr Index latest_time = Index{1} << 36;

double as_seconds(const Json& microseconds);
const std::string& as_fingerprint(const Json& json);
const std::string& as_kernel(const Json& json);
Shape as_shape(const Json& json, std::string_view what);

/// Plans are handled as text, since their kernels need not be ones that this version has.
struct StepText {
  std::string_view kernel, repair;
  Shape start, size, panel;
};

Shape rest_of(const Shape& whole, const Shape& start);

void check_fit(const StepText& step, const Shape& whole);

/// As store::plan_text writes a plan.
std::string plan_text(const std::vector<StepText>& steps);

} // namespace gemmsmith::store::format
