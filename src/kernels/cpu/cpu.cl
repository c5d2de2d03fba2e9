// The CPU's general kernel. common/cpu_tasks.cl says how threads share the work.
//
// A task takes its k in slabs. For each, its part of B stays in the L2 cache as panels, and a few
// rows of A in L1, while a tile of sums in registers moves along those rows. Between slabs the sums
// wait in a carry.
//
// With PREPACK, the kernel `pack` copies both operands once, before `multiply` starts:
//
//     slot   = | carry |
//     shared = | task counter | A: [slab][panel][k][row] | B: [slab][panel][k][column] |
//
// Without it each task copies the slab of B that it is about to use. It reads A in place where it
// can, and else copies a strip of STRIP_PANELS at a time:
//
//     slot   = | carry | B's panels | A's strip |

#include "common/cpu_tasks.cl"
#include "cpu/panels.cl"
#include "cpu/tile.cl"

#define STRIP_ROWS (STRIP_PANELS * TILE_ROWS)

// These sizes count reals.
INLINE long panels_size(long lines, int depth) {
  return round_up(lines * depth * PARTS, ALIGNMENT);
}

INLINE long carry_size(const Tasks* tasks) {
  return tasks->slab < tasks->depth ? panels_size(tasks->rows * PARTS, tasks->cols) : 0;
}

INLINE long slot_size(const Tasks* tasks) {
  if (PREPACK) return carry_size(tasks);
  return carry_size(tasks) + panels_size(tasks->cols, tasks->slab) +
         panels_size(min(tasks->rows, STRIP_ROWS), tasks->slab);
}

// Part of k, and the panels for the rows and columns at hand.
typedef struct {
  int first_k, depth;
  __global number *a, *b;
} Slab;

INLINE long distance_to(const Input* input, int line, int step) {
  return line * input->row_stride + step * input->col_stride;
}

INLINE void pack_a(const Product* p, const Slab* slab, int row, int most_rows) {
  pack_panels(slab->a, TILE_ROWS, &p->a, distance_to(&p->a, row, slab->first_k),
              min(most_rows, p->m - row), slab->depth);
}

INLINE void pack_b(const Product* p, const Slab* slab, int col, int most_cols) {
  const Input b = transposed(p->b);
  pack_panels(slab->b, TILE_COLS, &b, distance_to(&b, col, slab->first_k),
              min(most_cols, p->n - col), slab->depth);
}

#if PREPACK

INLINE Slab prepacked_slab(__global real* shared, long16 sizes, int most_depth, int first_k,
                           int row, int col) {
  const long rows = round_up(sizes.s0, TILE_ROWS), cols = round_up(sizes.s1, TILE_COLS);
  const int k = sizes.s2, depth = min(most_depth, k - first_k);
  __global number* a = (__global number*)(shared + ALIGNMENT);
  __global number* b = (__global number*)(shared + ALIGNMENT + panels_size(rows, k));
  const Slab slab = {first_k, depth, a + first_k * rows + (long)row * depth,
                     b + first_k * cols + (long)col * depth};
  return slab;
}

__kernel ONE_THREAD void pack(TASK_ARGUMENTS) {
  if (sizes.s0 == 0) return;
  const Product p = READ_PRODUCT(0);
  const Tasks tasks = READ_TASKS();
  __global real* shared = after_slots(&tasks, scratch, slot_size(&tasks));
  if (get_group_id(0) == 0) *(__global int*)shared = 0;

  const int rows = PIECE_PANELS * TILE_ROWS, cols = PIECE_PANELS * TILE_COLS;
  const int a_pieces = ceil_div(p.m, rows), pieces = a_pieces + ceil_div(p.n, cols);
  const int jobs = pieces * ceil_div(p.k, tasks.slab);
  for (int job = get_group_id(0); job < jobs; job += get_num_groups(0)) {
    const int first_k = job / pieces * tasks.slab, piece = job % pieces;
    const int row = min(piece, a_pieces) * rows, col = max(piece - a_pieces, 0) * cols;
    const Slab slab = prepacked_slab(shared, sizes, tasks.slab, first_k, row, col);
    if (piece < a_pieces) {
      pack_a(&p, &slab, row, rows);
    } else {
      pack_b(&p, &slab, col, cols);
    }
  }
}

