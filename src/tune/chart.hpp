// Charts as inline SVG. Their parts carry CSS classes, so the page decides how they look.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::tune {

/// Any bytes as HTML text or a quoted attribute, cut to `longest` characters. Control characters
/// and what is not UTF-8 become U+FFFD.
std::string escaped(std::string_view text, std::size_t longest = std::string_view::npos);

struct Axis {
  struct Tick {
    double at = 0;
    std::string label;
  };

  std::string title{};
  double from = 0, to = 1; ///< at the left or bottom, and at the other end
  bool is_logarithmic = false;
  std::vector<Tick> ticks{};
};

/// For the whole numbers from 1 to `last`.
Axis counting_axis(std::string title, std::size_t last);

/// For positive values, with a little room at both ends.
Axis logarithmic_axis(std::string title, double least, double most);

/// The same, marked at powers of two.
Axis doubling_axis(std::string title, double least, double most);

/// From zero to a little past `most`, which is positive.
Axis linear_axis(std::string title, double most);

/// Rows 0, 1, ... from the top down.
Axis row_axis(std::span<const std::string> labels);

/// In the axes' units. What lies outside them is drawn at the edge.
struct Spot {
  double x = 0, y = 0;
};

/// Later parts cover earlier ones. All text is escaped here; `style` names CSS classes.
class Chart {
 public:
  /// In pixels. Labels go in the margins.
  struct Frame {
    double width = 0, height = 0;
    double left = 0, right = 0, top = 0, bottom = 0;
  };
  enum class Symbol { dot, cross, arrow, bar };
  struct Level {
    double y = 0;
    std::string label, style;
  };

  Chart(const Frame& frame, Axis x, Axis y);

  void symbol(Spot spot, Symbol symbol, std::string_view style, std::string_view tooltip);

  /// Dots that cost a few bytes each, and nothing where they coincide.
  void cloud(std::span<const Spot> spots, std::string_view style);

  void line(std::span<const Spot> spots, std::string_view style);

  /// Lines across the chart, whose labels in the right margin keep clear of each other.
  void levels(std::vector<Level> levels);

  /// In the right margin.
  void note(double y, std::string_view text, std::string_view style);

  [[nodiscard]] std::string svg(std::string_view description) const;

 private:
  [[nodiscard]] Spot pixel(Spot spot) const;
  void write(Spot pixel, std::string_view text, std::string_view anchor, double room,
             std::string_view style = "");

  Frame frame_;
  Axis x_, y_;
  std::string parts_;
};

} // namespace gemmsmith::tune
