#include "adapters/mpi/distribution.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <limits>
#include <new>

namespace gemmsmith::mpi {
namespace {

constexpr Index largest_integer = std::numeric_limits<int>::max();

/// A short axis has smaller blocks, or the first rank would get all of it. They are the same along
/// either side of the grid, so that those of A and B match in k.
Index block_for(Index extent, const Grid& grid) {
  return std::clamp<Index>(core::ceil_div(extent, std::max(grid.rows, grid.cols)), 1,
                           largest_block);
}

} // namespace

Grid best_grid(int ranks, const core::Shape& shape) {
  // m / rows + n / cols, times the number of ranks.
  const auto need = [&shape](const Grid& grid) {
    return shape.m * grid.cols + shape.n * grid.rows;
  };
  // Of two that tie, the narrower reads longer runs of a file in C order.
  Grid best{.rows = ranks, .cols = 1};
  for (int cols = 2; cols <= ranks; ++cols) {
    const Grid grid{.rows = ranks / cols, .cols = cols};
    if (ranks % cols == 0 && need(grid) < need(best)) best = grid;
  }
  return best;
}

Part part_of(std::string_view name, Type type, Index rows, Index cols, const Grid& grid, int rank) {
  const auto cyclic = [&grid](Index extent, int owners, int owner) {
    return Cyclic{
        .extent = extent, .block = block_for(extent, grid), .owners = owners, .owner = owner};
  };
  Part part{.type = type,
            .rows = cyclic(rows, grid.rows, rank / grid.cols),
            .cols = cyclic(cols, grid.cols, rank % grid.cols)};
  if (part.rows.largest_count() * part.cols.largest_count() > largest_integer) {
    core::refuse("a rank would hold {} by {} elements of {}, but ScaLAPACK's limit is 2^31 - 1 in "
                 "all; use more ranks",
                 part.rows.largest_count(), part.cols.largest_count(), name);
  }
  return part;
}

void allocate(Part& part) {
  const Index bytes = part.offset_of(part.rows.count(), 0);
  try {
    part.values.resize(static_cast<std::size_t>(bytes));
  } catch (const std::bad_alloc&) {
    core::fail(Status::out_of_memory, "out of memory for a part of {}; use more machines",
               core::format_byte_size(bytes));
  }
}

} // namespace gemmsmith::mpi
