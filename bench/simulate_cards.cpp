// Prints what several RX 580s might give on fast and on slow links. It is a simulation, and runs
// on no device.
#include "bench/simulator.hpp"
#include "core/error.hpp"
#include "core/targets.hpp"

#include <cstdio>

namespace {

using namespace gemmsmith;

constexpr double assumed_flops = 3.5e12;
constexpr double host_bytes_per_second = 20e9;
constexpr core::Index card_bytes = core::Index{4} << 30;
constexpr std::array<std::size_t, 4> card_counts{1, 2, 4, 8};

struct Link {
  std::string_view name;
  double bytes_per_second;
};

constexpr std::array<Link, 3> links{{{.name = "3.0 x16", .bytes_per_second = 12e9},
                                     {.name = "3.0 x1", .bytes_per_second = 0.8e9},
                                     {.name = "2.0 x1", .bytes_per_second = 0.4e9}}};

core::Problem strict_problem(const core::Shape& shape) {
  core::Problem problem = core::dense_problem(Type::f32, shape);
  problem.accuracy = Accuracy::strict;
  return problem;
}

/// Its kernels are slowed until a large resident product has the assumed speed.
bench::SimulatedDevice card_on(const Link& link, const core::DeviceTraits& traits) {
  bench::SimulatedDevice card = bench::simulated_device(traits);
  const core::Problem large = strict_problem({.m = 4096, .n = 4096, .k = 4096});
  card.slowness = core::flops_of(large) / assumed_flops / bench::resident_seconds(large, card);
  card.bytes_per_second = link.bytes_per_second;
  return card;
}

void print_row(const core::Shape& shape, const Link& link, const core::DeviceTraits& traits) {
  const plan::HostProduct product = bench::host_product(strict_problem(shape));
  fmt::print("| {} | {} |", core::to_string(shape), link.name);
  double alone = 0;
  for (const std::size_t count : card_counts) {
    std::vector cards(count, card_on(link, traits));
    bench::simulate(product, cards, host_bytes_per_second);
    const double seconds = bench::simulate(product, cards, host_bytes_per_second).seconds;
    if (count == 1) alone = seconds;
    fmt::print(" {:.{}f} s{} |", seconds,
               std::max(2 - static_cast<int>(std::floor(std::log10(seconds))), 0),
               count > 1 ? fmt::format(", {:.1f}×", alone / seconds) : "");
  }
  fmt::print("\n");
}

} // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) words = {"4096x4096x4096", "16384x16384x16384", "32768x32768x32768"};
  std::vector<core::Shape> shapes(words.size());
  std::ranges::transform(words, shapes.begin(), core::parse_shape);
  for (const auto [m, n, k] : shapes) {
    constexpr core::Index longest = core::Index{1} << 17;
    if (std::max({m, n, k}) > longest) core::refuse("each size must be at most {}", longest);
  }
  core::DeviceTraits traits = core::target_device("gfx803");
  traits.global_bytes = card_bytes;
  traits.max_allocation_bytes = card_bytes / 4;

  fmt::print(
      "SIMULATION, not a measurement: f32 strict, host to host, once speeds are known.\n"
      "Assumed: RX 580s of {} GiB whose kernels reach {} TFLOP/s; a host that copies {} GB/s "
      "in all;\nlinks, each way:",
      card_bytes >> 30, assumed_flops / 1e12, host_bytes_per_second / 1e9);
  for (const Link& link : links) {
    fmt::print(" PCIe {} {} GB/s{}", link.name, link.bytes_per_second / 1e9,
               &link == &links.back() ? "." : ",");
  }
  fmt::print("\n\n| M x N x K | PCIe | 1 card | 2 cards | 4 cards | 8 cards |\n"
             "|---|---|---|---|---|---|\n");
  for (const core::Shape& shape : shapes) {
    for (const Link& link : links) print_row(shape, link, traits);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_cards: %s\n", error.what());
  return 2;
}