#endif

INLINE bool reads_a_in_place(const Product* p) {
  return !PREPACK && OPERAND_TYPE == REAL_TYPE && A_BITS == 0 && !A_CONJUGATE &&
         p->a.col_stride == 1;
}

// For one row of tiles after another.
INLINE __global const number* panel_of_a(const Product* p, const Slab* slab, int row) {
  if (PREPACK) return slab->a + row * slab->depth;
  const int in_strip = row % STRIP_ROWS;
  if (in_strip == 0) pack_a(p, slab, row, STRIP_ROWS);
  return slab->a + in_strip * slab->depth;
}

INLINE void multiply_slab(const Product* p, const Slab* slab, __global realv* carry,
                          Partials partials) {
  const bool is_first = slab->first_k == 0, is_last = slab->first_k + slab->depth == p->k;
  const bool in_place = reads_a_in_place(p);
  for (int row = 0; row < p->m; row += TILE_ROWS) {
    __global const number* a =
        in_place ? (__global const number*)(p->a.start + distance_to(&p->a, row, slab->first_k))
                 : panel_of_a(p, slab, row);
    for (int col = 0; col < p->n; col += TILE_COLS, carry += TILE_SIZE) {
      if (is_last && !SPLIT_K) prefetch_results(p, row, col);
      __global const realv* b = (__global const realv*)(slab->b + col * slab->depth);
      realv sums[TILE_M][TILE_VECTORS];
      if (in_place) {
        multiply_tile(a, p->a.row_stride, 1, p->m - 1 - row, b, slab->depth, sums);
      } else {
        multiply_tile(a, 1, TILE_ROWS, TILE_ROWS, b, slab->depth, sums);
      }
      carry_tile(carry, is_first, is_last, sums);
      if (is_last) deliver_tile(p, partials, row, col, sums);
    }
  }
}

// The shared counter makes up for threads that start late or run slowly.
INLINE uint next_task(__global real* shared, uint in_turn) {
#if DYNAMIC
  return atomic_inc((volatile __global int*)shared);
#else
  return in_turn;
#endif
}

__kernel ONE_THREAD void multiply(TASK_ARGUMENTS) {
  if (sizes.s0 == 0) return;
  const Tasks tasks = READ_TASKS();
  __global real* shared = after_slots(&tasks, scratch, slot_size(&tasks));
  const uint first = share_start(tasks.count, get_group_id(0));
  const uint end = DYNAMIC ? tasks.count : share_start(tasks.count, get_group_id(0) + 1);

  for (uint task = next_task(shared, first); task < end; task = next_task(shared, task + 1)) {
    const Place at = place_of(&tasks, task);
    Product p = READ_PRODUCT(at.product);
    if (!narrow_to_task(&p, &tasks, at)) continue;
    __global real* slot = slot_for(&tasks, task, scratch, slot_size(&tasks));
    for (int first_k = 0; first_k < max(p.k, 1); first_k += tasks.slab) {
#if PREPACK
      const Slab slab = prepacked_slab(shared, sizes, tasks.slab, first_k, at.row, at.col);
#else
      __global real* b = slot + carry_size(&tasks);
      const Slab slab = {first_k, min(tasks.slab, p.k - first_k),
                         (__global number*)(b + panels_size(tasks.cols, tasks.slab)),
                         (__global number*)b};
      pack_b(&p, &slab, 0, p.n);
#endif
      multiply_slab(&p, &slab, (__global realv*)slot, partials_at(&tasks, shared, at));
    }
  }
}
