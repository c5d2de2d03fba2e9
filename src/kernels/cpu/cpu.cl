// The CPU kernels. A work-group is one work-item, so one thread, and it works in vector registers.
//
// A is copied into panels of TILE_M rows and B into panels of TILE_N columns, zero-padded, in the
// order in which they will be read. k is cut into slabs, all but the last equally deep.
//
// A task is a block of the result. For each slab, the block's part of B stays in the L2 cache and a
// panel of A in L1, while a TILE_M by TILE_N tile of sums in registers moves along the rows.
//
// With PREPACK, the kernel `pack` copies both operands once, before `multiply` starts:
//
//     scratch = | task counter | A: [slab][panel][k][row] | B: [slab][panel][k][column] |
//
// Without it there is one launch, and each task copies the slab that it is about to use:
//
//     scratch = | group 0: A's panels, B's panels | group 1: ...
//
// Panels hold `real`, whatever the operands' type. Between slabs the sums wait in the output, or,
// where that would round them, in a carry: a block of tiles for each group, after the panels.

#include "common/epilogue.cl"
#include "common/product.cl"

#define TILE_N (TILE_VECTORS * VECTOR_WIDTH)

// `cuts` holds the rows and the columns of a task, the depth of a slab, and where the carries
// begin.
#define CPU_ARGUMENTS PRODUCT_ARGUMENTS, __global real* restrict scratch, int4 cuts

// OpenCL's own prefetch() does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch((const void*)(size_t)(address))
#else
#define PREFETCH(address) (void)(address)
#endif

