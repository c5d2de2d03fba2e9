// Batches as the caller describes them: matrices of one size, stacked along a few axes.
#pragma once

#include "execute/series.hpp"
#include "runtime/queue.hpp"

namespace gemmsmith::execute {

inline constexpr std::size_t most_batch_axes = GEMMSMITH_MAX_BATCH_AXES;

/// The batch fields of one gemmsmith_view.
struct Stack {
  std::size_t axes = 0;
  std::array<Index, most_batch_axes> sizes{}, strides{};
  const Index* offsets = nullptr;
};

using Stacks = PerRole<Stack>;

inline bool is_batch(const Stacks& stacks) {
  return std::ranges::any_of(stacks.values, [](const Stack& stack) { return stack.axes > 0; });
}

/// As `validated`, for a batch. Empty if there is nothing to do. It reads the stacks' lists for as
/// long as it is used.
std::vector<Series> series_of(Call call, const Stacks& stacks, const runtime::Queue& queue);

} // namespace gemmsmith::execute
