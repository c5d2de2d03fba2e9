#include "plan/strassen.hpp"

#include "kernels/sum/sum.hpp"
#include "plan/arena.hpp"
#include "plan/shortcut.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gemmsmith::plan {
namespace {

using enum Part;

constexpr Move sum(Part to, Part first, Part second) {
  return {.to = to, .sign = 1, .left = second, .right = none, .addend = first};
}

constexpr Move difference(Part to, Part first, Part second) {
  return {.to = to, .sign = -1, .left = second, .right = none, .addend = first};
}

constexpr Move product(Part to, Part left, Part right, Part addend = none, int sign = 1) {
  return {.to = to, .sign = sign, .left = left, .right = right, .addend = addend};
}

// S and T are sums of A's and of B's quadrants, P the seven products, and U sums of those.
constexpr std::array overwriting{
    difference(x, a11, a21),           // S3
    difference(y, b22, b12),           // T3
    product(out21, x, y),              // P7
    sum(x, a21, a22),                  // S1
    difference(y, b12, b11),           // T1
    product(out22, x, y),              // P5
    difference(x, x, a11),             // S2
    difference(y, b22, y),             // T2
    product(out12, a11, b11),          // P1
    product(out11, a12, b21, out12),   // U1 = P1 + P2
    product(out12, x, y, out12),       // U2 = P1 + P6
    sum(out21, out21, out12),          // U3 = U2 + P7
    sum(out12, out12, out22),          // U4 = U2 + P5
    sum(out22, out22, out21),          // U7 = U3 + P5
    difference(x, a12, x),             // S4
    product(out12, x, b22, out12),     // U5 = U4 + P3
    difference(y, y, b21),             // T4
    product(out21, a22, y, out21, -1), // U6 = U3 - P4
};

constexpr std::array adding{
    sum(x, a21, a22),                // S1
    difference(y, b12, b11),         // T1
    product(z, x, y),                // P5
    sum(out22, c22, z),              //
    sum(out12, c12, z),              //
    product(z, a11, b11),            // P1
    sum(out11, c11, z),              //
    product(out11, a12, b21, out11), // P2
    difference(x, x, a11),           // S2
    difference(y, b22, y),           // T2
    product(z, x, y, z),             // U2 = P1 + P6
    sum(out12, out12, z),            //
    difference(x, a12, x),           // S4
    product(out12, x, b22, out12),   // P3
    difference(y, y, b21),           // T4
    product(out21, a22, y, c21, -1), // P4
    difference(x, a11, a21),         // S3
    difference(y, b22, b12),         // T3
    product(z, x, y, z),             // U3 = U2 + P7
    sum(out22, out22, z),            //
    sum(out21, out21, z),            //
};

/// A side of a leaf that is a multiple of this wastes no part of any tile.
constexpr Index widest_granule = 128;

/// What a level's overheads cost, as a share of what it saves. The first level is number 0.
double overhead_of(const Shape& shape, int level, double crossover) {
  // The crossover is the first side at which a level gains.
  constexpr double at_crossover = 0.99;
  // It saves in proportion to m n k, and its sums cost in proportion to m k + k n + m n.
  double inverses = 0;
  bool is_ragged = false;
  for (const auto axis : core::axes) {
    inverses += 1 / static_cast<double>(shape.*axis);
    is_ragged = is_ragged || shape.*axis % (2 * widest_granule << level) != 0;
  }
  // Peeled strips, partial tiles and unaligned blocks put the crossover off by about a half.
  return at_crossover * (is_ragged ? 1.5 : 1) * std::ldexp(crossover, level) * inverses / 3;
}

Index workspace_elements(const Shape& panel, int levels, bool holds) {
  Arena arena;
  if (holds) arena.take(panel.m, panel.n);
  const auto [m, n, k] = core_of(panel, levels);
  for (int level = 1; level <= levels; ++level) {
    arena.take(m >> level, k >> level);
    arena.take(k >> level, n >> level);
    if (level > 1) arena.take(m >> level, n >> level);
  }
  return arena.elements();
}

} // namespace

