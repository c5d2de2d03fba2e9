// For batches of tiny matrices, many of which share a work-group.
//
// A work-item computes THREAD_M by THREAD_N elements of one product, reading A and B where they
// lie, DEPTH steps of k at a time. Its neighbours have the neighbouring tiles and then the next
// product's, so the cache serves what they share. There is no local memory and no barrier.
//
// For each of A and B the prelude defines _K_CONTIGUOUS, and a _WIDTH of chunks in that direction
// such that none straddles the operand's edge.

#include "common/chunk.cl"
#include "common/epilogue.cl"

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

#define MOST_LINES (THREAD_M > THREAD_N ? THREAD_M : THREAD_N)

// What a work-item reads of an operand whose rows are its lines.
typedef struct {
  Input input;
  int lines; // up to its edge
  // Compile-time constants.
  int own_lines, width, k_contiguous;
} Strip;

INLINE Strip strip_of(Input input, int lines, int first_line, int own_lines, int width,
                      bool k_contiguous) {
  if (width > 1 && k_contiguous) input.col_stride = 1;
  if (width > 1 && !k_contiguous) input.row_stride = 1;
  const Strip strip = {moved(input, first_line * input.row_stride), lines - first_line, own_lines,
                       width, k_contiguous};
  return strip;
}

// Steps past the end of k are zeros. Lines past the edge are read from a valid one.
INLINE void read_block(Strip strip, int first_k, int k, number values[MOST_LINES][DEPTH]) {
  const int line_run = strip.k_contiguous ? 1 : strip.width;
  const int k_run = strip.k_contiguous ? strip.width : 1;
  UNROLLED_FOR(line, strip.own_lines, MOST_LINES)
    FOR_EACH(step, DEPTH) {
      if (line % line_run != 0 || step % k_run != 0) continue;
      const long distance = min(line, strip.lines - line_run) * strip.input.row_stride +
                            (first_k + step) * strip.input.col_stride;
      Chunk chunk;
      load_chunk_if(first_k + step < k, &strip.input, distance, strip.width, &chunk);
      UNROLLED_FOR(i, strip.width, 4) {
        values[strip.k_contiguous ? line : line + i][strip.k_contiguous ? step + i : step] =
            element_of(&strip.input, &chunk, i);
      }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void multiply(PRODUCT_ARGUMENTS) {
  const uint tiles_m = max(((uint)sizes.s0 + THREAD_M - 1) / THREAD_M, 1u);
  const uint tiles_n = max(((uint)sizes.s1 + THREAD_N - 1) / THREAD_N, 1u);
  const uint tile = get_global_id(0), tile_row = tile / tiles_n;
  const uint index = BATCHED ? tile_row / tiles_m : 0;
  const int row = (tile_row - index * tiles_m) * THREAD_M, col = tile % tiles_n * THREAD_N;
  const Product p = READ_PRODUCT(index);
  if (row >= p.m || col >= p.n) return;

  const Strip rows = strip_of(p.a, p.m, row, THREAD_M, A_WIDTH, A_K_CONTIGUOUS);
  const Strip cols = strip_of(transposed(p.b), p.n, col, THREAD_N, B_WIDTH, B_K_CONTIGUOUS);
  number sums[THREAD_M][THREAD_N];
  FOR_EACH(i, THREAD_M)
    FOR_EACH(j, THREAD_N) sums[i][j] = 0;
#pragma unroll 1
  for (int first_k = 0; first_k < p.k; first_k += DEPTH) {
    number of_a[MOST_LINES][DEPTH], of_b[MOST_LINES][DEPTH];
    read_block(rows, first_k, p.k, of_a);
    read_block(cols, first_k, p.k, of_b);
    FOR_EACH(step, DEPTH)
      FOR_EACH(i, THREAD_M)
        FOR_EACH(j, THREAD_N) {
          sums[i][j] = multiply_add_numbers(of_a[i][step], of_b[j][step], sums[i][j]);
        }
  }

  FOR_EACH(i, THREAD_M)
    FOR_EACH(j, THREAD_N / VECTOR_NUMBERS) {
      Numbers vector;
      FOR_EACH(l, VECTOR_NUMBERS) vector.lane[l] = sums[i][j * VECTOR_NUMBERS + l];
      finish_vector(&p, row + i, col + j * VECTOR_NUMBERS, vector.whole);
    }
}
