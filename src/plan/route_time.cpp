#include "plan/route_time.hpp"

#include "plan/panel_cache.hpp"

#include <algorithm>
#include <cmath>

namespace gemmsmith::plan {
namespace {

/// Of the time of the stages that the slowest one hides, since they share the memory.
constexpr double exposed_share = 0.04;

/// Rounds a count up, unless only an error of division takes it past a whole number.
double whole(double count) { return std::ceil(count - 1e-9); }

} // namespace

double assumed_bytes_per_second(const DeviceTraits& device) {
  if (device.is_cpu) return 8e9;
  return device.architecture == core::ArchitectureId::nvidia_hopper ? 25e9 : 10e9;
}

PoorLink poor_link(const DeviceTraits& device) {
  // A server's host may be busy. A consumer's card may sit on a riser with one lane.
  if (device.is_cpu || device.architecture == core::ArchitectureId::nvidia_hopper) {
    return {.chance = 0.25, .bytes_per_second = 0.6 * assumed_bytes_per_second(device)};
  }
  return {.chance = 0.1, .bytes_per_second = 0.8e9};
}

TileSeconds tile_seconds(const Route& route, const DeviceTraits& device, const Pace& pace) {
  const double link =
      pace.bytes_per_second > 0 ? pace.bytes_per_second : assumed_bytes_per_second(device);
  const auto transfer = [link](double bytes) {
    return bytes > 0 ? bytes / link + transfer_overhead : 0;
  };
  const auto passes = static_cast<double>(route.passes);
  return {.a = passes * transfer(static_cast<double>(route.a_slot_bytes)),
          .b = passes * transfer(static_cast<double>(route.b_slot_bytes)),
          .input = transfer(route.input_bytes),
          .multiply = route.kernel_seconds * pace.slowness + passes * pass_overhead,
          // An output in place must still be handed back to the host.
          .download = std::max(transfer(route.output_bytes), transfer_overhead)};
}

double seconds_to_start(const Tiling& tiling, const Route& route) {
  const bool is_inline = tiles_down(tiling) == 1 && tiles_across(tiling) == 1 && route.passes == 1;
  return is_inline ? 0 : start_overhead;
}

Timing timing_of(const Route& route, const Extent& extent, const DeviceTraits& device,
                 const Pace& pace) {
  const TileSeconds tile = tile_seconds(route, device, pace);
  const auto passes = static_cast<double>(route.passes);
  const double bands = whole(extent.rows / static_cast<double>(route.band_rows));
  const double height = extent.rows / bands;
  const auto kept_of_row = static_cast<double>(PanelCache::kept(route.a_slots, route.passes));
  double later_a = route.band_rows == 1 ? tile.a * (1 - kept_of_row / passes) : tile.a;
  if (route.a_slots >= whole(height) * passes) later_a = 0;
  const bool holds_column = route.b_slots >= passes,
             holds_b = route.b_slots >= whole(extent.cols) * passes;
  // A CPU copies with the cores that would multiply.
  const bool overlaps = !device.is_cpu && (route.a_slots != 1 || extent.rows * passes <= 1) &&
                        (route.b_slots != 1 || extent.cols * passes <= 1);
  const double onward = std::max(tile.multiply, tile.download);

  const auto stay_in_slot = [&](double panels) {
    return tile.input + std::max(panels, tile.multiply) + std::min(panels, tile.multiply) / passes +
           tile.download;
  };
  // One column of a band, whose first tile uploads `b` and whose every tile uploads `a`.
  const auto column = [&](double a, double b) {
    const double later_b = holds_column ? 0 : b;
    const double upload = height * (tile.input + a) + b + (height - 1) * later_b;
    const double all = upload + height * (tile.multiply + tile.download);
    if (!overlaps) return all;
    const double first = stay_in_slot(a + b), later = stay_in_slot(a + later_b);
    const double slowest =
        std::max({upload, height * onward, (first + (height - 1) * later) / route.tile_slots,
                  height >= route.tile_slots ? first + (height - route.tile_slots) * onward : 0});
    return slowest + exposed_share * (all - slowest);
  };
  const auto band = [&](double b) {
    return column(tile.a, b) + (extent.cols - 1) * column(later_a, b);
  };
  const double steady = band(tile.b) + (bands - 1) * band(holds_b ? 0 : tile.b);
  const double period = steady / (extent.rows * extent.cols);
  if (!overlaps || route.tile_slots == 1) return {.period = period};

  const double fill = tile.input + (tile.a + tile.b) / passes, pass = tile.multiply / passes;
  // A whole column waits for its panel of B.
  const double lag = extent.cols > 1 ? std::min(tile.b / passes, (height - 1) * onward) : 0;
  const double ends = fill + pass + tile.download - std::max({fill, pass, tile.download}) + lag;
  // However short the later uploads are, they cannot make up for those of the first tile.
  const double least = stay_in_slot(tile.a + tile.b) + (extent.rows * extent.cols - 1) * onward;
  return {.ends = std::max(ends, least - steady), .period = period};
}

} // namespace gemmsmith::plan
