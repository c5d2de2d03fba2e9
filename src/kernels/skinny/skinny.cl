// For products in which one operand is thin, and the time goes to reading the other, wide one.
//
// A work-group takes THIN lines of the one and TILE_LINES of the other; a line is a row of A or a
// column of B. Each element of the wide operand goes straight to the registers of the one work-item
// that uses it, a stage ahead. The thin operand passes through local memory.
//
// A work-item takes ITEM_LINES lines by ITEM_DEPTH steps of each stage, in chunks that lie side by
// side with its neighbours', whichever way the wide operand runs:
//
//     k-contiguous, LANES_K = 2              line-contiguous, LANES_LINES = 2
//              k ->                                 line ->
//     line 0  |  0  |  1  |  0  |  1  |      k 0..3  |  0  |  1  |  0  |  1  |
//     line 1  |  2  |  3  |  2  |  3  |      k 4..7  |  2  |  3  |  2  |  3  |
//
// At the end, work-items that shared lines add their sums in a fixed order. The host chooses a
// WIDTH such that no chunk straddles the operand's edge.

#define THREADS (LANES_LINES * LANES_K)
#define TILE_LINES (LANES_LINES * ITEM_LINES)
#define STAGE_K (LANES_K * ITEM_DEPTH)
#define JOB_M (THIN_IS_B ? TILE_LINES : THIN)
#define JOB_N (THIN_IS_B ? THIN : TILE_LINES)

#include "common/chunk.cl"
#include "common/job.cl"

// How many of a work-item's lines, and of its steps, are adjacent.
#define LINE_RUN (WIDE_K_CONTIGUOUS ? 1 : WIDTH)
#define K_RUN (WIDE_K_CONTIGUOUS ? WIDTH : 4)
#define WIDE_CHUNKS (ITEM_LINES * ITEM_DEPTH / WIDTH)
#define THIN_LOADS ((THIN * STAGE_K + THREADS - 1) / THREADS)

// The padding spreads the stores of a line-contiguous thin operand over the banks.
#define THIN_PITCH (STAGE_K + 4)
#define STAGE_SIZE (THIN * THIN_PITCH)
#define SUMS_PITCH (TILE_LINES + 1)

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// The part of an operand that the group reads, with rows for lines.
typedef struct {
  Input input;
  long lines; // up to its edge
} Strip;

typedef struct {
  int line, k;
} Position;

INLINE Strip strip_of(Input input, int lines, int first_line) {
  const Strip strip = {moved(input, first_line * input.row_stride), lines - first_line};
  return strip;
}

// Neighbouring work-items differ along the contiguous axis.
INLINE Position own_lanes(void) {
  const uint item = get_local_id(0);
  const Position lanes = {WIDE_K_CONTIGUOUS ? item / LANES_K : item % LANES_LINES,
                          WIDE_K_CONTIGUOUS ? item % LANES_K : item / LANES_LINES};
  return lanes;
}

// Where a work-item's i-th line or step lies, if `lanes` of them take turns in runs.
INLINE int interleaved(int i, int lane, int lanes, int run) {
  return i / run * lanes * run + i % run + lane * run;
}

INLINE int chunk_index(int line, int step) {
  return (WIDE_K_CONTIGUOUS ? line * ITEM_DEPTH + step : step * ITEM_LINES + line) / WIDTH;
}

