#include "execute/stack.hpp"

#include "execute/validate.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::refuse;
using Kind = core::Batch::Kind;

/// A launch for each run of this many matrices costs less than their rows in a table.
constexpr Index run_worth_a_launch = 1024;

/// An axis of the output's batch, and how far each operand moves along it: in elements, or in
/// places of its list.
struct Axis {
  Index count = 1;
  PerRole<Index> steps{};
};

/// Where the matrices of every product lie.
struct Grid {
  std::vector<Axis> axes; ///< outermost first, each longer than 1
  PerRole<std::span<const Index>> lists{};
  Index count = 1;
};

std::string sizes_of(const Stack& stack) {
  std::string text;
  for (const Index size : std::span{stack.sizes}.first(stack.axes)) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  }
  return fmt::format("({})", text);
}

Index count_of(const Stack& stack, std::string_view name, bool has_lists) {
  const auto sizes = std::span{stack.sizes}.first(stack.axes);
  if (std::ranges::any_of(sizes, [](Index size) { return size < 0; })) {
    refuse("{}'s batch is {}, but no size can be negative", name, sizes_of(stack));
  }
  if (std::ranges::find(sizes, 0) != sizes.end()) return 0;
  const Index most = has_lists ? most_listed_products : core::max_extent;
  Index count = 1;
  for (const Index size : sizes) {
    if (size > most / count) {
      refuse("{}'s batch is {}, but can have at most {}", name, sizes_of(stack),
             has_lists ? "2^22 matrices where offsets are listed" : "2^40 matrices");
    }
    count *= size;
  }
  return count;
}

void check_broadcast(const Stack& input, std::string_view name, const Stack& out) {
  for (std::size_t back = 1; back <= input.axes; ++back) {
    const Index size = input.sizes[input.axes - back];
    if (size == 1 || (back <= out.axes && size == out.sizes[out.axes - back])) continue;
    refuse("{}'s batch is {} and C's is {}; from the last axis back, each size must be C's or 1",
           name, sizes_of(input), sizes_of(out));
  }
}

/// Whether the two are one axis for every operand.
bool continues(const Axis& inner, const Axis& outer) {
  return std::ranges::all_of(all_roles, [&](Role role) {
    return core::checked_multiply_add(inner.count, inner.steps[role]) == outer.steps[role];
  });
}

/// Operands that are not read stay where they are.
Grid grid_of(const Call& call, const Stacks& stacks) {
  const Stack& out = stacks[Role::out];
  Grid grid;
  PerRole<Index> listed;
  listed.values.fill(1);
  for (std::size_t back = 1; back <= out.axes; ++back) {
    Axis axis{.count = out.sizes[out.axes - back]};
    if (axis.count == 1) continue;
    for (const Role role : all_roles) {
      const Stack& stack = stacks[role];
      if (!uses(call, role) || back > stack.axes || stack.sizes[stack.axes - back] == 1) continue;
      axis.steps[role] = stack.offsets != nullptr ? listed[role] : stack.strides[stack.axes - back];
      listed[role] *= axis.count;
    }
    grid.count *= axis.count;
    if (!grid.axes.empty() && continues(grid.axes.front(), axis)) {
      grid.axes.front().count *= axis.count;
    } else {
      grid.axes.insert(grid.axes.begin(), axis);
    }
  }
  for (const Role role : all_roles) {
    if (!uses(call, role) || stacks[role].offsets == nullptr) continue;
    grid.lists[role] = {stacks[role].offsets, static_cast<std::size_t>(listed[role])};
  }
  return grid;
}

bool is_listed(const Grid& grid, Role role) { return !grid.lists[role].empty(); }

/// What the product with that number adds to each offset.
PerRole<Index> distances_of(const Grid& grid, Index number) {
  PerRole<Index> distances;
  for (std::size_t i = grid.axes.size(); i-- > 0;) {
    const Axis& axis = grid.axes[i];
    const Index along = i == 0 ? number : std::exchange(number, number / axis.count) % axis.count;
    for (const Role role : all_roles) distances[role] += along * axis.steps[role];
  }
  for (const Role role : all_roles) {
    Index& distance = distances[role];
    if (is_listed(grid, role)) distance = grid.lists[role][static_cast<std::size_t>(distance)];
  }
  return distances;
}

