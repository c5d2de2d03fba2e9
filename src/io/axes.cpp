#include "io/axes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace gemmsmith::io {

Sizes sizes_of(std::span<const Axis> axes) {
  Sizes sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

std::optional<Index> count_of(std::span<const Index> sizes) {
  if (std::ranges::count(sizes, 0) > 0) return 0;
  std::optional<Index> count = 1;
  for (const Index size : sizes) {
    if (count) count = core::checked_multiply_add(*count, size);
  }
  return count;
}

std::string to_string(std::span<const Index> sizes) {
  return fmt::format("({}{})", fmt::join(sizes, ", "), sizes.size() == 1 ? "," : "");
}

Axes dense_axes(std::span<const Index> sizes, Index unit) {
  // The other sizes of an empty array may have a product that overflows.
  Index stride = count_of(sizes) == 0 ? 0 : unit;
  Axes axes(sizes.size());
  for (std::size_t i = sizes.size(); i-- > 0;) {
    axes[i] = {.size = sizes[i], .stride = stride};
    stride *= sizes[i];
  }
  return axes;
}

std::optional<Sizes> broadcast(Sizes left, Sizes right) {
  if (left.size() < right.size()) left.swap(right);
  right.insert(right.begin(), left.size() - right.size(), 1);
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i] == 1) left[i] = right[i];
    if (right[i] != 1 && right[i] != left[i]) return std::nullopt;
  }
  return left;
}

std::optional<Axes> broadcast_to(Axes axes, std::span<const Index> sizes) {
  if (axes.size() > sizes.size()) return std::nullopt;
  axes.insert(axes.begin(), sizes.size() - axes.size(), Axis{});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].size == sizes[i]) continue;
    if (axes[i].size != 1) return std::nullopt;
    axes[i] = {.size = sizes[i], .stride = 0};
  }
  return axes;
}

std::vector<Index> offsets_of(std::span<const Axis> axes) {
  std::vector<Index> offsets{0};
  for (const auto [size, stride] : axes) {
    std::vector<Index> finer;
    finer.reserve(offsets.size() * static_cast<std::size_t>(size));
    for (const Index offset : offsets) {
      for (Index i = 0; i < size; ++i) finer.push_back(offset + i * stride);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

} // namespace gemmsmith::io
