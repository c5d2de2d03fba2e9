// The kernel for matrix instructions that one wave of 32 issues from its registers.
//
// A work-group computes a TILE_M by TILE_N tile of the result, and each of its waves WAVE_M by
// WAVE_N of that. Tiles of TILE_K slots pass through a ring of STAGES stages in local memory.
// These sizes count real numbers; tile.cl says how complex ones become those.

#define CELLS_M (WAVE_M / CELL_M)
#define CELLS_N (WAVE_N / CELL_N)
#define THREADS (TILE_M / WAVE_M * (TILE_N / WAVE_N) * 32)
#define JOB_M TILE_M
#define JOB_N (TILE_N / PARTS)

#include "common/cells.cl"
#include "common/job.cl"
#include "mma/tile.cl"

#if EMULATED
#include "mma/portable.cl"
#else
#include "mma/ampere.cl"
#endif

#define A_TILE tile_of(true, A_K_CONTIGUOUS, A_WIDTH, A_RAGGED)
#define B_TILE tile_of(false, B_K_CONTIGUOUS, B_WIDTH, B_RAGGED)
#define B_START (TILE_M * TILE_DEPTH)
#define STAGE_SIZE ((TILE_M + B_LINES) * TILE_DEPTH)

// A work-item copies the same piece of several of a tile's rows.
typedef struct {
  __global const slot* next;
  long row_stride, tile_stride;
  int lines_left, k_left; // from its first piece to the operand's edges
} Copier;

INLINE int pieces_in_row(Tile tile) { return tile.cols / tile.width; }
INLINE int first_row(Tile tile) { return (uint)get_local_id(0) / pieces_in_row(tile); }
INLINE int first_col(Tile tile) { return (uint)get_local_id(0) % pieces_in_row(tile) * tile.width; }

INLINE Copier start_copier(Tile tile, Slots operand, int first_line, int lines, int k) {
  const long line_stride = operand.line_stride, k_stride = operand.k_stride;
  const int line = first_line + (tile.k_contiguous ? first_row(tile) : first_col(tile));
  const int step = tile.k_contiguous ? first_col(tile) : first_row(tile);
  const Copier copier = {operand.start + line * line_stride + step * k_stride,
                         tile.k_contiguous ? line_stride : k_stride, TILE_DEPTH * k_stride,
                         lines - line, slot_count(k) - step};
  return copier;
}

// A macro, so that the count is a constant before any inlining.
#define COPY_TILE(tile, copier, to)                                                                \
  FOR_EACH(piece, tile.rows * pieces_in_row(tile) / THREADS)                                       \
  copy_piece(tile, copier, piece* THREADS / pieces_in_row(tile), to)

INLINE void copy_piece(Tile tile, const Copier* copier, int row, __local slot* to) {
  const int rows_left = tile.k_contiguous ? copier->lines_left : copier->k_left;
  const int cols_left = tile.k_contiguous ? copier->k_left : copier->lines_left;
  const int present = tile.ragged ? min(cols_left, tile.width) : tile.width;
  start_copy(
      tile, to + place_in_rows(tile, row / 8 * 8, 0, row % 8 + first_row(tile), first_col(tile)),
      copier->next + row * copier->row_stride, row < rows_left && cols_left > 0 ? present : 0);
}

INLINE void advance(Copier* copier) {
  copier->next += copier->tile_stride;
  copier->k_left -= TILE_DEPTH;
}

// Past the end of k, this reads nothing.
INLINE void fill_stage(Copier* a, Copier* b, __local slot* stage) {
  COPY_TILE(A_TILE, a, stage);
  COPY_TILE(B_TILE, b, stage + B_START);
  end_stage();
  advance(a);
  advance(b);
}

// A split operand has a high part and a low one.
#define HALVES (PACKING == SPLIT ? 2 : 1)
#define STEP (HALVES * INSTRUCTION_K)
#define STEPS (TILE_K / STEP)