std::vector<core::BatchAxis> axes_of(const Grid& grid, Role role) {
  std::vector<core::BatchAxis> axes;
  axes.reserve(grid.axes.size());
  for (const Axis& axis : grid.axes)
    axes.push_back({.count = axis.count, .stride = axis.steps[role]});
  return axes;
}

core::Reach spread_of(const Grid& grid, Role role, std::string_view name) {
  if (is_listed(grid, role)) {
    const auto [least, most] = std::ranges::minmax(grid.lists[role]);
    return {.first = least, .last = most};
  }
  core::Reach spread{.first = 0, .last = 0};
  for (const auto [count, stride] : axes_of(grid, role)) {
    Index& end = stride < 0 ? spread.first : spread.last;
    const auto moved = core::checked_multiply_add(count - 1, stride, end);
    if (!moved)
      refuse("{}'s batch stride is {}, which overflows over {} matrices", name, stride, count);
    end = *moved;
  }
  return spread;
}

/// A batch's memory, and the refusal of outputs that share any of it.
class Memory {
 public:
  Memory(Call& call, const Grid& grid, const runtime::Queue& queue) : call_(&call), grid_(&grid) {
    Locator locator(queue);
    for (const Role role : all_roles) {
      if (!uses(call, role)) continue;
      spreads_[role] = spread_of(grid, role, name_of(call, role));
      matrices_[role] = role == Role::out ? locate_output(call, locator, spreads_[role])
                                          : locator.locate(call, role, spreads_[role]);
    }
    call.c_is_output = reads_c(call) && c_is_output();
  }

  void refuse_overlaps() const {
    const bool out_is_listed = is_listed(*grid_, Role::out);
    const auto out_axes = axes_of(*grid_, Role::out);
    const core::Footprint& out = matrices_[Role::out];
    if (!out_is_listed && core::provably_repeats(out.layout, out_axes)) {
      std::string batch;
      for (const auto [count, stride] : out_axes) {
        batch += fmt::format(", {} of them with batch stride {}", count, stride);
      }
      refuse("C's matrices ({}{}) share elements with each other", describe(out.layout), batch);
    }

    std::vector<Role> one_by_one{Role::out};
    for (const Role role : input_roles) {
      if (!uses(*call_, role) || (role == Role::c && call_->c_is_output)) continue;
      if (out_is_listed || is_listed(*grid_, role)) {
        if (core::provably_overlap(hull_of(role), hull_of(Role::out))) one_by_one.push_back(role);
      } else if (core::provably_overlap(matrices_[role], out, axes_of(*grid_, role), out_axes)) {
        refuse_overlap(*call_, role);
      }
    }
    if (out_is_listed || one_by_one.size() > 1) refuse_collisions(one_by_one);
  }

 private:
  [[nodiscard]] core::Footprint moved(Role role, Index distance) const {
    core::Footprint matrix = matrices_[role];
    matrix.layout.offset += distance;
    return matrix;
  }

  /// One row from its lowest element to its highest.
  [[nodiscard]] core::Footprint hull_of(Role role) const {
    core::Footprint hull = matrices_[role];
    const auto [first, last] = core::reach_of(hull.layout).value_or(core::Reach{});
    const Index lowest = first + spreads_[role].first, highest = last + spreads_[role].last;
    hull.layout = core::dense_rows(1, highest - lowest + 1, lowest);
    return hull;
  }

  [[nodiscard]] bool c_is_output() const {
    const auto is_same_in = [&](Index number) {
      const PerRole<Index> distances = distances_of(*grid_, number);
      return is_same_matrix(moved(Role::c, distances[Role::c]),
                            moved(Role::out, distances[Role::out]));
    };
    const auto &c_list = grid_->lists[Role::c], &out_list = grid_->lists[Role::out];
    if (c_list.data() == out_list.data()) {
      return is_same_in(0) && std::ranges::all_of(grid_->axes, [](const Axis& axis) {
               return axis.steps[Role::c] == axis.steps[Role::out];
             });
    }
    for (Index number = 0; number < grid_->count; ++number) {
      if (!is_same_in(number)) return false;
    }
    return true;
  }

