#include "store/exchange_format.hpp"

#include "plan/serialise.hpp"

#include <algorithm>

namespace gemmsmith::store::format {
namespace {

constexpr std::size_t longest_kernel = 512, longest_fingerprint = 16;

} // namespace

double as_seconds(const Json& microseconds) {
  return core::as_number(microseconds, "a call's time in microseconds", 1e-3, 1e12) / 1e6;
}

const std::string& as_fingerprint(const Json& json) {
  const std::string& text = core::as_text(json, "a fingerprint", longest_fingerprint);
  if (text.find_first_not_of("0123456789abcdef") != std::string::npos) {
    core::refuse("a fingerprint is {}, but must be hexadecimal", core::shown(json));
  }
  return text;
}

const std::string& as_kernel(const Json& json) {
  const std::string& text = core::as_text(json, "a kernel", longest_kernel);
  const auto is_name = [](std::string_view word) {
    return !word.empty() && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
                                std::string_view::npos;
  };
  const auto is_setting = [&](std::string_view setting) {
    const auto sides = core::split(setting, '=');
    return sides.size() == 2 && is_name(sides.front()) && sides.back().size() <= 9 &&
           core::parse_count(sides.back());
  };
  const auto parts = core::split(text, ':');
  if (parts.size() > 2 || !is_name(parts.front()) ||
      (parts.size() == 2 && !std::ranges::all_of(core::split(parts.back(), ','), is_setting))) {
    core::refuse("a kernel is {}, but must read family:name=integer,name=integer",
                 core::shown(json));
  }
  return text;
}

Shape as_shape(const Json& json, std::string_view what) {
  core::as_list(json, what, core::axes.size(), core::axes.size());
  Shape shape;
  for (std::size_t i = 0; i < core::axes.size(); ++i) {
    shape.*core::axes[i] = core::as_integer(json[i], what, 0, core::max_extent);
  }
  return shape;
}

Shape rest_of(const Shape& whole, const Shape& start) {
  return {.m = whole.m - start.m, .n = whole.n - start.n, .k = whole.k - start.k};
}

std::string plan_text(const std::vector<StepText>& steps) {
  std::string text = fmt::format(R"({{"version":{},"steps":[)", plan::format_version);
  for (const auto& [kernel, repair, start, size, panel] : steps) {
    if (!text.ends_with('[')) text += ',';
    text += fmt::format(
        R"({{"kernel":"{}","start":[{},{},{}],"size":[{},{},{}],"panel":[{},{},{}])", kernel,
        start.m, start.n, start.k, size.m, size.n, size.k, panel.m, panel.n, panel.k);
    text += repair.empty() ? "}" : fmt::format(R"(,"repair":"{}"}})", repair);
  }
  return text + "]}";
}

void check_fit(const StepText& step, const Shape& whole) {
  const auto fits = [&](auto axis) {
    return step.start.*axis + step.size.*axis <= whole.*axis && step.panel.*axis >= 1 &&
           step.panel.*axis <= step.size.*axis;
  };
  if (std::ranges::all_of(core::axes, fits)) return;
  core::refuse("a step of {} from {} in panels of {} does not fit a product of {}",
               core::to_string(step.size), core::to_string(step.start), core::to_string(step.panel),
               core::to_string(whole));
}

} // namespace gemmsmith::store::format
