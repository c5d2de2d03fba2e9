// The event-driven product: each non-zero of A, an *event*, adds one row of B to a row of sums. A
// row of B that meets only zeros is never read.
//
//     list       writes each row's events to scratch, in the order of k
//     copy_b     if COPIES_B: lays B out in strips, for one whose rows are not dense
//     multiply   a task is ROWS rows by one strip of columns; LANES work-items share each row
//
// A strip is narrow and a task tall, so that rows which move along k together find B in the cache.
//
//     scratch = | counts: [row] | steps: [row][pitch] | values: [row][pitch] | B: [strip][k][col] |
//
// Each list has room for a row without zeros, so nothing need return to the host.

#include "common/epilogue.cl"
#include "common/vectors.cl"

#define GROUP_SIZE (LANES * ROWS)
#define STRIP_VECTORS (LANES * VECTORS)
#define STRIP_COLS (STRIP_VECTORS * VECTOR_NUMBERS)

#define SPARSE_KERNEL(items) __kernel __attribute__((reqd_work_group_size(items, 1, 1))) void

typedef struct {
  __global int *counts, *steps;
  __global number* values;
  __global realv* strips;
  long pitch;
} Lists;

INLINE long padded(int count) { return (long)(count + LIST_ALIGNMENT - 1) & -LIST_ALIGNMENT; }

INLINE Lists lists_in(__global int* scratch, const Product* p) {
  // A pitch that is a power of two would put all lists in the same sets of a cache.
  const long pitch = padded(p->k) | LIST_ALIGNMENT;
  __global int* steps = scratch + padded(p->m);
  __global number* values = (__global number*)(steps + p->m * pitch);
  const Lists lists = {scratch, steps, values, (__global realv*)(values + p->m * pitch), pitch};
  return lists;
}

// A group takes the tasks from share_start of its number to that of the next. On a GPU that is one.
INLINE uint share_start(uint tasks, uint group) {
  const uint groups = get_num_groups(0);
  return min((tasks + groups - 1) / groups * group, tasks);
}

#define FOR_EACH_TASK(task, tasks)                                                                 \
  for (uint task = share_start(tasks, get_group_id(0));                                            \
       task < share_start(tasks, get_group_id(0) + 1); ++task)

#include "sparse/list.cl"

#if COPIES_B

// A work-item copies COPY_STEPS of one column: a whole sector, if B lies by columns.
SPARSE_KERNEL(COPY_ITEMS) copy_b(PRODUCT_ARGUMENTS, __global int* scratch) {
  const Product p = READ_PRODUCT(0);
  __global number* strips = (__global number*)lists_in(scratch, &p).strips;
  const uint across = (p.n + COPY_COLS - 1) / COPY_COLS;
  FOR_EACH_TASK(task, across * ((p.k + COPY_STEPS - 1) / COPY_STEPS)) {
    const int first_col = task % across * COPY_COLS, first_step = task / across * COPY_STEPS;
    const int end = min(first_col + COPY_COLS, (p.n + STRIP_COLS - 1) & -STRIP_COLS);
    for (int col = first_col + get_local_id(0); col < end; col += COPY_ITEMS) {
      const long column = min(col, p.n - 1) * p.b.col_stride;
      number run[COPY_STEPS];
      FOR_EACH(i, COPY_STEPS) {
        run[i] = read_element(&p.b, column + min(first_step + i, p.k - 1) * p.b.row_stride);
      }
      __global number* to = strips + (long)(col & -STRIP_COLS) * p.k + col % STRIP_COLS;
      FOR_EACH(i, COPY_STEPS) {
        if (first_step + i < p.k) to[(long)(first_step + i) * STRIP_COLS] = run[i];
      }
    }
  }
}

#endif

// Whether a work-item can load each of its vectors, from `col` on, in one access.
INLINE bool has_whole_vectors(const Product* p, int col) {
  const size_t address = (size_t)p->b.start | (size_t)p->b.row_stride * sizeof(operand);
  return !is_compressed(&p->b) && p->b.col_stride == 1 &&
         col + ((VECTORS - 1) * LANES + 1) * VECTOR_NUMBERS <= p->n &&
         (LANES == 1 || address % sizeof(operandv) == 0);
}