  /// The first of `roles` is the output.
  void refuse_collisions(const std::vector<Role>& roles) const {
    const auto count = static_cast<std::size_t>(grid_->count);
    std::vector<core::Footprint> all;
    all.reserve(roles.size() * count);
    for (const Role role : roles) {
      for (Index number = 0; number < grid_->count; ++number) {
        all.push_back(moved(role, distances_of(*grid_, number)[role]));
      }
    }
    if (const auto found = core::find_collision(all, count)) {
      refuse("C in product {} shares elements with {} in product {}", found->written,
             name_of(*call_, roles[found->other / count]), found->other % count);
    }
  }

  const Call* call_;
  const Grid* grid_;
  PerRole<core::Footprint> matrices_;
  PerRole<core::Reach> spreads_;
};

/// Makes one tall product of those along `axis`, if they share B and their rows continue each
/// other.
bool fold_rows(Call& call, const Axis& axis) {
  const Index m = call.out.layout.rows;
  if (axis.steps[Role::b] != 0 || axis.count > core::max_extent / m) return false;
  Call tall = call;
  for (const Role role : {Role::a, Role::c, Role::out, Role::bias}) {
    core::Layout& layout = operand_of(tall, role).layout;
    if (m == 1) layout.row_stride = axis.steps[role];
    if (axis.steps[role] != m * layout.row_stride) return false;
    layout.rows *= axis.count;
  }
  if (tall.bias.layout.row_stride != 0 && tall.bias.layout.col_stride != 0) return false;
  call = tall;
  return true;
}

/// Or one wide product, if they share A.
bool fold(Call& call, Axis axis) {
  if (fold_rows(call, axis)) return true;
  transpose(call);
  std::swap(axis.steps[Role::a], axis.steps[Role::b]);
  const bool has_folded = fold_rows(call, axis);
  transpose(call);
  return has_folded;
}

/// `count` products from number `first` on. If strided, they lie along the last axis.
Series part_of(const Call& call, const Grid& grid, Kind kind, Index first, Index count) {
  PerRole<Index> offsets;
  for (const Role role : all_roles) offsets[role] = operand_of(call, role).layout.offset;
  const auto place = [grid, offsets, first](Index index, Call& product) {
    const PerRole<Index> distances = distances_of(grid, first + index);
    for (const Role role : all_roles) {
      operand_of(product, role).layout.offset = offsets[role] + distances[role];
    }
  };
  Series series{.call = call, .place = place, .numbers = {first}};
  place(0, series.call);
  series.call.batch = {.kind = kind, .count = count};
  if (kind == Kind::strided) {
    for (const Role role : all_roles) {
      operand_of(series.call, role).batch_stride = grid.axes.back().steps[role];
    }
  }
  return series;
}

std::vector<Series> cut_into_series(Call call, Grid grid) {
  const bool is_strided =
      std::ranges::none_of(all_roles, [&](Role role) { return is_listed(grid, role); });
  const bool is_folded = is_strided && grid.axes.size() == 1 && fold(call, grid.axes.front());
  orient(call);
  if (is_folded) return {Series{.call = call, .is_folded = true}};
  if (call.transposed) {
    std::swap(grid.lists[Role::a], grid.lists[Role::b]);
    for (Axis& axis : grid.axes) std::swap(axis.steps[Role::a], axis.steps[Role::b]);
  }
  if (grid.count == 1) return {part_of(call, grid, Kind::single, 0, 1)};

  const Index run = grid.axes.back().count;
  if (!is_strided || (run < grid.count && run < run_worth_a_launch)) {
    return {part_of(call, grid, Kind::listed, 0, grid.count)};
  }
  std::vector<Series> runs;
  for (Index first = 0; first < grid.count; first += run) {
    runs.push_back(part_of(call, grid, Kind::strided, first, run));
  }
  return runs;
}

} // namespace

std::vector<Series> series_of(Call call, const Stacks& stacks, const runtime::Queue& queue) {
  normalise(call);
  const bool has_lists = std::ranges::any_of(
      stacks.values, [](const Stack& stack) { return stack.offsets != nullptr; });
  const Index count = count_of(stacks[Role::out], "C", has_lists);
  for (const Role role : input_roles) {
    check_broadcast(stacks[role], name_of(call, role), stacks[Role::out]);
  }
  if (count == 0 || core::is_empty(call.out.layout)) return {};

  const Grid grid = grid_of(call, stacks);
  Memory(call, grid, queue).refuse_overlaps();
  if (changes_nothing(call)) return {};
  return cut_into_series(call, grid);
}

} // namespace gemmsmith::execute
