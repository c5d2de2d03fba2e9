#include "bench/report/figures.hpp"

#include "tune/chart.hpp"
#include "tune/page.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace gemmsmith::report {
namespace {

using tune::Axis;
using tune::Chart;
using tune::Spot;

constexpr Chart::Frame wide{
    .width = 960, .height = 360, .left = 56, .right = 176, .top = 24, .bottom = 38};

Chart::Frame frame_for_rows(std::size_t count, double row_height) {
  return {.width = 960,
          .height = 62 + row_height * static_cast<double>(count),
          .left = 190,
          .right = 24,
          .top = 24,
          .bottom = 38};
}

/// Dots that are gathered before their chart, since they decide its axes.
class Dots {
 public:
  void add(Spot spot, std::string style, std::string tooltip) {
    dots_.push_back({.spot = spot, .style = std::move(style), .tooltip = std::move(tooltip)});
    least_ = {.x = std::min(least_.x, spot.x), .y = std::min(least_.y, spot.y)};
    most_ = {.x = std::max(most_.x, spot.x), .y = std::max(most_.y, spot.y)};
  }

  [[nodiscard]] bool empty() const { return dots_.empty(); }
  [[nodiscard]] Spot least() const { return least_; }
  [[nodiscard]] Spot most() const { return most_; }

  /// The first on top, since those are ours.
  [[nodiscard]] std::string drawn_on(Chart& chart, std::string_view description) const {
    for (std::size_t i = dots_.size(); i-- > 0;)
      chart.symbol(dots_[i].spot, Chart::Symbol::dot, dots_[i].style, dots_[i].tooltip);
    return chart.svg(description);
  }

 private:
  struct Dot {
    Spot spot;
    std::string style, tooltip;
  };

  std::vector<Dot> dots_;
  Spot least_{.x = HUGE_VAL, .y = HUGE_VAL}, most_{};
};

/// A dot for each row with a right result that `place` gives a spot.
template <class Place>
Dots dots_of(const Run& run, const Place& place) {
  std::map<std::string_view, std::string> colours;
  for (const Row* row : libraries_of(run)) colours[row->library] = colour_of(run, row->library);
  Dots dots;
  for (const Heat& heat : run.heats) {
    for (const Row& row : heat.rows) {
      if (!row.gflops) continue;
      const std::optional<Spot> spot = place(heat, row, *row.gflops);
      if (!spot) continue;
      dots.add(*spot, colours[row.library],
               fmt::format("{}, {}\n{:.1f} GFLOPS, cv {:.1f}%, error {:.1e}\n{}",
                           tune::to_string(heat.spec), row.library, *row.gflops, 100 * row.cv,
                           row.error, row.plan));
    }
  }
  return dots;
}

/// Speeds are shown in whichever of the two keeps the numbers short.
struct Unit {
  std::string name;
  double gflops;
};

Unit unit_of(const Run& run) {
  if (run.peak_gflops < 2000) return {.name = "GFLOPS", .gflops = 1};
  return {.name = "TFLOPS", .gflops = 1000};
}

bool is_cube(const tune::Case& spec) {
  const auto [m, n, k] = spec.shape;
  return m == n && n == k && spec.batch == 1 && !spec.trans_a && !spec.trans_b;
}

double place_of(const Run& run, const Heat& heat) {
  return static_cast<double>(&heat - run.heats.data());
}

Axis axis_of_shapes(const Run& run) {
  std::vector<std::string> labels;
  labels.reserve(run.heats.size());
  for (const Heat& heat : run.heats) labels.push_back(tune::to_string(heat.spec));
  return tune::row_axis(labels);
}

void draw_upright(Chart& chart, double x, const Axis& y) {
  chart.line(std::array{Spot{.x = x, .y = y.from}, Spot{.x = x, .y = y.to}}, "mark");
}

} // namespace

