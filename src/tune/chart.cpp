#include "tune/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

namespace gemmsmith::tune {
namespace {

// Of the labels' font, in pixels.
constexpr double character_width = 6.2, line_height = 13;
constexpr double gap = 6;

/// The bytes of the UTF-8 character that starts `text`, or 0 if none does.
std::size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  unsigned code = first & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
  }
  constexpr std::array least{0x80U, 0x800U, 0x10000U};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= least[size - 2] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

std::string_view entity_of(std::string_view character) {
  if (character.empty()) return "\uFFFD";
  switch (character.front()) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    case '\t':
    case '\n': return character;
    default: return static_cast<unsigned char>(character.front()) < ' ' ? "\uFFFD" : character;
  }
}

/// 1, 2 or 5 times a power of ten, and at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double digit : {1, 2, 5}) {
    if (digit * power >= least) return digit * power;
  }
  return 10 * power;
}

void add_tick(Axis& axis, double at) {
  if (at < axis.from || at > axis.to) return;
  axis.ticks.push_back({.at = at, .label = fmt::format("{:g}", at)});
}

void add_even_ticks(Axis& axis, double step) {
  for (auto i = static_cast<int>(axis.from / step); i * step <= axis.to; ++i) {
    add_tick(axis, i * step);
  }
}

/// From 0 at the axis's start to 1 at its end.
double share_of(const Axis& axis, double value) {
  const auto place = [&axis](double v) { return axis.is_logarithmic ? std::log(v) : v; };
  const double share = (place(value) - place(axis.from)) / (place(axis.to) - place(axis.from));
  return std::clamp(share, 0.0, 1.0);
}

/// A path that starts from the symbol's centre.
std::string_view outline_of(Chart::Symbol symbol) {
  switch (symbol) {
    case Chart::Symbol::dot: return "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z";
    case Chart::Symbol::cross: return "m-3-3l6 6m0-6l-6 6";
    case Chart::Symbol::arrow: return "m0-4l3.5 7h-7z";
    case Chart::Symbol::bar: return "m0-7v14";
  }
  return "";
}

} // namespace

std::string escaped(std::string_view text, std::size_t longest) {
  std::string html;
  for (std::size_t count = 1; !text.empty(); ++count) {
    const std::size_t size = character_size(text);
    const std::string_view rest = text.substr(std::max<std::size_t>(size, 1));
    if (count >= longest && !rest.empty()) return html + "…";
    html += entity_of(text.substr(0, size));
    text = rest;
  }
  return html;
}

Axis counting_axis(std::string title, std::size_t last) {
  const double end = std::max(static_cast<double>(last), 1.0);
  const double room = std::max(0.5, end / 100);
  Axis axis{.title = std::move(title), .from = 1 - room, .to = end + room};
  add_even_ticks(axis, round_step(std::max(1.0, end / 10)));
  return axis;
}

Axis logarithmic_axis(std::string title, double least, double most) {
  least = std::clamp(least, 1e-99, 1e99);
  most = std::clamp(most, least, 1e99);
  const double room = std::max(std::pow(most / least, 0.05), 1.01);
  Axis axis{
      .title = std::move(title), .from = least / room, .to = most * room, .is_logarithmic = true};
  const double decades = std::log10(axis.to / axis.from);
  if (decades < 0.45) {
    add_even_ticks(axis, round_step((axis.to - axis.from) / 5));
    return axis;
  }
  std::vector<double> digits{1};
  if (decades < 2.2) digits = {1, 2, 5};
  if (decades < 1.1) digits = {1, 1.5, 2, 3, 5, 7};
  const int stride = static_cast<int>(decades / 8) + 1;
  for (auto exponent = static_cast<int>(std::floor(std::log10(axis.from)));
       exponent <= std::log10(axis.to); exponent += stride) {
    for (const double digit : digits) add_tick(axis, digit * std::pow(10, exponent));
  }
  return axis;
}

Axis doubling_axis(std::string title, double least, double most) {
  Axis axis = logarithmic_axis(std::move(title), least / 1.05, most * 1.05);
  std::vector<Axis::Tick> ticks;
  const int first = std::ilogb(axis.from) + 1, last = std::ilogb(axis.to);
  for (int exponent = first; exponent <= last; exponent += (last - first) / 12 + 1) {
    const double at = std::ldexp(1, exponent);
    ticks.push_back({.at = at, .label = fmt::format("{:.7g}", at)});
  }
  if (ticks.size() > 1) axis.ticks = std::move(ticks);
  return axis;
}

Axis linear_axis(std::string title, double most) {
  Axis axis{.title = std::move(title), .to = 1.05 * std::clamp(most, 1e-99, 1e99)};
  add_even_ticks(axis, round_step(axis.to / 8));
  return axis;
}

