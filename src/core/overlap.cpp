#include "core/overlap.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>
#include <vector>

namespace gemmsmith::core {
namespace {

constexpr Index search_budget = 1 << 20, budget_for_each_matrix = 64;

/// stride * x, for a whole number x from 0 to `most`.
struct Term {
  Index stride = 0, most = 0;
};

/// Enough for two batches and the bytes of their elements.
class Terms {
 public:
  void add(Index stride, Index most) {
    if (stride == 0 || most == 0) return;
    const auto known = std::span{terms_}.first(count_);
    const auto same = std::ranges::find(known, stride, &Term::stride);
    if (same != known.end()) {
      same->most += most;
    } else {
      terms_.at(count_++) = {.stride = stride, .most = most};
    }
  }

  std::span<const Term> largest_first() {
    std::ranges::sort(terms_, std::greater{}, &Term::stride);
    return std::span{terms_}.first(count_);
  }

 private:
  std::array<Term, 13> terms_{};
  std::size_t count_ = 0;
};

/// Whether `terms`, largest stride first, can sum to `target`.
// NOLINTNEXTLINE(misc-no-recursion): one level for each of a few terms
bool can_sum_to(std::span<const Term> terms, Index target, Index& budget) {
  if (terms.empty()) return target == 0;
  const Term term = terms.front();
  const auto rest = terms.subspan(1);
  Index rest_most = 0;
  Index divisor = term.stride;
  for (const Term& later : rest) {
    rest_most += later.stride * later.most;
    divisor = std::gcd(divisor, later.stride);
  }
  if (target % divisor != 0) return false;

  const Index lowest = ceil_div(std::max<Index>(target - rest_most, 0), term.stride);
  const Index highest = std::min(term.most, target / term.stride);
  for (Index x = lowest; x <= highest && --budget > 0; ++x) {
    if (can_sum_to(rest, target - x * term.stride, budget)) return true;
  }
  return false;
}

/// Visits the count and the stride of each axis that is stepped along.
template <class Visit>
void for_each_axis(const Layout& layout, std::span<const BatchAxis> batch, const Visit& visit) {
  if (layout.rows > 1) visit(layout.rows, layout.row_stride);
  if (layout.cols > 1) visit(layout.cols, layout.col_stride);
  for (const auto [count, stride] : batch) {
    if (count > 1) visit(count, stride);
  }
}

Reach bytes_of(const Footprint& matrix, std::span<const BatchAxis> batch = {}) {
  const Index origin = matrix.start + matrix.layout.offset * matrix.element_bytes;
  Reach reach{.first = origin, .last = origin + matrix.element_bytes - 1};
  for_each_axis(matrix.layout, batch, [&](Index count, Index stride) {
    (stride < 0 ? reach.first : reach.last) += (count - 1) * stride * matrix.element_bytes;
  });
  return reach;
}

bool search_overlap(const Footprint& one, const Footprint& other,
                    std::span<const BatchAxis> ones_batch, std::span<const BatchAxis> others_batch,
                    Index& budget) {
  const Reach up = bytes_of(one, ones_batch), down = bytes_of(other, others_batch);
  if (up.last < down.first || down.last < up.first) return false;

  // Steps up from the first piece of one and down from the last of the other must meet. Elements
  // are taken apart into the largest pieces that line up.
  const Index piece =
      std::gcd(std::gcd(one.element_bytes, other.element_bytes), up.first - down.first);
  Terms terms;
  const auto add = [&](const Footprint& matrix, std::span<const BatchAxis> batch) {
    terms.add(piece, matrix.element_bytes / piece - 1);
    for_each_axis(matrix.layout, batch, [&](Index count, Index stride) {
      terms.add(std::abs(stride) * matrix.element_bytes, count - 1);
    });
  };
  add(one, ones_batch);
  add(other, others_batch);
  return can_sum_to(terms.largest_first(), down.last + 1 - piece - up.first, budget);
}

/// A matrix of a list, with the range of its bytes.
struct Entry {
  const void* memory;
  Reach bytes;
  std::size_t index;
};

/// Finds a collision among matrices whose ranges intersect. It sees memory as a table whose rows
/// have the pitch of the array that they are blocks of, goes down it, and compares each matrix only
/// with those that have not ended and that lie in the same columns.
class Sweep {
 public:
  Sweep(std::span<const Footprint> matrices, std::size_t written, Index& budget)
      : matrices_(matrices), written_(written), budget_(budget) {}

  /// `cluster` is in the order of first bytes.
  std::optional<Collision> search(std::span<const Entry> cluster) {
    if (std::ranges::none_of(cluster, [&](const Entry& e) { return e.index < written_; }))
      return {};
    choose_pitch(cluster);
    for (const Entry* previous = nullptr; const Entry& entry : cluster) {
      const bool is_written = entry.index < written_;
      if (!is_written && previous != nullptr && previous->index >= written_ &&
          matrices_[previous->index] == matrices_[entry.index]) {
        continue;
      }
      previous = &entry;
      if (const auto hit = meet(entry, outputs_)) return {{.written = *hit, .other = entry.index}};
      if (const auto hit = is_written ? meet(entry, inputs_) : std::nullopt) {
        return {{.written = entry.index, .other = *hit}};
      }
      Open& open = is_written ? outputs_ : inputs_;
      open.by_column.emplace(entry.bytes.first % pitch_, &entry);
      open.widest = std::max(open.widest, width_of(entry));
    }
    return {};
  }