std::string colour_of(const Run& run, std::string_view library) {
  const bool is_peer = !library.starts_with("gemmsmith");
  int earlier = 0;
  for (const Row* row : libraries_of(run)) {
    if (row->library == library) break;
    if (is_ours(*row) != is_peer) ++earlier;
  }
  return fmt::format("{}{}", is_peer ? "peer" : "own", earlier % tune::colours_of_a_side);
}

std::string speed_by_size(const Run& run, bool is_logarithmic) {
  const Unit unit = unit_of(run);
  std::map<std::string, std::map<double, double>> curves;
  const Dots dots = dots_of(run, [&](const Heat& heat, const Row& row, double gflops) {
    const Spot spot{.x = static_cast<double>(heat.spec.shape.m), .y = gflops / unit.gflops};
    if (is_cube(heat.spec)) curves[row.library][spot.x] = spot.y;
    return is_cube(heat.spec) ? std::optional{spot} : std::nullopt;
  });
  if (dots.empty()) return "";
  Chart chart(wide, tune::doubling_axis("m = n = k", dots.least().x, dots.most().x),
              is_logarithmic ? tune::logarithmic_axis(unit.name, dots.least().y, dots.most().y)
                             : tune::linear_axis(unit.name, dots.most().y));
  std::vector<Chart::Level> ends;
  for (const auto& [library, curve] : curves) {
    std::vector<Spot> spots;
    spots.reserve(curve.size());
    for (const auto& [size, speed] : curve) spots.push_back({.x = size, .y = speed});
    const std::string colour = colour_of(run, library);
    chart.line(spots, colour + " curve");
    ends.push_back({.y = spots.back().y,
                    .label = fmt::format("{} {:.3g}", library, spots.back().y),
                    .style = colour + " level"});
  }
  chart.levels(std::move(ends));
  return dots.drawn_on(chart, "Speed against size on " + run.device);
}

std::string ratio_by_shape(const Run& run, const std::string& peer) {
  const Dots dots = dots_of(run, [&](const Heat& heat, const Row& row, double) {
    const auto ratio = is_plain_call(row) ? ratio_in(heat, row.library, peer) : std::nullopt;
    return ratio ? std::optional{Spot{.x = *ratio, .y = place_of(run, heat)}} : std::nullopt;
  });
  if (dots.empty()) return "";
  const Axis shapes = axis_of_shapes(run);
  Chart chart(frame_for_rows(run.heats.size(), 15),
              tune::logarithmic_axis("times as fast as " + peer, std::min(dots.least().x, 0.9),
                                     std::max(dots.most().x, 1.1)),
              shapes);
  draw_upright(chart, 1, shapes);
  return dots.drawn_on(chart, "The ratio to " + peer + " at each shape");
}

std::string roofline(const Run& run) {
  const Unit unit = unit_of(run);
  const Dots dots = dots_of(run, [&](const Heat&, const Row& row, double gflops) {
    const Spot spot{.x = gflops / row.gbytes_per_second, .y = gflops / unit.gflops};
    return row.gbytes_per_second > 0 ? std::optional{spot} : std::nullopt;
  });
  if (dots.empty() || run.peak_gflops <= 0 || run.copy_gbytes_per_second <= 0) return "";
  const double peak = run.peak_gflops / unit.gflops;
  const double slope = run.copy_gbytes_per_second / unit.gflops;
  const double top = std::max(peak, dots.most().y);
  const Axis x = tune::logarithmic_axis("operations for each byte of A, B and C",
                                        std::min(dots.least().x, peak / slope / 4),
                                        std::max(dots.most().x, 4 * top / slope));
  Chart chart(wide, x,
              tune::logarithmic_axis(unit.name, std::min(dots.least().y, x.from * slope), top));
  std::vector<Chart::Level> labels;
  const auto draw_roof = [&](double height, const std::string& name, const std::string& style) {
    chart.line(std::array{Spot{.x = x.from, .y = x.from * slope},
                          Spot{.x = height / slope, .y = height}, Spot{.x = x.to, .y = height}},
               style);
    labels.push_back(
        {.y = height, .label = fmt::format("{} {:.3g}", name, height), .style = style + " level"});
  };
  if (top > 1.05 * peak) draw_roof(top, "fastest product", "mark");
  draw_roof(peak, "plain multiply-adds", "median");
  chart.levels(std::move(labels));
  return dots.drawn_on(chart, "Speed against arithmetic intensity, under the measured peaks");
}