std::span<const Move> winograd_moves(bool adds) {
  return adds ? std::span<const Move>{adding} : std::span<const Move>{overwriting};
}

Accuracy::Mode crossover_accuracy(Accuracy::Mode accuracy, const DeviceTraits& device) {
  const bool has_matrix_units = device.features.contains(core::Feature::mma) ||
                                device.features.contains(core::Feature::wgmma);
  return has_matrix_units ? accuracy : Accuracy::strict;
}

double crossover_side(const Problem& problem, double classical_seconds, const DeviceTraits& device,
                      std::span<const Crossover> measured) {
  for (const auto& [type, accuracy, side] : measured) {
    if (type == problem.types.operand && accuracy == crossover_accuracy(problem.accuracy, device))
      return static_cast<double>(side);
  }
  // A level moves some 40 quadrants through memory, and smaller products are a little slower.
  constexpr double quadrants = 40, caution = 1.5, least_side = 512;
  const double flops_per_byte =
      core::flops_of(problem.shape) / classical_seconds / core::memory_bandwidth(device);
  return std::max(caution * quadrants * core::size_of(problem.types.operand) * flops_per_byte,
                  least_side);
}

int levels_within(double error, const Problem& problem) {
  const double classical = typical_rounding_error(problem.types.sum, problem.shape.k);
  const double levels = std::log(error / classical) / std::log(error_growth_per_level);
  return static_cast<int>(std::clamp<double>(levels, 0, GEMMSMITH_MAX_STRASSEN_LEVELS));
}

int levels_for(const Shape& shape, const Depth& depth) {
  const Index shortest = std::min({shape.m, shape.n, shape.k});
  int levels = 0;
  while (levels < depth.most && shortest >> levels >= 2 &&
         (levels < depth.least || overhead_of(shape, levels, depth.crossover) < 1)) {
    ++levels;
  }
  return levels;
}

double strassen_share(const Shape& shape, const Depth& depth) {
  double share = 1;
  for (int level = levels_for(shape, depth) - 1; level >= 0; --level) {
    share = (7 * share + overhead_of(shape, level, depth.crossover)) / 8;
  }
  return share;
}

Shape core_of(const Shape& shape, int levels) {
  // Leaves should be whole tiles and aligned, as far as that peels off only a thin strip.
  constexpr Index thinness = 32;
  Shape core = shape;
  for (const auto axis : core::axes) {
    const Index most = std::clamp<Index>((shape.*axis >> levels) / thinness, 1, widest_granule);
    const auto granule = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
    core.*axis -= shape.*axis % (granule << levels);
  }
  return core;
}

Shape leaf_of(const Shape& shape, int levels) {
  const auto [m, n, k] = core_of(shape, levels);
  return {.m = m >> levels, .n = n >> levels, .k = k >> levels};
}

bool holds_product(const Problem& problem) {
  return problem.reads_c || problem.epilogue != core::Epilogue{} ||
         problem.types.output != problem.types.operand;
}

std::optional<Recursion> recursion_for(const Problem& problem, const Depth& depth,
                                       Index budget_bytes) {
  // Smaller panels would be all launches and no work.
  constexpr Index least_side = 64;
  const Index element = core::size_of(problem.types.operand);
  const auto fits_a_launch = [](Index rows, Index cols) {
    return rows <= kernels::sum::most_elements / cols;
  };
  for (Shape panel = problem.shape;;) {
    const int levels = levels_for(panel, depth);
    if (levels == 0) return std::nullopt;
    const auto [m, n, k] = panel;
    if (fits_a_launch(m, n) && fits_a_launch(std::max(m, n) / 2, k / 2)) {
      const Index bytes = workspace_elements(panel, levels, holds_product(problem)) * element;
      if (bytes <= budget_bytes)
        return Recursion{.panel = panel, .levels = levels, .workspace_bytes = bytes};
    }
    Index& longer = m >= n ? panel.m : panel.n;
    if (longer <= least_side) return std::nullopt;
    longer = core::round_up(core::ceil_div(longer, 2), least_side);
  }
}

} // namespace gemmsmith::plan
