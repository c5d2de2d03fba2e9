// The main loop for large lines that run along memory. Registers hold the dot products of
// TILE_LARGE large lines with TILE_SMALL small ones, each as a vector whose lanes share k.

#define FOR_EACH_SUM(i, j)                                                                         \
  FOR_EACH(i, TILE_LARGE)                                                                          \
    FOR_EACH(j, TILE_SMALL)

// In pairs, which keeps the work in vectors.
INLINE number sum_of_lanes(realv sums) {
#if VECTOR_WIDTH == 16
  const real8 eight = sums.lo + sums.hi;
#elif VECTOR_WIDTH == 8
  const real8 eight = sums;
#endif
#if VECTOR_WIDTH >= 8
  const real4 four = eight.lo + eight.hi;
#elif VECTOR_WIDTH == 4
  const real4 four = sums;
#endif
#if VECTOR_WIDTH >= 4
  const real2 two = four.lo + four.hi;
#elif VECTOR_WIDTH == 2
  const real2 two = sums;
#endif
#if VECTOR_WIDTH == 1
  return sums;
#elif COMPLEX
  return two;
#else
  return two.lo + two.hi;
#endif
}

INLINE void multiply_tile(const Slab* slab, int first_large, int first_small) {
  // Lines past the edges repeat the last one.
  const Input* large = &slab->large;
  long lines[TILE_LARGE];
  FOR_EACH(i, TILE_LARGE)
    lines[i] = min(first_large + i, slab->large_lines - 1) * large->row_stride;
  __global const number* small[TILE_SMALL];
  FOR_EACH(j, TILE_SMALL) {
    small[j] = slab->copy + min(first_small + j, slab->small_lines - 1) * slab->copy_pitch;
  }
  realv sums[TILE_LARGE][TILE_SMALL];
  FOR_EACH_SUM(i, j) sums[i][j] = 0;

  // The tiles that share these large lines each fetch their part of the next ones.
  const int in_runs = rows_have_runs(large, 0) ? slab->depth / RUN * RUN : 0;
  const int pace = ceil_div(bytes_of(large, RUN), ceil_div(slab->small_lines, TILE_SMALL));
  long ahead = bytes_of(large, TILE_LARGE * large->row_stride) +
               first_small / TILE_SMALL * pace * (in_runs / RUN);
  for (long step = 0; step < in_runs; step += RUN, ahead += pace) {
    FOR_EACH(i, TILE_LARGE) PREFETCH(address_of(large, lines[i]) + ahead);
    FOR_EACH(vector, RUN / VECTOR_NUMBERS) {
      const int offset = vector * VECTOR_NUMBERS;
      realv values[TILE_LARGE];
      FOR_EACH(i, TILE_LARGE) values[i] = load_vector(large, lines[i], step + offset);
      FOR_EACH(j, TILE_SMALL) {
        const realv factors = *(__global const realv*)(small[j] + step + offset);
        FOR_EACH(i, TILE_LARGE) sums[i][j] = values[i] * factors + sums[i][j];
      }
    }
  }
  for (int step = in_runs; step < slab->depth; step += VECTOR_NUMBERS) {
    FOR_EACH(i, TILE_LARGE) {
      const realv values = gather_vector(large, lines[i] + step * large->col_stride,
                                         large->col_stride, slab->depth - step);
      FOR_EACH(j, TILE_SMALL) {
        sums[i][j] = values * *(__global const realv*)(small[j] + step) + sums[i][j];
      }
    }
  }

  FOR_EACH_SUM(i, j) {
    const int large_line = first_large + i, small_line = first_small + j;
    if (large_line < slab->large_lines && small_line < slab->small_lines) {
      slab->totals[small_line * slab->totals_pitch + large_line] += sum_of_lanes(sums[i][j]);
    }
  }
}

INLINE void multiply_slab(const Slab* slab) {
  for (int large = 0; large < slab->large_lines; large += TILE_LARGE) {
    for (int small = 0; small < slab->small_lines; small += TILE_SMALL) {
      multiply_tile(slab, large, small);
    }
  }
}
