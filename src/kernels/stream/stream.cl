// The CPU's kernel for a large operand that is used only a few times, and so is read once, in place
// and in the order in which it lies in memory. common/cpu_tasks.cl says how threads share the work.
//
// Both operands are seen as lines that run along k: the rows of A, and the columns of B. For each
// slab of k a task copies its few small lines, widened, and adds their products with its large
// lines to its totals. A complex small line counts as two real ones, of its real and of its
// imaginary parts.
//
//     slot = | totals: [small line][large line] | copy: [small line][k] |
//
// ALONG_K chooses the main loop, for large lines that run along memory or lie side by side in it.

#include "common/cpu_tasks.cl"

// A task's view of a slab. Pitches count numbers.
typedef struct {
  Input large;
  int large_lines, small_lines, depth; // small lines are real ones
  __global number *totals, *copy;
  int totals_pitch, copy_pitch;
} Slab;

#if ALONG_K
#include "stream/along_k.cl"
#else
#include "stream/across_k.cl"
#endif

// An odd number of cache lines, so that rows fall in different sets.
INLINE int pitch_for(int numbers) { return round_up(numbers, ALIGNMENT) | ALIGNMENT; }

INLINE int totals_pitch(const Tasks* tasks) {
  return pitch_for(LARGE_IS_A ? tasks->rows : tasks->cols);
}

INLINE int copy_pitch(const Tasks* tasks) { return pitch_for(round_up(tasks->slab, RUN)); }

INLINE int most_small_lines(const Tasks* tasks) {
  return (LARGE_IS_A ? tasks->cols : tasks->rows) * PARTS;
}

INLINE long slot_size(const Tasks* tasks) {
  return (long)most_small_lines(tasks) * (totals_pitch(tasks) + copy_pitch(tasks)) * PARTS;
}

INLINE __global realv* totals_at(const Slab* slab, int small_line, int large_line) {
  return (__global realv*)(slab->totals + small_line * slab->totals_pitch + large_line);
}

// Fills the last run with zeros. Both parts of a complex number get the part that its line holds.
INLINE void copy_small_lines(const Slab* slab, const Input* small, int first_k) {
  for (int line = 0; line < slab->small_lines / PARTS; ++line) {
    __global number* to = slab->copy + line * PARTS * slab->copy_pitch;
    for (int step = 0; step < round_up(slab->depth, RUN); step += VECTOR_NUMBERS) {
      const long distance = line * small->row_stride + (first_k + step) * small->col_stride;
      const Lanes values = {gather_vector(small, distance, small->col_stride, slab->depth - step)};
      FOR_EACH(part, PARTS) {
        Lanes spread;
        FOR_EACH(i, VECTOR_WIDTH) spread.lane[i] = values.lane[i / PARTS * PARTS + part];
        *(__global realv*)(to + part * slab->copy_pitch + step) = spread.whole;
      }
    }
  }
}

INLINE void clear_totals(const Slab* slab) {
  for (int small = 0; small < slab->small_lines; ++small) {
    for (int large = 0; large < slab->large_lines; large += VECTOR_NUMBERS) {
      *totals_at(slab, small, large) = 0;
    }
  }
}

INLINE void deliver_totals(const Product* p, Partials partials, const Slab* slab) {
  for (int large = 0; large < slab->large_lines; large += VECTOR_NUMBERS) {
    for (int small = 0; small < slab->small_lines / PARTS; ++small) {
#if COMPLEX
      const Numbers sums = {
          complex_sums(*totals_at(slab, 2 * small, large), *totals_at(slab, 2 * small + 1, large))};
#else
      const Numbers sums = {*totals_at(slab, small, large)};
#endif
#if LARGE_IS_A
#pragma unroll 1
      for (int i = 0; i < min(VECTOR_NUMBERS, slab->large_lines - large); ++i) {
        deliver_element(p, partials, large + i, small, sums.lane[i]);
      }
#else
      deliver_vector(p, partials, small, large, sums.whole);
#endif
    }
  }
}

__kernel ONE_THREAD void multiply(TASK_ARGUMENTS) {
  if (sizes.s0 == 0) return;
  const Tasks tasks = READ_TASKS();
  __global real* shared = after_slots(&tasks, scratch, slot_size(&tasks));
  const uint end = share_start(tasks.count, get_group_id(0) + 1);

  for (uint task = share_start(tasks.count, get_group_id(0)); task < end; ++task) {
    const Place at = place_of(&tasks, task);
    Product p = READ_PRODUCT(at.product);
    if (!narrow_to_task(&p, &tasks, at)) continue;
#if LARGE_IS_A
    const Input large = p.a, small = transposed(p.b);
#else
    const Input large = transposed(p.b), small = p.a;
#endif
    __global number* slot = (__global number*)slot_for(&tasks, task, scratch, slot_size(&tasks));
    Slab slab = {large,
                 LARGE_IS_A ? p.m : p.n,
                 (LARGE_IS_A ? p.n : p.m) * PARTS,
                 0,
                 slot,
                 slot + most_small_lines(&tasks) * totals_pitch(&tasks),
                 totals_pitch(&tasks),
                 copy_pitch(&tasks)};
    clear_totals(&slab);
    for (int first_k = 0; first_k < p.k; first_k += tasks.slab) {
      slab.depth = min(tasks.slab, p.k - first_k);
      copy_small_lines(&slab, &small, first_k);
      multiply_slab(&slab);
      slab.large = moved(slab.large, slab.depth * large.col_stride);
    }
    deliver_totals(&p, partials_at(&tasks, shared, at), &slab);
  }
}