// What a wave needs of A and B for one step.
typedef struct {
  Fragment a[WAVE_M / 16][HALVES], b[WAVE_N / 16][HALVES];
} Fragments;

INLINE void read_fragments(__local const slot* stage, Corner wave, int k, Fragments* to) {
  FOR_EACH(part, HALVES) {
    const int at = k + part * INSTRUCTION_K;
    FOR_EACH(i, WAVE_M / 16) {
      load_fragment(A_TILE, stage, wave.row + 16 * i, at, &to->a[i][part]);
    }
    FOR_EACH(j, WAVE_N / 16) {
      load_fragment(B_TILE, stage + B_START, wave.col + 16 * j, at, &to->b[j][part]);
    }
  }
}

// Adds the product of one part of A's fragment `i` and one part of all of B's.
INLINE void add_row(const Fragments* from, int i, int a_part, int b_part, real* sums) {
  FOR_EACH(j, WAVE_N / 8) {
    multiply_add(&from->a[i][a_part], &from->b[j / 2][b_part], j % 2, sums + 4 * j);
  }
}

INLINE void multiply_fragments(const Fragments* from, real sums[CELLS_M][CELLS_N * CELL_SUMS]) {
  FOR_EACH(i, CELLS_M) {
#if PACKING == SPLIT
    // A matrix unit truncates as it adds, so it sums only one step, small terms first.
    real partial[CELLS_N * CELL_SUMS];
    FOR_EACH(sum, CELLS_N * CELL_SUMS) partial[sum] = 0;
    add_row(from, i, 1, 0, partial);
    add_row(from, i, 0, 1, partial);
    add_row(from, i, 0, 0, partial);
    FOR_EACH(sum, CELLS_N * CELL_SUMS) sums[i][sum] += partial[sum];
#else
    add_row(from, i, 0, 0, sums[i]);
#endif
  }
}

// The stages, and what has been read of them but not yet multiplied.
typedef struct {
  Copier a, b;
  int stage; // where the one in use starts
  Fragments sets[2];
} Pipeline;