// Reads the first `steps` of a stage, and zeros for the rest. Lines past the edge are read from a
// valid one, and feed only sums that are never stored.
INLINE void fetch_wide(Strip wide, bool is_whole, int steps, Chunk chunks[WIDE_CHUNKS]) {
  const long line_stride = WIDTH > 1 && !WIDE_K_CONTIGUOUS ? 1 : wide.input.row_stride;
  const long k_stride = WIDTH > 1 && WIDE_K_CONTIGUOUS ? 1 : wide.input.col_stride;
  const Position lanes = own_lanes();
  FOR_EACH(chunk, WIDE_CHUNKS) {
    const int first = chunk * WIDTH;
    const int own_line = WIDE_K_CONTIGUOUS ? first / ITEM_DEPTH : first % ITEM_LINES;
    const int own_step = WIDE_K_CONTIGUOUS ? first % ITEM_DEPTH : first / ITEM_LINES;
    const int line =
        min(interleaved(own_line, lanes.line, LANES_LINES, LINE_RUN), (int)wide.lines - LINE_RUN);
    const int step = interleaved(own_step, lanes.k, LANES_K, K_RUN);
    load_chunk_if(is_whole || step < steps, &wide.input, line * line_stride + step * k_stride,
                  WIDTH, chunks + chunk);
  }
}

// Of a stage's elements in the order of memory. Spare work-items start over, so that no load needs
// a branch. All sizes are powers of two, so a work-item's share of an index and a load's can be
// taken apart and added afterwards. NVIDIA's compiler has miscompiled the whole.
INLINE Position thin_position(uint index) {
  index %= THIN * STAGE_K;
  const Position position = {THIN_K_CONTIGUOUS ? index / STAGE_K : index % THIN,
                             THIN_K_CONTIGUOUS ? index % STAGE_K : index / THIN};
  return position;
}

INLINE void fetch_thin(Strip thin, bool is_whole, int steps, Chunk chunks[THIN_LOADS]) {
  const Position own = thin_position(get_local_id(0));
  FOR_EACH(load, THIN_LOADS) {
    const Position at = thin_position(load * THREADS);
    const int line = min(own.line + at.line, (int)thin.lines - 1), step = own.k + at.k;
    load_chunk_if(is_whole || step < steps, &thin.input,
                  line * thin.input.row_stride + step * thin.input.col_stride, 1, chunks + load);
  }
}

// A line holds the first four steps of each lane, then the next four, so that reads do not collide.
INLINE int thin_place(Position at) {
  const uint k = at.k, own_step = k / (LANES_K * K_RUN) * K_RUN + k % K_RUN;
  return at.line * THIN_PITCH + interleaved(own_step, k / K_RUN % LANES_K, LANES_K, 4);
}

INLINE void commit_thin(Strip thin, const Chunk chunks[THIN_LOADS], __local number* stage) {
  if (THIN * STAGE_K < THREADS && get_local_id(0) >= THIN * STAGE_K) return;
  __local number* own = stage + thin_place(thin_position(get_local_id(0)));
  FOR_EACH(load, THIN_LOADS) {
    own[thin_place(thin_position(load * THREADS))] = element_of(&thin.input, chunks + load, 0);
  }
}

INLINE void read_four(__local const number* from, number* to) {
#if COMPLEX
  const real8 four = *(__local const real8*)from;
#else
  const real4 four = *(__local const real4*)from;
#endif
  to[0] = four.lo.lo;
  to[1] = four.lo.hi;
  to[2] = four.hi.lo;
  to[3] = four.hi.hi;
}

INLINE void multiply_stage(Input wide, const Chunk chunks[WIDE_CHUNKS], __local const number* stage,
                           number sums[THIN][ITEM_LINES]) {
  FOR_EACH(quad, ITEM_DEPTH / 4) {
    number values[4][ITEM_LINES];
    FOR_EACH(i, 4)
      FOR_EACH(line, ITEM_LINES) {
        const int step = 4 * quad + i;
        values[i][line] = element_of(&wide, chunks + chunk_index(line, step),
                                     (WIDE_K_CONTIGUOUS ? step : line) % WIDTH);
      }
    FOR_EACH(t, THIN) {
      number factors[4];
      read_four(stage + t * THIN_PITCH + 4 * (quad * LANES_K + own_lanes().k), factors);
      FOR_EACH(i, 4)
        FOR_EACH(line, ITEM_LINES) {
          sums[t][line] = multiply_add_numbers(factors[i], values[i][line], sums[t][line]);
        }
    }
  }
}

