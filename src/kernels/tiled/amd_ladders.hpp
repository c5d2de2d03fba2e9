// The tiled family's defaults for AMD's chips, large to small.
#pragma once

#include "kernels/tiled/config.hpp"

namespace gemmsmith::kernels::tiled {

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off

// Columns, in the order of Settings:
//     tile          wave     thread  widths unroll stages prefetch overlap ahead pad band

// Waves of 64, chosen with `gemmsmith inspect`; docs/inspect.md has the figures. Two waves on a SIMD
// allow 128 registers, and unaligned operands need the most: that bounds tile_k and read_ahead.
// From the third row on a group is one wave, which needs no barrier and so no second stage.
inline constexpr std::array<Settings, 8> gcn_f32{{
  {128, 128,  8,   64, 64,    8, 8,   4, 4,    8,     2,       1,      0,    0,  1,   4},
  { 64, 128,  8,   32, 64,    4, 8,   4, 4,    8,     2,       1,      0,    1,  1,   4},
  { 32,  64,  8,   32, 64,    4, 8,   4, 4,    8,     1,       1,      0,    0,  1,   8},
  { 64,  32,  8,   64, 32,    8, 4,   4, 4,    8,     1,       1,      0,    0,  1,   8},
  { 32,  32,  8,   32, 32,    4, 4,   4, 4,    8,     1,       1,      0,    1,  1,   8},
  { 16,  64,  8,   16, 64,    4, 4,   4, 4,    8,     1,       1,      0,    1,  1,   8},
  { 64,  16,  8,   64, 16,    4, 4,   4, 4,    8,     1,       1,      0,    1,  1,   8},
  { 16,  16, 16,   16, 16,    2, 2,   2, 4,   16,     1,       1,      0,    1,  1,   8},
}};
inline constexpr std::array<Settings, 3> gcn_f64{{
  { 64,  64,  8,   32, 32,    4, 4,   2, 2,    4,     2,       1,      0,    0,  1,   4},
  { 32,  32, 16,   16, 16,    2, 2,   2, 2,    8,     2,       1,      0,    0,  1,   4},
  { 16,  16, 16,   16, 16,    2, 2,   2, 2,    8,     1,       1,      0,    0,  1,   4},
}};

// Waves of 32, and registers to spare.
inline constexpr std::array<Settings, 5> rdna_f32{{
  {128, 128,  8,   32, 64,    8, 8,   4, 4,    8,     2,       1,      0,    1,  1,   8},
  { 64, 128,  8,   32, 64,    8, 8,   4, 4,    8,     2,       1,      0,    1,  1,   8},
  { 64,  64, 16,   16, 32,    4, 4,   4, 4,    8,     2,       1,      0,    1,  1,   8},
  { 32,  32, 16,   16, 32,    4, 4,   4, 4,    8,     2,       1,      0,    1,  1,   8},
  { 16,  16, 32,    8, 16,    2, 2,   2, 4,    8,     2,       1,      0,    1,  1,   8},
}};

// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

} // namespace gemmsmith::kernels::tiled
