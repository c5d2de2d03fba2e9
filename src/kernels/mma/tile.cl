// A tile of an operand in local memory. It lies the way round that the operand does, so that copies
// need not pass through registers. A line is a row of A or a column of B.

#include "common/packed.cl"

// A complex slot is two steps of k, and a line of B is two columns.
#define TILE_DEPTH (TILE_K / PARTS)
#define B_LINES (TILE_N / PARTS)

// Every field is a compile-time constant.
typedef struct {
  bool is_a;
  int rows, cols;
  bool k_contiguous; // whether a row is a line, or else a step of k
  int width;         // slots in one copy: 16 bytes' worth if they are adjacent and aligned, else 1
  bool ragged;       // the operand's edge may fall inside a copy
} Tile;

INLINE Tile tile_of(bool is_a, bool k_contiguous, int width, bool ragged) {
  const int lines = is_a ? TILE_M : B_LINES;
  const Tile tile = {is_a,
                     k_contiguous ? lines : TILE_DEPTH,
                     k_contiguous ? TILE_DEPTH : lines,
                     k_contiguous,
                     width,
                     ragged};
  return tile;
}

// Fragments are read as a short run from each of several rows, 128 bytes in all. Permuting each
// row's runs by its number puts those in different banks. This is the mask for a row's columns,
// and it repeats every 8 rows.
INLINE uint swizzle(Tile tile, uint row) {
  const bool short_runs = SLOT_BYTES == 2 || (SLOT_BYTES == 4 && tile.k_contiguous);
  const uint run_bytes = short_runs ? 16 : COMPLEX && !tile.k_contiguous ? 64 : 32;
  const uint run = run_bytes / SLOT_BYTES, all_banks = 128 / SLOT_BYTES;
  const uint span = tile.cols < all_banks ? tile.cols : all_banks;
  return row / (all_banks / span) % (span / run) * run;
}

// The place of the slot that lies a lane's own small offset from (row, col), which are constants or
// the same for a wave. `row` is a multiple of the swizzle's period, and `col` of its own offset's
// bound. Kept apart, most of this becomes an instruction's immediate.
INLINE uint place_in_rows(Tile tile, uint row, uint col, uint own_row, uint own_col) {
  const uint banked = 128 / SLOT_BYTES - 1;
  return row * tile.cols + (col & ~banked) +
         (own_row * tile.cols + ((col & banked) ^ own_col ^ swizzle(tile, own_row)));
}

INLINE uint place_of(Tile tile, uint line, uint k, uint own_line, uint own_k) {
  return tile.k_contiguous ? place_in_rows(tile, line, k, own_line, own_k)
                           : place_in_rows(tile, k, line, own_k, own_line);
}

#if COMPLEX
// A complex product is a real one of twice the n and k, if each element of A stands for its two
// parts side by side, and each of B for a square. A pair of sums is then an element of the result.
//
//                 |  re  im |
//     | re  im |  | -im  re |
INLINE real real_at(Tile tile, __local const slot* slots, uint line, uint k, uint own_line,
                    uint own_k) {
  const uint halving = tile.is_a ? 1 : 2, row = own_k % 2, col = own_line % halving;
  const uint place = place_of(tile, line / halving, k / 2, own_line / halving, own_k / 2);
  const uint part = row ^ col, conjugate = tile.is_a ? A_CONJUGATE : B_CONJUGATE;
  const ulong sign = part & (conjugate ^ (tile.is_a ? 0 : row));
  return as_double(as_ulong(((__local const real*)slots)[2 * place + part]) ^ sign << 63);
}
#endif
