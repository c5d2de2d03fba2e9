// Copies lines of an operand into panels of `width` lines each: [panel][k][line], widened.
//
// A line is a row of A or a column of B, so B is given transposed. What a last panel holds past the
// operand's edge only feeds sums that are never stored. The prelude defines TRANSPOSES, without
// which lines that run along memory are read element by element.

#include "common/vectors.cl"

// Lines that are adjacent in memory are copied this many steps of k at a time, which is about as
// many streams as a prefetcher follows.
#define STREAMS 8

typedef struct __attribute__((packed, aligned(sizeof(real)))) {
  realv value;
} UnalignedReals;

// Stores the lines from `line` on in one step of a panel, as far as it has them.
INLINE void store_lines(__global number* step, int width, int line, realv values) {
  if (width % VECTOR_NUMBERS == 0 || line + VECTOR_NUMBERS <= width) {
    ((__global UnalignedReals*)(step + line))->value = values;
    return;
  }
  const Numbers all = {values};
  FOR_EACH(i, VECTOR_NUMBERS) {
    if (i < width % VECTOR_NUMBERS) step[line + i] = all.lane[i];
  }
}

// Lane i becomes lane i ^ distance. Written as a loop over lanes, it compiles to many shuffles.
INLINE realv exchanged(realv v, int distance) {
#if VECTOR_WIDTH == 16
  return distance == 1   ? v.s1032547698badcfe
         : distance == 2 ? v.s23016745ab89efcd
         : distance == 4 ? v.s45670123cdef89ab
                         : v.s89abcdef01234567;
#elif VECTOR_WIDTH == 8
  return distance == 1 ? v.s10325476 : distance == 2 ? v.s23016745 : v.s45670123;
#elif VECTOR_WIDTH == 4
  return distance == 1 ? v.s1032 : v.s2301;
#elif VECTOR_WIDTH == 2
  return v.s10;
#else
  return v;
#endif
}

// In each square of twice `side` numbers, swaps the two quarters that lie off its diagonal.
INLINE void swap_quarters(realv square[VECTOR_NUMBERS], int side) {
  const int distance = side * PARTS;
  Lanes halves;
  FOR_EACH(i, VECTOR_WIDTH) halves.lane[i] = i & distance;
  FOR_EACH(row, VECTOR_NUMBERS) {
    if ((row & side) != 0 || side >= VECTOR_NUMBERS) continue;
    const realv upper = square[row], lower = square[row + side];
    square[row] = halves.whole == 0 ? upper : exchanged(lower, distance);
    square[row + side] = halves.whole == 0 ? exchanged(upper, distance) : lower;
  }
}

// For one panel of lines that run along memory, `depth` being a multiple of VECTOR_NUMBERS.
INLINE void transpose_into_panel(__global number* panel, int width, const Input* input, long start,
                                 int lines, int depth) {
  for (int first = 0; first < width; first += VECTOR_NUMBERS) {
    // The next lines are fetched meanwhile.
    const long ahead = min(width, VECTOR_NUMBERS) * input->row_stride;
    long starts[VECTOR_NUMBERS];
    FOR_EACH(i, VECTOR_NUMBERS) {
      starts[i] = start + min(first + min(i, width - 1), lines - 1) * input->row_stride;
    }
    for (long step = 0; step < depth; step += VECTOR_NUMBERS) {
      realv square[VECTOR_NUMBERS];
      FOR_EACH(i, VECTOR_NUMBERS) square[i] = load_vector(input, starts[i], step);
      if (bytes_of(input, step) % CACHE_LINE_BYTES == 0) {
        __global const uchar* next = address_of(input, starts[0] + ahead + step);
        FOR_EACH(i, VECTOR_NUMBERS) PREFETCH(next + i * bytes_of(input, input->row_stride));
      }
      FOR_EACH(level, 4) swap_quarters(square, 8 >> level);
      FOR_EACH(i, VECTOR_NUMBERS) store_lines(panel + (step + i) * width, width, first, square[i]);
    }
  }
}

INLINE void gather_into_panel(__global number* panel, int width, const Input* input, long start,
                              int lines, int depth) {
  for (int step = 0; step < depth; ++step) {
    for (int first = 0; first < width; first += VECTOR_NUMBERS) {
      const long distance = start + first * input->row_stride + step * input->col_stride;
      PREFETCH(address_of(input, distance + STREAMS * input->col_stride));
      store_lines(panel + step * width, width, first,
                  gather_vector(input, distance, input->row_stride, lines - first));
    }
  }
}

INLINE void pack_panels(__global number* panels, int width, const Input* input, long start,
                        int lines, int depth) {
  const int in_squares = TRANSPOSES && rows_have_runs(input, start) ? depth & -VECTOR_NUMBERS : 0;
  for (int line = 0; line < lines && in_squares > 0; line += width) {
    transpose_into_panel(panels + line * depth, width, input, start + line * input->row_stride,
                         lines - line, in_squares);
  }
  for (int step = in_squares; step < depth; step += STREAMS) {
    for (int line = 0; line < lines; line += width) {
      gather_into_panel(panels + line * depth + step * width, width, input,
                        start + line * input->row_stride + step * input->col_stride, lines - line,
                        min(STREAMS, depth - step));
    }
  }
}
