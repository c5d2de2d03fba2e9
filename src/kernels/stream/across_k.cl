// The main loop for large lines that lie side by side in memory. Registers hold TILE_LARGE vectors
// of them at each of TILE_SMALL steps of k, and the totals of every small line pass by.

#define TILE_LINES (TILE_LARGE * VECTOR_NUMBERS)
#define LEAD_BYTES 512

INLINE void multiply_tile(const Slab* slab, int line, int step) {
  const Input* large = &slab->large;
  const long start = line + step * large->col_stride;
  // What lies a little further along, or else at the start of the next steps.
  const int lead = min(LEAD_BYTES / OPERAND_BYTES, slab->large_lines);
  const bool wraps = line + lead >= slab->large_lines;
  const long ahead = lead + (wraps ? TILE_SMALL * large->col_stride - slab->large_lines : 0);
  realv values[TILE_SMALL][TILE_LARGE];
  FOR_EACH(j, TILE_SMALL) {
    FOR_EACH(i, TILE_LARGE) {
      const int offset = i * VECTOR_NUMBERS;
      if (offset * OPERAND_BYTES % CACHE_LINE_BYTES == 0) {
        PREFETCH(address_of(large, start + j * large->col_stride + offset + ahead));
      }
      values[j][i] = load_vector(large, start + j * large->col_stride, offset);
    }
  }
  __global const number* factors = slab->copy + step;
  __global number* totals = slab->totals + line;
  for (int small = 0; small < slab->small_lines; ++small) {
    realv sums[TILE_LARGE];
    FOR_EACH(i, TILE_LARGE) sums[i] = ((__global realv*)totals)[i];
    FOR_EACH(j, TILE_SMALL) {
      const real factor = *(__global const real*)(factors + j);
      FOR_EACH(i, TILE_LARGE) sums[i] = factor * values[j][i] + sums[i];
    }
    FOR_EACH(i, TILE_LARGE) ((__global realv*)totals)[i] = sums[i];
    factors += slab->copy_pitch;
    totals += slab->totals_pitch;
  }
}

// One vector of a tile that meets an edge, or whose lines are not adjacent.
INLINE void multiply_edge(const Slab* slab, int line, int first_step) {
  const Input* large = &slab->large;
  for (int step = first_step; step < min(first_step + TILE_SMALL, slab->depth); ++step) {
    const realv values = gather_vector(large, line * large->row_stride + step * large->col_stride,
                                       large->row_stride, slab->large_lines - line);
    for (int small = 0; small < slab->small_lines; ++small) {
      const real factor = *(__global const real*)(slab->copy + small * slab->copy_pitch + step);
      __global realv* sums = (__global realv*)(slab->totals + small * slab->totals_pitch + line);
      *sums = factor * values + *sums;
    }
  }
}

INLINE void multiply_slab(const Slab* slab) {
  // Scales belong to runs along k.
  const bool has_tiles = slab->large.row_stride == 1 && !is_compressed(&slab->large);
  for (int step = 0; step < slab->depth; step += TILE_SMALL) {
    const int in_tiles = has_tiles && step + TILE_SMALL <= slab->depth ? slab->large_lines : 0;
    int line = 0;
    for (; line + TILE_LINES <= in_tiles; line += TILE_LINES) multiply_tile(slab, line, step);
    for (; line < slab->large_lines; line += VECTOR_NUMBERS) multiply_edge(slab, line, step);
  }
}