Axis row_axis(std::span<const std::string> labels) {
  Axis axis{.from = static_cast<double>(labels.size()) - 0.5, .to = -0.5};
  axis.ticks.reserve(labels.size());
  for (const std::string& label : labels) {
    axis.ticks.push_back({.at = static_cast<double>(axis.ticks.size()), .label = label});
  }
  return axis;
}

Chart::Chart(const Frame& frame, Axis x, Axis y)
    : frame_(frame), x_(std::move(x)), y_(std::move(y)) {
  const Spot corner = pixel({.x = x_.from, .y = y_.from});
  double taken_to = 0;
  for (const auto& [at, label] : x_.ticks) {
    const Spot foot{.x = at, .y = y_.from};
    line(std::array{foot, Spot{.x = at, .y = y_.to}}, "grid");
    const double half = static_cast<double>(label.size()) * character_width / 2;
    if (pixel(foot).x - half < taken_to) continue;
    taken_to = pixel(foot).x + half + gap;
    write({.x = pixel(foot).x, .y = corner.y + line_height}, label, "middle", frame_.width);
  }
  for (const auto& [at, label] : y_.ticks) {
    const Spot foot{.x = x_.from, .y = at};
    line(std::array{foot, Spot{.x = x_.to, .y = at}}, "grid");
    write({.x = corner.x - gap, .y = pixel(foot).y}, label, "end", frame_.left - gap);
  }
  const double right = frame_.width - frame_.right;
  write({.x = (corner.x + right) / 2, .y = frame_.height - line_height / 2}, x_.title, "middle",
        frame_.width);
  write({.x = 0, .y = line_height / 2}, y_.title, "start", frame_.width);
}

void Chart::symbol(Spot spot, Symbol symbol, std::string_view style, std::string_view tooltip) {
  const auto [x, y] = pixel(spot);
  parts_ += fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}{}"><title>{}</title></path>)",
                        escaped(style), x, y, outline_of(symbol), escaped(tooltip));
}

void Chart::cloud(std::span<const Spot> spots, std::string_view style) {
  std::set<std::pair<long, long>> taken;
  std::string path;
  for (const Spot& spot : spots) {
    const auto [x, y] = pixel(spot);
    const auto [place, is_new] = taken.emplace(std::lround(x), std::lround(y));
    if (is_new) path += fmt::format("M{} {}h0", place->first, place->second);
  }
  parts_ +=
      fmt::format(R"(<path class="{}" stroke-linecap="round" d="{}"/>)", escaped(style), path);
}

void Chart::line(std::span<const Spot> spots, std::string_view style) {
  std::string points;
  for (const Spot& spot : spots) {
    const auto [x, y] = pixel(spot);
    points += fmt::format("{}{:.1f},{:.1f}", points.empty() ? "" : " ", x, y);
  }
  parts_ += fmt::format(R"(<polyline class="{}" points="{}"/>)", escaped(style), points);
}

void Chart::levels(std::vector<Level> levels) {
  std::ranges::sort(levels, {}, [this](const Level& level) { return share_of(y_, level.y); });
  double lowest_free = frame_.height;
  for (const auto& [y, label, style] : levels) {
    const Spot end{.x = x_.to, .y = y};
    line(std::array{Spot{.x = x_.from, .y = y}, end}, style);
    const double height = std::min(pixel(end).y, lowest_free);
    write({.x = pixel(end).x + gap, .y = height}, label, "start", frame_.right - gap, style);
    lowest_free = height - line_height;
  }
}

void Chart::note(double y, std::string_view text, std::string_view style) {
  const Spot end = pixel({.x = x_.to, .y = y});
  write({.x = end.x + gap, .y = end.y}, text, "start", frame_.right - gap, style);
}

std::string Chart::svg(std::string_view description) const {
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}" font-size="11">{}</svg>)",
      frame_.width, frame_.height, escaped(description), parts_);
}

Spot Chart::pixel(Spot spot) const {
  return {.x = std::lerp(frame_.left, frame_.width - frame_.right, share_of(x_, spot.x)),
          .y = std::lerp(frame_.height - frame_.bottom, frame_.top, share_of(y_, spot.y))};
}

void Chart::write(Spot pixel, std::string_view text, std::string_view anchor, double room,
                  std::string_view style) {
  if (text.empty()) return;
  const std::string whole = escaped(text);
  const std::string shown = escaped(text, static_cast<std::size_t>(room / character_width));
  parts_ += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}{}</text>)",
                        escaped(style), pixel.x, pixel.y + line_height / 4, anchor, shown,
                        shown == whole ? "" : "<title>" + whole + "</title>");
}

} // namespace gemmsmith::tune