INLINE int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }
INLINE long round_up(long value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Part of one slab of an operand. A line is a row of A or a column of B.
typedef struct {
  int first_line, lines;
  int first_k, depth;
} Piece;

INLINE Piece piece_at(int first_line, int most_lines, int all_lines, int first_k, int slab, int k) {
  const Piece piece = {first_line, min(most_lines, all_lines - first_line), first_k,
                       min(slab, k - first_k)};
  return piece;
}

INLINE void copy_steps(__global real* to, int width, __global const operand* from, int lines,
                       int steps, long line_stride, long k_stride) {
  for (int step = 0; step < steps; ++step, to += width, from += k_stride) {
    for (int line = 0; line < width; ++line) {
      to[line] = line < lines ? from_operand(from[line * line_stride]) : 0;
    }
  }
}

// Copies a piece of an operand whose rows are its lines into panels of `width` lines.
INLINE void pack_piece(__global real* panels, int width, Input input, Piece piece) {
  const long line_stride = input.row_stride, k_stride = input.col_stride;
  // Either way, only a few streams of memory are read at a time.
  const int stride = line_stride == 1 ? 8 : piece.depth;
  for (int step = 0; step < piece.depth; step += stride) {
    const int steps = min(stride, piece.depth - step);
    for (int line = 0; line < piece.lines; line += width) {
      __global real* to = panels + line * piece.depth + step * width;
      __global const operand* from =
          input.start + (piece.first_line + line) * line_stride + (piece.first_k + step) * k_stride;
      const int lines_left = piece.lines - line;
      // The constants let the compiler vectorise the two usual cases.
      if (lines_left >= width && line_stride == 1) {
        copy_steps(to, width, from, width, steps, 1, k_stride);
      } else if (lines_left >= width && k_stride == 1) {
        copy_steps(to, width, from, width, steps, line_stride, 1);
      } else {
        copy_steps(to, width, from, lines_left, steps, line_stride, k_stride);
      }
    }
  }
}

#if PREPACK

INLINE __global real* prepacked(__global real* start, long padded_lines, Piece piece) {
  return start + piece.first_k * padded_lines + (long)piece.first_line * piece.depth;
}

INLINE __global real* prepacked_a(__global real* scratch, const Product* p, Piece piece) {
  return prepacked(scratch + ALIGNMENT, round_up(p->m, TILE_M), piece);
}

INLINE __global real* prepacked_b(__global real* scratch, const Product* p, Piece piece) {
  const long a_size = round_up(round_up(p->m, TILE_M) * p->k, ALIGNMENT);
  return prepacked(scratch + ALIGNMENT + a_size, round_up(p->n, TILE_N), piece);
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void pack(CPU_ARGUMENTS) {
  const Product p = READ_PRODUCT(0);
  if (p.m == 0) return;
  if (get_group_id(0) == 0) *(__global int*)scratch = 0;

  const int slab = cuts.s2, rows = PACK_PANELS * TILE_M, cols = PACK_PANELS * TILE_N;
  const int a_pieces = ceil_div(p.m, rows);
  const int pieces = a_pieces + ceil_div(p.n, cols);
  for (int job = get_group_id(0); job < pieces * ceil_div(p.k, slab); job += get_num_groups(0)) {
    const int first_k = job / pieces * slab, index = job % pieces;
    if (index < a_pieces) {
      const Piece piece = piece_at(index * rows, rows, p.m, first_k, slab, p.k);
      pack_piece(prepacked_a(scratch, &p, piece), TILE_M, p.a, piece);
    } else {
      const Piece piece = piece_at((index - a_pieces) * cols, cols, p.n, first_k, slab, p.k);
      pack_piece(prepacked_b(scratch, &p, piece), TILE_N, transposed(p.b), piece);
    }
  }
}

#endif

INLINE void finish_tile(const Product* p, int row, int col, realv sums[TILE_M][TILE_VECTORS]) {
  if (row + TILE_M <= p->m && col + TILE_N <= p->n && rows_are_dense(p)) {
#pragma unroll
    for (int i = 0; i < TILE_M; ++i) {
#pragma unroll
      for (int j = 0; j < TILE_VECTORS; ++j) {
        const int at = col + j * VECTOR_WIDTH;
        store_results(p, row + i, at, compute_results(p, row + i, at, sums[i][j], false), false);
      }
    }
    return;
  }
  // A copy, since indexing the sums by a variable would keep them out of registers altogether.
  Lanes edge[TILE_M][TILE_VECTORS];
#pragma unroll
  for (int i = 0; i < TILE_M; ++i) {
#pragma unroll
    for (int j = 0; j < TILE_VECTORS; ++j) edge[i][j].whole = sums[i][j];
  }
#pragma unroll 1
  for (int i = 0; i < min(TILE_M, p->m - row); ++i) {
#pragma unroll 1
    for (int j = 0; j < min(TILE_N, p->n - col); ++j) {
      finish_element(p, row + i, col + j, edge[i][j / VECTOR_WIDTH].lane[j % VECTOR_WIDTH]);
    }
  }
}

INLINE void multiply_tile(const Product* p, int row, int col, __global const real* a,
                          __global const realv* b, int depth, realv sums[TILE_M][TILE_VECTORS]) {
#pragma unroll
  for (int i = 0; i < TILE_M; ++i) {
    PREFETCH(out_at(p, row + i, col + TILE_N - 1));
#pragma unroll
    for (int j = 0; j < TILE_VECTORS; ++j) sums[i][j] = 0;
  }
#pragma unroll 4
  for (int step = 0; step < depth; ++step, a += TILE_M, b += TILE_VECTORS) {
#pragma unroll
    for (int i = 0; i < TILE_M; ++i) {
#pragma unroll
      for (int j = 0; j < TILE_VECTORS; ++j) sums[i][j] = a[i] * b[j] + sums[i][j];
    }
  }
}

// Adds what earlier slabs left in `carried` to the sums, and leaves the total for later ones.
INLINE void carry_tile(__global realv* carried, bool is_first, bool is_last,
                       realv sums[TILE_M][TILE_VECTORS]) {
#pragma unroll
  for (int i = 0; i < TILE_M; ++i) {
#pragma unroll
    for (int j = 0; j < TILE_VECTORS; ++j) {
      if (!is_first) sums[i][j] += carried[i * TILE_VECTORS + j];
      if (!is_last) carried[i * TILE_VECTORS + j] = sums[i][j];
    }
  }
}

// One slab of one task.
INLINE void multiply_block(const Product* p, Piece rows, Piece cols, __global const real* a_panels,
                           __global const real* b_panels, __global realv* carry) {
  const bool is_first = rows.first_k == 0, is_last = rows.first_k + rows.depth == p->k;
  for (int row = 0; row < rows.lines; row += TILE_M) {
    for (int col = 0; col < cols.lines; col += TILE_N, carry += TILE_M * TILE_VECTORS) {
      const int out_row = rows.first_line + row, out_col = cols.first_line + col;
      realv sums[TILE_M][TILE_VECTORS];
      multiply_tile(p, out_row, out_col, a_panels + row * rows.depth,
                    (__global const realv*)(b_panels + col * cols.depth), rows.depth, sums);
      if (!OUTPUT_HOLDS_SUMS) carry_tile(carry, is_first, is_last, sums);
      if (OUTPUT_HOLDS_SUMS || is_last) finish_tile(p, out_row, out_col, sums);
    }
  }
}

// Drivers deal work-groups out to threads unevenly, which the shared counter makes up for.
INLINE int next_task(__global real* scratch, int previous) {
#if DYNAMIC
  return atomic_inc((volatile __global int*)scratch);
#else
  return previous < 0 ? get_group_id(0) : previous + get_num_groups(0);
#endif
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void multiply(CPU_ARGUMENTS) {
  const Product whole = READ_PRODUCT(0);
  if (whole.m == 0) return;
  const int block_m = cuts.s0, block_n = cuts.s1, slab = cuts.s2;
  const int blocks_m = ceil_div(whole.m, block_m);
  const int tasks = blocks_m * ceil_div(whole.n, block_n);

  for (int task = next_task(scratch, -1); task < tasks; task = next_task(scratch, task)) {
    Product p = whole;
    // There are only as many carries as tasks can run at once.
    const long slot = tasks < get_num_groups(0) ? task : get_group_id(0);
    __global realv* carry = (__global realv*)(scratch + cuts.s3 + slot * block_m * block_n);
    for (int first_k = 0; first_k < p.k; first_k += slab) {
      const Piece rows = piece_at(task % blocks_m * block_m, block_m, p.m, first_k, slab, p.k);
      const Piece cols = piece_at(task / blocks_m * block_n, block_n, p.n, first_k, slab, p.k);
#if PREPACK
      __global real* a_panels = prepacked_a(scratch, &p, rows);
      __global real* b_panels = prepacked_b(scratch, &p, cols);
#else
      const long a_size = round_up(block_m * slab, ALIGNMENT);
      const long b_size = round_up(block_n * slab, ALIGNMENT);
      __global real* a_panels = scratch + get_group_id(0) * (a_size + b_size);
      __global real* b_panels = a_panels + a_size;
      pack_piece(a_panels, TILE_M, p.a, rows);
      pack_piece(b_panels, TILE_N, transposed(p.b), cols);
#endif
      multiply_block(&p, rows, cols, a_panels, b_panels, carry);
#if OUTPUT_HOLDS_SUMS
      accumulate_from_now_on(&p);
#endif
    }
  }
}
