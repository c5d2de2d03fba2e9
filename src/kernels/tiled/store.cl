// How a work-item of tiled.cl stores its sums. Rows and columns count numbers here.

#define ITEM_ROWS (THREAD_M / PARTS)

// How far its i-th row, and its j-th vector, lie from its corner.
INLINE int row_offset(int i) { return spread(i * PARTS, LANES_M) / PARTS; }
INLINE int col_offset(int j) { return spread(j * VECTOR_WIDTH, LANES_N) / PARTS; }

INLINE realv real_sums(const real* first) {
  Lanes lanes;
#pragma unroll
  for (int i = 0; i < VECTOR_WIDTH; ++i) lanes.lane[i] = first[i];
  return lanes.whole;
}

INLINE realv vector_of(real sums[THREAD_M][THREAD_N], int i, int j) {
#if COMPLEX
  return complex_sums(real_sums(&sums[2 * i][j * VECTOR_WIDTH]),
                      real_sums(&sums[2 * i + 1][j * VECTOR_WIDTH]));
#else
  return real_sums(&sums[i][j * VECTOR_WIDTH]);
#endif
}

INLINE void store_partial(__global number* tile, real sums[THREAD_M][THREAD_N]) {
  __global number* corner = tile + item_corner().row / PARTS * JOB_N + item_corner().col / PARTS;
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < VECTORS_N; ++j) {
      *(__global realv*)(corner + row_offset(i) * JOB_N + col_offset(j)) = vector_of(sums, i, j);
    }
  }
}

#if WHOLE_VECTORS

#define PASS_SIZE 0

// One row of squares at a time. Those outside the view read C at its edge, and are not stored.
INLINE void finish_tile(const Product* p, __global const uchar* marks, bool is_whole, Corner tile,
                        real sums[THREAD_M][THREAD_N], __local number* exchange) {
  if (!is_whole || p->m == 0) return;
  const Corner at = {tile.row + item_corner().row / PARTS, tile.col + item_corner().col / PARTS};
#pragma unroll
  for (int first = 0; first < ITEM_ROWS; first += VECTOR_NUMBERS) {
    const int row = at.row + row_offset(first);
    // No square straddles two cells.
    bool wanted[VECTORS_N];
    realv results[VECTOR_NUMBERS][VECTORS_N];
#pragma unroll
    for (int j = 0; j < VECTORS_N; ++j) {
      const int col = at.col + col_offset(j);
      wanted[j] = col < p->n && is_wanted(p, marks, row, col);
#pragma unroll
      for (int i = 0; i < VECTOR_NUMBERS; ++i) {
        results[i][j] = compute_results(p, min(row + i, p->m - 1), min(col, p->n - VECTOR_NUMBERS),
                                        vector_of(sums, first + i, j), true);
      }
    }
#pragma unroll
    for (int i = 0; i < VECTOR_NUMBERS; ++i) {
#pragma unroll
      for (int j = 0; j < VECTORS_N; ++j) {
        if (!wanted[j] || row + i >= p->m) continue;
        store_results(p, row + i, at.col + col_offset(j), results[i][j], true);
      }
    }
  }
}

#else

// Where rows are not whole aligned vectors, sums pass through local memory, so that neighbouring
// work-items store neighbouring elements. A pass has PASS_ROWS rows of each work-item, of which
// ITEMS_M share a column.
#define ITEMS_M (TILE_M / THREAD_M)
#define PASS_SIZE (PASS_ROWS * ITEMS_M * JOB_N)

INLINE void finish_pass(const Product* p, __global const uchar* marks, Corner tile, int pass,
                        __local const number* exchange) {
#pragma unroll 4
  for (int i = 0; i < PASS_SIZE / THREADS; ++i) {
    const uint index = i * THREADS + (uint)get_local_id(0), line = index / JOB_N;
    const int row =
        tile.row + item_row(line % ITEMS_M) / PARTS + row_offset(pass * PASS_ROWS + line / ITEMS_M);
    const int col = tile.col + index % JOB_N;
    if (is_wanted(p, marks, row, col)) finish_element(p, row, col, exchange[index]);
  }
}

// The whole group calls this. It is a loop with no passes unless `is_whole`, and not a branch,
// because PoCL miscompiles barriers in those.
INLINE void finish_tile(const Product* p, __global const uchar* marks, bool is_whole, Corner tile,
                        real sums[THREAD_M][THREAD_N], __local number* exchange) {
  __local number* own = exchange + item_rank().row * JOB_N + item_corner().col / PARTS;
#pragma unroll 1
  for (int pass = 0; pass < (is_whole ? ITEM_ROWS / PASS_ROWS : 0); ++pass) {
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < PASS_ROWS; ++i) {
#pragma unroll
      for (int j = 0; j < VECTORS_N; ++j) {
        *(__local realv*)(own + i * ITEMS_M * JOB_N + col_offset(j)) = vector_of(sums, i, j);
      }
    }
    // The next pass's rows move up, since an index that varies would put the sums in scratch.
#pragma unroll
    for (int i = PASS_ROWS * PARTS; i < THREAD_M; ++i) {
#pragma unroll
      for (int j = 0; j < THREAD_N; ++j) sums[i - PASS_ROWS * PARTS][j] = sums[i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    finish_pass(p, marks, tile, pass, exchange);
  }
}

#endif