INLINE Strip advanced(Strip strip, int steps) {
  strip.input = moved(strip.input, steps * strip.input.col_stride);
  return strip;
}

// The last stage, the only one that can be partial, is taken first, so the loop checks no bounds.
INLINE void multiply_strips(Strip thin, Strip wide, int k, __local number* stages,
                            number sums[THIN][ITEM_LINES]) {
  int unfetched = (k - 1) / STAGE_K;
  const int last_k = unfetched * STAGE_K;
  Chunk thin_chunks[THIN_LOADS], next[WIDE_CHUNKS];
  fetch_wide(advanced(wide, last_k), false, k - last_k, next);
  fetch_thin(advanced(thin, last_k), false, k - last_k, thin_chunks);
#pragma unroll 1
  for (int stage = 0; unfetched >= 0; --unfetched, stage ^= STAGE_SIZE) {
    commit_thin(thin, thin_chunks, stages + stage);
    Chunk current[WIDE_CHUNKS];
    FOR_EACH(chunk, WIDE_CHUNKS) copy_chunk(next + chunk, current + chunk);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (unfetched > 0) {
      fetch_wide(wide, true, STAGE_K, next);
      fetch_thin(thin, true, STAGE_K, thin_chunks);
    }
    multiply_stage(wide.input, current, stages + stage, sums);
    wide = advanced(wide, STAGE_K);
    thin = advanced(thin, STAGE_K);
  }
}

// Adds up and stores the results of GATHERED thin lines, whose sums are in `exchange`.
INLINE void finish_lines(const Product* p, Job job, int first, __local const number* exchange) {
  for (uint index = get_local_id(0); index < GATHERED * TILE_LINES; index += THREADS) {
    // Neighbours take neighbours in a row of the output.
    const int t = THIN_IS_B ? index % GATHERED : index / TILE_LINES;
    const int line = THIN_IS_B ? index / GATHERED : index % TILE_LINES;
    number total = 0;
#pragma unroll 8
    for (int lane = 0; lane < LANES_K; ++lane) {
      total += exchange[(t * LANES_K + lane) * SUMS_PITCH + line];
    }
    const int row = THIN_IS_B ? line : first + t, col = THIN_IS_B ? first + t : line;
    if (is_slice(job)) {
      if (p->m > 0) job.partial[row * JOB_N + col] = total;
    } else {
      finish_element(p, job.corner.row + row, job.corner.col + col, total);
    }
  }
}

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
multiply(PRODUCT_ARGUMENTS SLICING_ARGUMENTS) {
  __local number memory[LOCAL_NUMBERS] __attribute__((aligned(4 * sizeof(number))));
  const Job job = own_job(sizes, SLICING);
  Product p = READ_PRODUCT(job.product);
  narrow_to(job, &p);
  const Strip rows = strip_of(p.a, p.m, job.corner.row);
  const Strip cols = strip_of(transposed(p.b), p.n, job.corner.col);

  number sums[THIN][ITEM_LINES];
  FOR_EACH(t, THIN)
    FOR_EACH(line, ITEM_LINES) sums[t][line] = 0;
#if THIN_IS_B
  multiply_strips(cols, rows, p.k, memory, sums);
#else
  multiply_strips(rows, cols, p.k, memory, sums);
#endif

  FOR_EACH(round, THIN / GATHERED) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(t, GATHERED)
      FOR_EACH(line, ITEM_LINES) {
        memory[(t * LANES_K + own_lanes().k) * SUMS_PITCH +
               interleaved(line, own_lanes().line, LANES_LINES, LINE_RUN)] =
            sums[round * GATHERED + t][line];
      }
    barrier(CLK_LOCAL_MEM_FENCE);
    finish_lines(&p, job, round * GATHERED, memory);
  }
}

REDUCE_KERNEL((PRODUCT_ARGUMENTS SLICING_ARGUMENTS), SLICING)
