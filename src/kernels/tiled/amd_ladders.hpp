// The tiled family's defaults for AMD's chips, large to small.
#pragma once

#include "kernels/tiled/config.hpp"

namespace gemmsmith::kernels::tiled {

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off

// Columns, in the order of Settings:
//     tile          wave     thread  widths unroll stages prefetch overlap ahead pad band

// Waves of 64. Chosen from offline compilation: at most 128 registers keep two waves on a SIMD,
// and a second set of fragments would pass that with unaligned operands.
inline constexpr std::array<Settings, 5> gcn_f32{{
  {128, 128,  8,   64, 64,    8, 8,   4, 4,    8,     2,       1,      0,    0,  1,   4},
  { 64, 128,  8,   32, 64,    4, 8,   4, 4,    8,     2,       1,      0,    0,  1,   4},
  { 64,  64, 16,   32, 32,    4, 4,   4, 4,    8,     2,       1,      0,    0,  1,   4},
  { 32,  32, 16,   32, 32,    4, 4,   4, 4,    8,     1,       1,      0,    0,  1,   4},
  { 16,  16, 32,   16, 16,    2, 2,   2, 4,    8,     1,       1,      0,    0,  1,   4},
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
