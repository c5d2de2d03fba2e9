// A tile of sums in registers: TILE_M real rows of TILE_VECTORS vectors.
//
// A complex line counts as two real ones, of its real and of its imaginary parts. So the main loop
// is the same for both kinds, and a complex tile has half as many rows and columns.

#include "common/cpu_tasks.cl"

#define TILE_ROWS (TILE_M / PARTS)
#define TILE_COLS (TILE_VECTORS * VECTOR_NUMBERS)
#define TILE_SIZE (TILE_M * TILE_VECTORS)

#define FOR_EACH_SUM(i, j)                                                                         \
  FOR_EACH(i, TILE_M)                                                                              \
    FOR_EACH(j, TILE_VECTORS)

// A's rows begin `row_stride` numbers apart, and those past `last_row` repeat it. `k_stride` must
// be a constant, or the loop has more addresses than there are registers.
INLINE void multiply_tile(__global const number* a, long row_stride, int k_stride, int last_row,
                          __global const realv* b, int depth, realv sums[TILE_M][TILE_VECTORS]) {
  __global const real* rows[TILE_M];
  FOR_EACH(i, TILE_M) {
    rows[i] = (__global const real*)(a + min(i / PARTS, last_row) * row_stride) + i % PARTS;
  }
  FOR_EACH_SUM(i, j) sums[i][j] = 0;
#pragma unroll 4
  for (long step = 0; step < depth; ++step, b += TILE_VECTORS) {
    FOR_EACH_SUM(i, j) sums[i][j] = rows[i][step * k_stride * PARTS] * b[j] + sums[i][j];
  }
}

// Adds what earlier slabs left in `carried` to the sums, and leaves the total for later ones.
INLINE void carry_tile(__global realv* carried, bool is_first, bool is_last,
                       realv sums[TILE_M][TILE_VECTORS]) {
  if (!is_first) {
    FOR_EACH_SUM(i, j) sums[i][j] += carried[i * TILE_VECTORS + j];
  }
  if (!is_last) {
    FOR_EACH_SUM(i, j) carried[i * TILE_VECTORS + j] = sums[i][j];
  }
}

INLINE realv sums_of_row(realv sums[TILE_M][TILE_VECTORS], int row, int vector) {
#if COMPLEX
  return complex_sums(sums[2 * row][vector], sums[2 * row + 1][vector]);
#else
  return sums[row][vector];
#endif
}

// The cache line in which a row begins was the previous tile's too, unless the row fills it.
INLINE void prefetch_results(const Product* p, int row, int col) {
  const int in_line = CACHE_LINE_BYTES / RESULT_BYTES;
  FOR_EACH(i, TILE_ROWS) {
    FOR_EACH(line, (TILE_COLS + in_line - 1) / in_line) {
      PREFETCH(out_at(p, row + i, 0) + col + TILE_COLS - 1 - line * in_line);
    }
  }
}

INLINE void deliver_tile(const Product* p, Partials partials, int row, int col,
                         realv sums[TILE_M][TILE_VECTORS]) {
  if (!SPLIT_K && row + TILE_ROWS <= p->m && col + TILE_COLS <= p->n && rows_are_dense(p)) {
    FOR_EACH(i, TILE_ROWS) {
      FOR_EACH(j, TILE_VECTORS) {
        const int at = col + j * VECTOR_NUMBERS;
        const realv results = compute_results(p, row + i, at, sums_of_row(sums, i, j), false);
        store_results(p, row + i, at, results, false);
      }
    }
    return;
  }
  // A copy, since indexing the sums by a variable would keep them out of registers altogether.
  realv edge[TILE_ROWS][TILE_VECTORS];
  FOR_EACH(i, TILE_ROWS) {
    FOR_EACH(j, TILE_VECTORS) edge[i][j] = sums_of_row(sums, i, j);
  }
#pragma unroll 1
  for (int i = 0; i < min(TILE_ROWS, p->m - row); ++i) {
#pragma unroll 1
    for (int j = 0; j < TILE_VECTORS && col + j * VECTOR_NUMBERS < p->n; ++j) {
      deliver_vector(p, partials, row + i, col + j * VECTOR_NUMBERS, edge[i][j]);
    }
  }
}