INLINE void start_pipeline(Pipeline* pipeline, __local slot* stages, Corner wave) {
  FOR_EACH(stage, STAGES) {
    fill_stage(&pipeline->a, &pipeline->b, stages + stage * STAGE_SIZE);
  }
  AWAIT_STAGES(STAGES - 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  pipeline->stage = 0;
  if (READ_AHEAD) read_fragments(stages, wave, 0, pipeline->sets);
}

// A stage is given up as soon as its last fragments are read, and refilled once the matrix unit
// has those to work on. With READ_AHEAD each step's are read during the step before, into the other
// set.
INLINE void multiply_stage(Pipeline* pipeline, __local slot* stages, Corner wave,
                           real sums[CELLS_M][CELLS_N * CELL_SUMS]) {
  __local slot* stage = stages + pipeline->stage;
  FOR_EACH(step, STEPS - 1) {
    const int read = step + READ_AHEAD;
    read_fragments(stage, wave, read * STEP, pipeline->sets + read % 2);
    multiply_fragments(pipeline->sets + step % 2, sums);
  }
  if (!READ_AHEAD) read_fragments(stage, wave, TILE_K - STEP, pipeline->sets + 1);
  AWAIT_STAGES(STAGES - 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  pipeline->stage = pipeline->stage == (STAGES - 1) * STAGE_SIZE ? 0 : pipeline->stage + STAGE_SIZE;
  if (READ_AHEAD) read_fragments(stages + pipeline->stage, wave, 0, pipeline->sets);
  multiply_fragments(pipeline->sets + 1, sums);
  fill_stage(&pipeline->a, &pipeline->b, stage);
}

INLINE void store_cells(const Product* p, Corner wave, real sums[CELLS_M][CELLS_N * CELL_SUMS],
                        uint marked) {
  if (marked == 0 && is_whole(p, wave) && rows_are_aligned(p)) {
    FOR_EACH_CELL(i, j) {
      real2 results[CELL_PAIRS];
      compute_cell(p, cell_corner(wave, i, j), sums[i] + j * CELL_SUMS, results);
      FOR_EACH_PAIR(pair) {
        const Corner at = pair_corner(cell_corner(wave, i, j), pair);
        store_results(p, at.row, at.col / PARTS, results[pair], true);
      }
    }
    return;
  }
  FOR_EACH_CELL(i, j) {
    if (marked & CELL_BIT(i, j)) continue;
    FOR_EACH_PAIR(pair) {
      const Corner at = pair_corner(cell_corner(wave, i, j), pair);
      const real* both = sums[i] + j * CELL_SUMS + 2 * pair;
      const Numbers each = {(real2)(both[0], both[1])};
      FOR_EACH(l, VECTOR_NUMBERS) finish_element(p, at.row, at.col / PARTS + l, each.lane[l]);
    }
  }
}

INLINE void store_partial(__global real* partial, Corner wave,
                          real sums[CELLS_M][CELLS_N * CELL_SUMS]) {
  FOR_EACH_CELL(i, j)
    FOR_EACH_PAIR(pair) {
      const Corner at = pair_corner(cell_corner(wave, i, j), pair);
      const real* both = sums[i] + j * CELL_SUMS + 2 * pair;
      *(__global real2*)(partial + at.row * TILE_N + at.col) = (real2)(both[0], both[1]);
    }
}

#define OWN_SLICING read_slicing(convert_int4(places.scdef), scratch + places.s8)

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void multiply(PACKED_ARGUMENTS) {
  __local slot stages[STAGES * STAGE_SIZE] __attribute__((aligned(128)));
  __local uint votes[THREADS];
  const Job job = own_job(sizes, OWN_SLICING);
  Product p = READ_PRODUCT(job.product);
  p.reads_c = READS_C;
  narrow_to(job, &p);
  Packed a_packed = read_packed(packed_a, places.s0123);
  Packed b_packed = read_packed(packed_b, places.s4567);
  a_packed.slots += job.first_k;
  b_packed.slots += job.first_k;

  const Corner tile = job.corner;
  const int wave_index = get_local_id(0) / 32;
  const Corner wave = {wave_index / (TILE_N / WAVE_N) * WAVE_M,
                       wave_index % (TILE_N / WAVE_N) * WAVE_N};
  const Corner first = {tile.row + wave.row, tile.col * PARTS + wave.col};
  Pipeline pipeline;
  pipeline.a = start_copier(A_TILE, slots_of(p.a, a_packed, A_PACKED), tile.row, p.m, p.k);
  pipeline.b =
      start_copier(B_TILE, slots_of(transposed(p.b), b_packed, B_PACKED), tile.col, p.n, p.k);
  start_pipeline(&pipeline, stages, wave);

  real sums[CELLS_M][CELLS_N * CELL_SUMS];
  FOR_EACH_SUM(i, j, sum) sums[i][j * CELL_SUMS + sum] = 0;
  uint doubtful = ~0u;
#pragma unroll 1
  for (int look = 0; look < LOOKS; ++look) {
    const int count = stages_before_look((slot_count(p.k) + TILE_DEPTH - 1) / TILE_DEPTH, look);
    for (int stage = 0; stage < count; ++stage) multiply_stage(&pipeline, stages, wave, sums);
    if (LEAVES_MARKS && doubtful != 0)
      doubtful &= doubtful_cells(&p, a_packed, b_packed, first, sums);
  }
  AWAIT_STAGES(0);

  const uint marked = LEAVES_MARKS ? mark_cells(&p, scratch, first, doubtful, votes) : 0;
  undo_scaling(&p, a_packed, b_packed, first, sums);
  if (is_slice(job)) {
    if (p.m > 0) store_partial((__global real*)job.partial, wave, sums);
  } else {
    store_cells(&p, first, sums, marked);
  }
}

REDUCE_KERNEL((PACKED_ARGUMENTS), OWN_SLICING)
