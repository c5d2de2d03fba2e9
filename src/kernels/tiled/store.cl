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

INLINE void store_partial(__global number* corner, real sums[THREAD_M][THREAD_N]) {
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < VECTORS_N; ++j) {
      *(__global realv*)(corner + row_offset(i) * JOB_N + col_offset(j)) = vector_of(sums, i, j);
    }
  }
}

// For a whole tile of aligned rows, one row of squares at a time.
INLINE void finish_vectors(const Product* p, __global const uchar* marks, Corner at,
                           real sums[THREAD_M][THREAD_N]) {
#pragma unroll
  for (int first = 0; first < ITEM_ROWS; first += VECTOR_NUMBERS) {
    const int row = at.row + row_offset(first);
    // No square straddles two cells.
    bool wanted[VECTORS_N];
#pragma unroll
    for (int j = 0; j < VECTORS_N; ++j) {
      wanted[j] = is_wanted(p, marks, row, at.col + col_offset(j));
    }
    realv results[VECTOR_NUMBERS][VECTORS_N];
#pragma unroll
    for (int i = 0; i < VECTOR_NUMBERS; ++i) {
#pragma unroll
      for (int j = 0; j < VECTORS_N; ++j) {
        results[i][j] = compute_results(p, row + i, at.col + col_offset(j),
                                        vector_of(sums, first + i, j), true);
      }
    }
#pragma unroll
    for (int i = 0; i < VECTOR_NUMBERS; ++i) {
#pragma unroll
      for (int j = 0; j < VECTORS_N; ++j) {
        if (wanted[j]) store_results(p, row + i, at.col + col_offset(j), results[i][j], true);
      }
    }
  }
}

INLINE void finish_elements(const Product* p, __global const uchar* marks, Corner at,
                            real sums[THREAD_M][THREAD_N]) {
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < VECTORS_N; ++j) {
      const Numbers vector = {vector_of(sums, i, j)};
#pragma unroll
      for (int l = 0; l < VECTOR_NUMBERS; ++l) {
        const int row = at.row + row_offset(i), col = at.col + col_offset(j) + l;
        if (is_wanted(p, marks, row, col)) finish_element(p, row, col, vector.lane[l]);
      }
    }
  }
}
