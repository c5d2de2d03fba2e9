// How matrices are dealt out to the ranks: block-cyclically over a grid, as ScaLAPACK has it.
#pragma once

#include "core/shape.hpp"
#include "core/types.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace gemmsmith::mpi {

using core::Index;

inline constexpr Index largest_block = 256;

/// The ranks fill it row by row.
struct Grid {
  int rows = 1, cols = 1;
};

/// One axis of a matrix, cut into blocks that go to each of `owners` in turn, as `owner` sees it.
struct Cyclic {
  Index extent = 0, block = 1;
  int owners = 1, owner = 0;

  [[nodiscard]] Index count_of(int whose) const {
    const Index round = block * owners;
    return extent / round * block + std::clamp<Index>(extent % round - whose * block, 0, block);
  }
  [[nodiscard]] Index count() const { return count_of(owner); }
  [[nodiscard]] Index largest_count() const { return count_of(0); }

  /// Where in the whole axis the owner's index `local` is.
  [[nodiscard]] Index global(Index local) const {
    return (local / block * owners + owner) * block + local % block;
  }
};

/// One rank's part of a matrix.
struct Part {
  Type type = Type::f32;
  Cyclic rows{}, cols{};
  std::vector<std::byte> values{}; ///< in C order

  /// Of the element with these local indices, in bytes.
  [[nodiscard]] Index offset_of(Index row, Index col) const {
    return (row * cols.count() + col) * core::size_of(type);
  }
};

/// The one on which a rank needs the least of A and B for its part of the result.
Grid best_grid(int ranks, const core::Shape& shape);

/// Without values as yet. Refuses one that ScaLAPACK cannot index, and calls it `name`.
Part part_of(std::string_view name, Type type, Index rows, Index cols, const Grid& grid, int rank);

/// Gives it values, which are zero.
void allocate(Part& part);

} // namespace gemmsmith::mpi
