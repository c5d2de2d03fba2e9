// The host's half of tile_loader.cl: how a work-group should read an operand that lies as it does.
#pragma once

#include "kernels/common/prelude.hpp"

#include <optional>

namespace gemmsmith::kernels {

/// A tile of one operand, and the means of moving it.
struct TileJob {
  int lines, depth;
  int threads;
  int max_width;           ///< of a load, in elements
  int padding;             ///< of a row in local memory, where the loader transposes
  bool sizes_vary = false; ///< so any chunk may straddle an edge
};

/// As in tile_loader.cl.
struct TileLayout {
  int lines, depth, pitch, threads, width, run;
  bool k_contiguous, ragged;

  bool wide_offsets; ///< positions within a tile may lie 2^31 elements apart
};

/// The widest loads that the operand's strides and alignment allow, for an operand of `lines`
/// lines, and a tile that local memory holds as `type`. Nothing if the tile cannot be shared evenly
/// among the work-items.
std::optional<TileLayout> lay_out_tile(const TileJob& job, const core::Access& access, Index lines,
                                       Type type);

/// Defines what tile_loader.cl needs, and A_LAYOUT, B_LAYOUT, A_PITCH and B_PITCH for the kernel.
void define_tile_layouts(Prelude& prelude, const TileLayout& a, const TileLayout& b);

} // namespace gemmsmith::kernels
