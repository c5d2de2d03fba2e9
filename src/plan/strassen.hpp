// Strassen's algorithm in Winograd's form: the order of its steps, and how deep it goes. Pure.
#pragma once

#include "core/device_traits.hpp"
#include "core/problem.hpp"

#include <span>

namespace gemmsmith::plan {

/// The quadrants of A, B, C and the output, each by rows, and three temporaries of their sizes.
enum class Part : std::uint8_t {
  // clang-format off
  a11, a12, a21, a22,
  b11, b12, b21, b22,
  c11, c12, c21, c22,
  out11, out12, out21, out22,
  // clang-format on
  x, ///< like a quadrant of A
  y, ///< of B
  z, ///< of the output
  none,
};

/// to = sign * left * right + addend, or with no `right`, to = sign * left + addend.
struct Move {
  Part to;
  int sign;
  Part left, right, addend;
};

/// One level of out = A * B, or if it `adds` of out = A * B + C, where C may be the output. Only
/// the latter uses z. Most sums of products are a product's addend, and so happen in its epilogue.
std::span<const Move> winograd_moves(bool adds);

/// From this side on, a level pays in aligned cubes of that kind.
struct Crossover {
  Type type = Type::f32;
  Accuracy::Mode accuracy = Accuracy::full;
  core::Index side = 0;

  bool operator==(const Crossover&) const = default;
};

/// The accuracy under which a crossover is kept. Without matrix units both have the same kernels.
Accuracy::Mode crossover_accuracy(Accuracy::Mode accuracy, const core::DeviceTraits& device);

/// The measured one, else an estimate from the classical product's time.
double crossover_side(const core::Problem& problem, double classical_seconds,
                      const core::DeviceTraits& device, std::span<const Crossover> measured);

/// The most levels whose error on random data should stay within `error`.
int levels_within(double error, const core::Problem& problem);

/// By which each level multiplies that error.
inline constexpr double error_growth_per_level = 3;

struct Depth {
  int least = 0, most = 0;
  double crossover = 0; ///< decides between those
};

/// Fewer than the least if the shape cannot be halved so often.
int levels_for(const core::Shape& shape, const Depth& depth);

/// The predicted time, as a share of the classical product's.
double strassen_share(const core::Shape& shape, const Depth& depth);

/// The part of `shape` that is halved. What is left of each side is peeled off, for classical
/// products.
core::Shape core_of(const core::Shape& shape, int levels);

/// That of the products at the last level.
core::Shape leaf_of(const core::Shape& shape, int levels);

/// Whether the product must wait in the workspace, for one last sum to scale C and finish it.
bool holds_product(const core::Problem& problem);

struct Recursion {
  core::Shape panel; ///< of the result, with all of k
  int levels = 0;
  core::Index workspace_bytes = 0;
};

/// In the largest panels that `budget_bytes` has room for. Nothing if those have no level.
std::optional<Recursion> recursion_for(const core::Problem& problem, const Depth& depth,
                                       core::Index budget_bytes);

} // namespace gemmsmith::plan