INLINE realv load_b(const Product* p, const Lists* lists, int step, int col) {
#if COPIES_B
  const long strip = (long)(col / STRIP_COLS) * p->k;
  return lists->strips[(strip + step) * STRIP_VECTORS + col % STRIP_COLS / VECTOR_NUMBERS];
#else
  const long distance = step * p->b.row_stride + col;
  if (LANES == 1) return load_vector(&p->b, distance, 0);
  return widened_vector(&p->b, *(__global const operandv*)(p->b.start + distance));
#endif
}

#if COMPLEX
typedef real8 number4;
#else
typedef real4 number4;
#endif

#define COL_OF(vector) (col + (vector) * LANES * VECTOR_NUMBERS)

// Four events at a time, so that their rows of B are in flight together.
INLINE void sum_whole_vectors(const Product* p, const Lists* lists, int row, int col,
                              realv totals[VECTORS]) {
  __global const int* steps = lists->steps + row * lists->pitch;
  __global const number* values = lists->values + row * lists->pitch;
  const int count = lists->counts[row];
  realv sums[VECTORS];
  FOR_EACH(j, VECTORS) sums[j] = 0;
  for (int event = 0; event < (count & -4); event += 4) {
    const union {
      int4 whole;
      int lane[4];
    } four_steps = {*(__global const int4*)(steps + event)};
    const union {
      number4 whole;
      number lane[4];
    } four_values = {*(__global const number4*)(values + event)};
    FOR_EACH(j, VECTORS) {
      realv loaded[4];
      FOR_EACH(i, 4) loaded[i] = load_b(p, lists, four_steps.lane[i], COL_OF(j));
      FOR_EACH(i, 4) sums[j] = add_scaled(four_values.lane[i], loaded[i], sums[j]);
    }
  }
#pragma unroll 1
  for (int event = count & -4; event < count; ++event) {
    FOR_EACH(j, VECTORS) {
      sums[j] = add_scaled(values[event], load_b(p, lists, steps[event], COL_OF(j)), sums[j]);
    }
  }
  FOR_EACH(j, VECTORS) totals[j] = sums[j];
}

// For any strides and alignment, and for the edge.
INLINE realv sum_gathered_vector(const Product* p, const Lists* lists, int row, int col) {
  const long first = row * lists->pitch, end = first + lists->counts[row];
  realv sum = 0;
  for (long event = first; event < end; ++event) {
    const long distance = lists->steps[event] * p->b.row_stride + col * p->b.col_stride;
    sum = add_scaled(lists->values[event],
                     gather_vector(&p->b, distance, p->b.col_stride, p->n - col), sum);
  }
  return sum;
}

SPARSE_KERNEL(GROUP_SIZE) multiply(PRODUCT_ARGUMENTS, __global int* scratch) {
  const Product p = READ_PRODUCT(0);
  const Lists lists = lists_in(scratch, &p);
  const uint item = get_local_id(0), bands = (p.m + ROWS - 1) / ROWS;
  FOR_EACH_TASK(task, bands * ((p.n + STRIP_COLS - 1) / STRIP_COLS)) {
    const int row = task % bands * ROWS + item / LANES;
    const int col = task / bands * STRIP_COLS + item % LANES * VECTOR_NUMBERS;
    if (row >= p.m) continue;
    const bool is_whole = COPIES_B || has_whole_vectors(&p, col);
    realv sums[VECTORS];
    if (is_whole) sum_whole_vectors(&p, &lists, row, col, sums);
#pragma unroll 1
    for (int j = 0; j < VECTORS; ++j) {
      if (COL_OF(j) >= p.n) break;
      finish_vector(&p, row, COL_OF(j),
                    is_whole ? sums[j] : sum_gathered_vector(&p, &lists, row, COL_OF(j)));
    }
  }
}
