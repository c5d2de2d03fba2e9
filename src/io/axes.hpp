// Arrays of any number of dimensions, by NumPy's rules.
#pragma once

#include "core/arithmetic.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gemmsmith::io {

using core::Index;

/// NumPy's own limit.
inline constexpr std::size_t most_dimensions = 64;

struct Axis {
  Index size = 1, stride = 0;
};

/// Both begin with the outermost axis.
using Axes = std::vector<Axis>;
using Sizes = std::vector<Index>;

Sizes sizes_of(std::span<const Axis> axes);

/// The product of the sizes, unless that overflows.
std::optional<Index> count_of(std::span<const Index> sizes);

/// As NumPy prints a shape: (), (3,) or (2, 3).
std::string to_string(std::span<const Index> sizes);

/// In C order, without gaps, for items of `unit` elements each.
Axes dense_axes(std::span<const Index> sizes, Index unit = 1);

/// The sizes to which both broadcast, if there are any.
std::optional<Sizes> broadcast(Sizes left, Sizes right);

/// `axes` with a stride of zero wherever they must repeat to reach `sizes`, if they can.
std::optional<Axes> broadcast_to(Axes axes, std::span<const Index> sizes);

/// Of every item, with the last axis running fastest.
std::vector<Index> offsets_of(std::span<const Axis> axes);

} // namespace gemmsmith::io
