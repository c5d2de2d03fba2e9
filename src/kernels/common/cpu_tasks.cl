// How a CPU's threads share a launch. A work-group is one work-item, so one thread.
//
// Each product of the batch is cut into tasks, which are smaller products. A group works in a slot
// of scratch that is its own:
//
//     scratch = | slot 0 | slot 1 | ... | what the groups share |
//
// With SPLIT_K the tasks cut k as well. They share partial sums, [product][part][row][column], and
// a second kernel adds the parts in order. cpu_tasks.hpp is the host's side of this file.

#include "common/epilogue.cl"
#include "common/product.cl"
#include "common/vectors.cl"

// `cuts` holds the most rows, columns and steps of k in a task, and the most steps in a slab: the
// part of a task's k that a kernel takes at a time.
#define TASK_ARGUMENTS PRODUCT_ARGUMENTS, __global real* restrict scratch, int4 cuts
#define READ_TASKS() tasks_of(sizes, cuts, PRODUCT_COUNT)

#define ONE_THREAD __attribute__((reqd_work_group_size(1, 1, 1)))

INLINE int ceil_div(int value, int divisor) { return (uint)(value + divisor - 1) / divisor; }
INLINE long round_up(long value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

typedef struct {
  int rows, cols, depth, slab;
  uint down, across, parts; // of each product, along m, n and k
  uint count;
  long partial_pitch, partial_size; // in numbers, of a row and of a part
} Tasks;

INLINE Tasks tasks_of(long16 sizes, int4 cuts, uint products) {
  const uint down = ceil_div(sizes.s0, cuts.s0), across = ceil_div(sizes.s1, cuts.s1);
  const uint parts = SPLIT_K ? ceil_div(sizes.s2, cuts.s2) : 1;
  const long pitch = round_up(sizes.s1, VECTOR_NUMBERS);
  const Tasks tasks = {cuts.s0, cuts.s1,         cuts.s2, cuts.s3,
                       down,    across,          parts,   products * parts * across * down,
                       pitch,   sizes.s0 * pitch};
  return tasks;
}

// A group takes the items from its own share's start to the next group's. Drivers give a thread
// several groups in a row, so a few items must be spread over all groups, not left to the first.
INLINE uint share_start(uint items, uint group) { return (ulong)items * group / get_num_groups(0); }

// There are only as many slots as tasks can run at once. Their size counts reals.
INLINE __global real* slot_for(const Tasks* tasks, uint task, __global real* scratch, long size) {
  return scratch + (tasks->count < get_num_groups(0) ? task : get_group_id(0)) * size;
}

INLINE __global real* after_slots(const Tasks* tasks, __global real* scratch, long size) {
  return scratch + min(tasks->count, (uint)get_num_groups(0)) * size;
}

// Where a task lies in the batch.
typedef struct {
  uint product, part;
  int row, col;
} Place;

INLINE Place place_of(const Tasks* tasks, uint task) {
  Place place = {task, 0, 0, 0};
  // Dividing would take as long as a tiny product.
  if (tasks->down * tasks->across * tasks->parts == 1) return place;
  const uint strip = task / tasks->down, layer = strip / tasks->across;
  place.row = task % tasks->down * tasks->rows;
  place.col = strip % tasks->across * tasks->cols;
  place.part = layer % tasks->parts;
  place.product = layer / tasks->parts;
  return place;
}

// Makes a product the task at that place in it, and says whether it has one there. Its k may be 0.
INLINE bool narrow_to_task(Product* p, const Tasks* tasks, Place at) {
  const int step = at.part * tasks->depth;
  p->m = min(p->m - at.row, tasks->rows);
  p->n = min(p->n - at.col, tasks->cols);
  p->k = clamp(p->k - step, 0, tasks->depth);
  p->a = moved(p->a, at.row * p->a.row_stride + step * p->a.col_stride);
  p->b = moved(p->b, step * p->b.row_stride + at.col * p->b.col_stride);
  p->c.start = c_at(p, at.row, at.col);
  p->out.start = out_at(p, at.row, at.col);
  p->bias.start += (BIAS_IS_COLUMN ? at.row : at.col) * p->bias.stride;
  return p->m > 0 && p->n > 0;
}

typedef struct {
  __global number* start;
  long pitch;
} Partials;

INLINE Partials partials_at(const Tasks* tasks, __global real* shared, Place at) {
  const long part = (long)at.product * tasks->parts + at.part;
  const Partials partials = {(__global number*)shared + part * tasks->partial_size +
                                 at.row * tasks->partial_pitch + at.col,
                             tasks->partial_pitch};
  return partials;
}

// Finishes what the view holds of a vector that begins inside it. A CPU needs no alignment.
INLINE void finish_unaligned_vector(const Product* p, int row, int col, realv sums) {
  if (col + VECTOR_NUMBERS <= p->n && rows_are_dense(p)) {
    store_results(p, row, col, compute_results(p, row, col, sums, false), false);
    return;
  }
  const Numbers all = {sums};
#pragma unroll 1
  for (int i = 0; i < min(VECTOR_NUMBERS, p->n - col); ++i) {
    finish_element(p, row, col + i, all.lane[i]);
  }
}

// A task hands over its sums by one of these two.
INLINE void deliver_vector(const Product* p, Partials partials, int row, int col, realv sums) {
#if SPLIT_K
  *(__global realv*)(partials.start + row * partials.pitch + col) = sums;
#else
  finish_unaligned_vector(p, row, col, sums);
#endif
}

INLINE void deliver_element(const Product* p, Partials partials, int row, int col, number sum) {
#if SPLIT_K
  partials.start[row * partials.pitch + col] = sum;
#else
  finish_element(p, row, col, sum);
#endif
}

// Each family defines it.
INLINE long slot_size(const Tasks* tasks);

#if SPLIT_K

__kernel ONE_THREAD void add_parts(TASK_ARGUMENTS) {
  if (sizes.s0 == 0) return;
  const Tasks tasks = READ_TASKS();
  __global real* shared = after_slots(&tasks, scratch, slot_size(&tasks));
  const uint in_row = ceil_div(sizes.s1, VECTOR_NUMBERS), in_product = sizes.s0 * in_row;
  const uint vectors = PRODUCT_COUNT * in_product, end = share_start(vectors, get_group_id(0) + 1);
  for (uint vector = share_start(vectors, get_group_id(0)); vector < end; ++vector) {
    Place at = {vector / in_product, 0, vector % in_product / in_row,
                vector % in_row * VECTOR_NUMBERS};
    const Product p = READ_PRODUCT(at.product);
    if (at.row >= p.m || at.col >= p.n) continue;
    realv sums = 0;
    for (; at.part < tasks.parts; ++at.part) {
      sums += *(__global const realv*)partials_at(&tasks, shared, at).start;
    }
    finish_unaligned_vector(&p, at.row, at.col, sums);
  }
}

#endif