std::string error_by_depth(const Run& run) {
  const Dots dots = dots_of(run, [](const Heat& heat, const Row& row, double) {
    const Spot spot{.x = static_cast<double>(heat.spec.shape.k), .y = row.error};
    return row.error > 0 ? std::optional{spot} : std::nullopt;
  });
  if (dots.empty()) return "";
  Chart chart(wide, tune::doubling_axis("k", dots.least().x, dots.most().x),
              tune::logarithmic_axis("norm-wise relative error", dots.least().y, dots.most().y));
  return dots.drawn_on(chart, "Error against the length of the sums");
}

std::string spread_by_library(const Run& run) {
  std::vector<std::string> names;
  for (const Row* row : libraries_of(run)) names.push_back(row->library);
  const Dots dots = dots_of(run, [&](const Heat& heat, const Row& row, double) {
    const auto place = static_cast<double>(std::ranges::find(names, row.library) - names.begin());
    const double offset = (place_of(run, heat) + 0.5) / static_cast<double>(run.heats.size()) - 0.5;
    return std::optional{Spot{.x = 100 * row.cv, .y = place + 0.6 * offset}};
  });
  if (dots.empty()) return "";
  const Axis libraries = tune::row_axis(names);
  Chart chart(frame_for_rows(names.size(), 36),
              tune::linear_axis("cv in %", std::max(dots.most().x, 120 * steady_cv)), libraries);
  draw_upright(chart, 100 * steady_cv, libraries);
  return dots.drawn_on(chart, "The spread of each timing's samples");
}

std::string predicted_and_measured(const Run& run) {
  const Unit unit = unit_of(run);
  const Dots dots = dots_of(run, [&](const Heat&, const Row& row, double gflops) {
    const Spot spot{.x = row.predicted_gflops.value_or(0) / unit.gflops, .y = gflops / unit.gflops};
    return row.predicted_gflops ? std::optional{spot} : std::nullopt;
  });
  if (dots.empty()) return "";
  const double least = std::min(dots.least().x, dots.least().y);
  const double most = std::max(dots.most().x, dots.most().y);
  const Axis x = tune::logarithmic_axis("predicted " + unit.name, least, most);
  Chart chart(wide, x, tune::logarithmic_axis("measured " + unit.name, least, most));
  chart.line(std::array{Spot{.x = x.from, .y = x.from}, Spot{.x = x.to, .y = x.to}}, "mark");
  return dots.drawn_on(chart, "Measured speed against predicted speed");
}

std::string transfer_by_shape(const Run& run) {
  Dots dots = dots_of(run, [&](const Heat& heat, const Row& row, double) {
    const Spot spot{.x = 1e3 * row.seconds, .y = place_of(run, heat)};
    return heat.transfer_seconds && is_plain_call(row) ? std::optional{spot} : std::nullopt;
  });
  for (const Heat& heat : run.heats) {
    if (!heat.transfer_seconds) continue;
    const double ms = 1e3 * *heat.transfer_seconds;
    dots.add({.x = ms, .y = place_of(run, heat)}, "median",
             fmt::format("{}: {:.3g} ms of transfers", tune::to_string(heat.spec), ms));
  }
  if (dots.empty()) return "";
  Chart chart(frame_for_rows(run.heats.size(), 15),
              tune::logarithmic_axis("ms", dots.least().x, dots.most().x), axis_of_shapes(run));
  return dots.drawn_on(chart, "The time of each product, beside that of its transfers");
}

} // namespace gemmsmith::report
