// The CPU kernels. A work-group is one work-item, so one thread, and it works in vector registers.
//
// `pack` copies A into panels of TILE_M rows and B into panels of TILE_N columns, zero-padded, in
// the order in which `multiply` reads them. k is cut into slabs, all but the last equally deep:
//
//     scratch = | task counter | A: [slab][panel][k][row] | B: [slab][panel][k][column] |
//
// In `multiply` a task is a block of the result. For each slab, the block's part of B stays in the
// L2 cache and a panel of A in L1, while a TILE_M by TILE_N tile of sums in registers moves along
// the rows.

#include "common/epilogue.cl"
#include "common/product.cl"

#define TILE_N (TILE_VECTORS * VECTOR_WIDTH)

// `cuts` holds the rows and the columns of a task, and the depth of a slab.
#define CPU_ARGUMENTS PRODUCT_ARGUMENTS, __global real *scratch, int4 cuts

// OpenCL's own prefetch() does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch((const void*)(size_t)(address))
#else
#define PREFETCH(address) (void)(address)
#endif

INLINE int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

typedef struct {
  __global real* start;
  int panels;
  int width; // lines in a panel
} Packed;

INLINE Packed packed_a(__global real* scratch, int m) {
  const Packed packed = {scratch + ALIGNMENT, ceil_div(m, TILE_M), TILE_M};
  return packed;
}

INLINE Packed packed_b(__global real* scratch, int m, int n, int k) {
  const long a_size = (long)ceil_div(m, TILE_M) * TILE_M * k;
  const Packed packed = {scratch + ALIGNMENT + (a_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
                         ceil_div(n, TILE_N), TILE_N};
  return packed;
}

// Of the slab that begins at `first_k` and is `depth` deep.
INLINE __global real* panel_start(const Packed* packed, int panel, int first_k, int depth) {
  return packed->start + ((long)first_k * packed->panels + (long)panel * depth) * packed->width;
}

INLINE void copy_steps(__global real* restrict to, int width, __global const real* restrict from,
                       int lines, int steps, long line_stride, long k_stride) {
  for (int step = 0; step < steps; ++step, to += width, from += k_stride) {
    for (int line = 0; line < width; ++line) to[line] = line < lines ? from[line * line_stride] : 0;
  }
}

// Packs one slab of up to PACK_PANELS panels. A line is a row of A or a column of B.
INLINE void pack_part(const Packed* packed, int part, Input operand, int lines, int k, int slab) {
  const long line_stride = operand.row_stride, k_stride = operand.col_stride;
  const int parts_in_slab = ceil_div(packed->panels, PACK_PANELS);
  const int first_k = part / parts_in_slab * slab;
  const int depth = min(slab, k - first_k);
  const int first_panel = part % parts_in_slab * PACK_PANELS;
  const int end_panel = min(first_panel + PACK_PANELS, packed->panels);
  const int width = packed->width;

  // Either way, only a few streams of memory are read at a time.
  const int stride = line_stride == 1 ? 8 : depth;
  for (int step = 0; step < depth; step += stride) {
    const int steps = min(stride, depth - step);
    for (int panel = first_panel; panel < end_panel; ++panel) {
      __global real* to = panel_start(packed, panel, first_k, depth) + step * width;
      __global const real* from =
          operand.start + panel * width * line_stride + (first_k + step) * k_stride;
      const int lines_left = lines - panel * width;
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

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void pack(CPU_ARGUMENTS) {
  const Product p = read_product(sizes, scalars, a, b, c, out);
  if (p.m == 0) return;
  const int slab = cuts.s2;
  const int part = get_group_id(0);
  if (part == 0) *(__global int*)scratch = 0;

  const Packed to_a = packed_a(scratch, p.m);
  const Packed to_b = packed_b(scratch, p.m, p.n, p.k);
  const int a_parts = ceil_div(to_a.panels, PACK_PANELS) * ceil_div(p.k, slab);
  if (part < a_parts) {
    pack_part(&to_a, part, p.a, p.m, p.k, slab);
  } else {
    pack_part(&to_b, part - a_parts, transposed(p.b), p.n, p.k, slab);
  }
}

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
                          __global const realv* b, int depth) {
  realv sums[TILE_M][TILE_VECTORS];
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
  finish_tile(p, row, col, sums);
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
  const Product whole = read_product(sizes, scalars, a, b, c, out);
  const int m = whole.m, n = whole.n, k = whole.k;
  if (m == 0) return;
  const int block_m = cuts.s0, block_n = cuts.s1, slab = cuts.s2;
  const Packed from_a = packed_a(scratch, m);
  const Packed from_b = packed_b(scratch, m, n, k);
  const int blocks_m = ceil_div(m, block_m);
  const int tasks = blocks_m * ceil_div(n, block_n);

  for (int task = next_task(scratch, -1); task < tasks; task = next_task(scratch, task)) {
    const int first_row = task % blocks_m * block_m;
    const int first_col = task / blocks_m * block_n;
    Product p = whole;
    for (int first_k = 0; first_k < k; first_k += slab) {
      const int depth = min(slab, k - first_k);
      for (int row = first_row; row < min(first_row + block_m, m); row += TILE_M) {
        __global const real* a_panel = panel_start(&from_a, row / TILE_M, first_k, depth);
        for (int col = first_col; col < min(first_col + block_n, n); col += TILE_N) {
          __global const real* b_panel = panel_start(&from_b, col / TILE_N, first_k, depth);
          multiply_tile(&p, row, col, a_panel, (__global const realv*)b_panel, depth);
        }
      }
      accumulate_from_now_on(&p);
    }
  }
}