 private:
  struct Open {
    std::multimap<Index, const Entry*> by_column;
    Index widest = 0;
  };

  /// The shortest stride that skips anything, of the first output that has one.
  void choose_pitch(std::span<const Entry> cluster) {
    for (const Entry& entry : cluster) {
      if (entry.index >= written_) continue;
      const Footprint& matrix = matrices_[entry.index];
      Index shortest = 0;
      for_each_axis(matrix.layout, {}, [&](Index, Index stride) {
        const Index length = std::abs(stride);
        if (length > 1 && (shortest == 0 || length < shortest)) shortest = length;
      });
      if (shortest == 0) continue;
      pitch_ = shortest * matrix.element_bytes;
      return;
    }
  }

  /// In bytes. The columns may wrap round.
  [[nodiscard]] Index width_of(const Entry& entry) const {
    const Footprint& matrix = matrices_[entry.index];
    Index width = matrix.element_bytes;
    for_each_axis(matrix.layout, {}, [&](Index count, Index stride) {
      width += (count - 1) * (std::abs(stride) * matrix.element_bytes % pitch_);
    });
    return std::min(width, pitch_);
  }

  std::optional<std::size_t> meet(const Entry& entry, Open& open) {
    const Index column = entry.bytes.first % pitch_, width = width_of(entry);
    // The window is looked for in three places, for the columns that wrap.
    for (const Index turn : {-pitch_, Index{0}, pitch_}) {
      auto near = open.by_column.upper_bound(column + turn - open.widest);
      while (near != open.by_column.end() && near->first < column + turn + width && --budget_ > 0) {
        const Entry& other = *near->second;
        if (other.bytes.last < entry.bytes.first) {
          near = open.by_column.erase(near);
          continue;
        }
        if (search_overlap(matrices_[other.index], matrices_[entry.index], {}, {}, budget_)) {
          return other.index;
        }
        ++near;
      }
    }
    return {};
  }

  std::span<const Footprint> matrices_;
  std::size_t written_;
  Index& budget_; // NOLINT(*-avoid-const-or-ref-data-members)
  Index pitch_ = Index{1} << 60;
  Open outputs_, inputs_;
};

} // namespace

bool overlaps_itself(const Layout& layout) {
  const auto [offset, rows, cols, row_stride, col_stride] = canonical(layout);
  if ((rows > 1 && row_stride == 0) || (cols > 1 && col_stride == 0)) return true;
  if (rows == 1 || cols == 1) return false;
  // The shortest move that returns to an element: col_stride / d rows against row_stride / d
  // columns.
  const Index divisor = std::gcd(row_stride, col_stride);
  return std::abs(col_stride) / divisor < rows && std::abs(row_stride) / divisor < cols;
}

bool provably_repeats(const Layout& layout, std::span<const BatchAxis> batch) {
  std::vector<Term> axes;
  for_each_axis(layout, batch, [&](Index count, Index stride) {
    axes.push_back({.stride = std::abs(stride), .most = count - 1});
  });
  std::ranges::sort(axes, std::greater{}, &Term::stride);
  if (!axes.empty() && axes.back().stride == 0) return true;

  // A move that returns to its element goes forward along its longest stride, and either way along
  // the shorter ones. Those are counted from their furthest step back.
  Index budget = search_budget;
  for (auto longest = axes.begin(); longest != axes.end(); ++longest) {
    Terms terms;
    terms.add(longest->stride, longest->most - 1);
    Index target = -longest->stride;
    for (const Term& shorter : std::span{longest + 1, axes.end()}) {
      terms.add(shorter.stride, 2 * shorter.most);
      target += shorter.stride * shorter.most;
    }
    if (target >= 0 && can_sum_to(terms.largest_first(), target, budget)) return true;
  }
  return false;
}

bool provably_overlap(const Footprint& one, const Footprint& other,
                      std::span<const BatchAxis> ones_batch,
                      std::span<const BatchAxis> others_batch) {
  Index budget = search_budget;
  return one.memory == other.memory && search_overlap(one, other, ones_batch, others_batch, budget);
}

std::optional<Collision> find_collision(std::span<const Footprint> matrices, std::size_t written) {
  std::vector<Entry> entries;
  entries.reserve(matrices.size());
  for (const Footprint& matrix : matrices) {
    entries.push_back(
        {.memory = matrix.memory, .bytes = bytes_of(matrix), .index = entries.size()});
  }
  const auto precedes = [](const Entry& one, const Entry& other) {
    if (one.memory != other.memory) return std::less{}(one.memory, other.memory);
    return std::tie(one.bytes.first, one.index) < std::tie(other.bytes.first, other.index);
  };
  if (!std::ranges::is_sorted(entries, precedes)) std::ranges::sort(entries, precedes);

  Index budget = search_budget + budget_for_each_matrix * std::ssize(matrices);
  for (auto first = entries.begin(); first != entries.end();) {
    auto end = first + 1;
    for (Index last = first->bytes.last;
         end != entries.end() && end->memory == first->memory && end->bytes.first <= last; ++end) {
      last = std::max(last, end->bytes.last);
    }
    if (end - first > 1) {
      if (const auto found = Sweep(matrices, written, budget).search({first, end})) return found;
    }
    first = end;
  }
  return {};
}

} // namespace gemmsmith::core
