// The GPU kernel: a work-group computes a TILE_M by TILE_N tile of the result, taking TILE_K steps
// of k at a time through local memory.
//
// The tile is cut into WAVE_M by WAVE_N parts, one for each wave. A work-item owns THREAD_M by
// THREAD_N elements of its wave's part, in squares of VECTOR_WIDTH that interleave with those of
// the other lanes. A wave's reads of local memory are thus adjacent vectors, or broadcasts:
//
//         <------- WAVE_N ------->
//         | 0 | 2 | 4 | 0 | 2 | 4 |      six lanes, each with 2 by 2 squares
//         | 1 | 3 | 5 | 1 | 3 | 5 |
//         | 0 | 2 | 4 | 0 | 2 | 4 |
//         | 1 | 3 | 5 | 1 | 3 | 5 |
//
// Nothing relies on a wave running in lockstep. config.hpp describes each parameter. All of these
// sizes count real numbers: a line of a complex operand is two lines here; see complex.cl.

#define JOB_M (TILE_M / PARTS)
#define JOB_N (TILE_N / PARTS)

#include "common/job.cl"
#include "common/repair.cl"
#include "common/tile_loader.cl"

#define THREADS (TILE_M / THREAD_M * (TILE_N / THREAD_N))
#define LANES_M (WAVE_M / THREAD_M)
#define LANES_N (WAVE_N / THREAD_N)
#define VECTORS_M (THREAD_M / VECTOR_WIDTH)
#define VECTORS_N (THREAD_N / VECTOR_WIDTH)

// A stage of local memory holds a tile of A, then a tile of B.
#define B_START (TILE_K * A_PITCH * PARTS)
#define STAGE_SIZE (B_START + TILE_K * B_PITCH * PARTS)

// What a work-item needs of A and B for one step of k.
typedef struct {
  real a[THREAD_M];
  real b[THREAD_N];
} Fragments;

typedef struct {
  TileLoader a, b;
} Loaders;

// A work-item's place among those that share its columns, and its rows. Lanes zigzag over pairs of
// rows: NVIDIA serves a 128-bit local read in half the cycles when neighbours ask for the same.
INLINE Corner item_rank(void) {
  const uint wave = (uint)get_local_id(0) / (LANES_M * LANES_N);
  const uint lane = (uint)get_local_id(0) % (LANES_M * LANES_N);
  const uint pair = LANES_M % 2 == 0 ? 2 : 1;
  const Corner rank = {wave / (TILE_N / WAVE_N) * LANES_M + lane / (pair * LANES_N) * pair +
                           lane % pair,
                       wave % (TILE_N / WAVE_N) * LANES_N + lane / pair % LANES_N};
  return rank;
}

INLINE int item_row(uint rank) { return rank / LANES_M * WAVE_M + rank % LANES_M * VECTOR_WIDTH; }
INLINE int item_col(uint rank) { return rank / LANES_N * WAVE_N + rank % LANES_N * VECTOR_WIDTH; }

INLINE Corner item_corner(void) {
  const Corner corner = {item_row(item_rank().row), item_col(item_rank().col)};
  return corner;
}

// How far a work-item's i-th row or column lies from its corner.
INLINE int spread(int i, int lanes) {
  return i / VECTOR_WIDTH * lanes * VECTOR_WIDTH + i % VECTOR_WIDTH;
}

INLINE void read_vector(__local const real* from, real* to) {
  const Lanes lanes = {*(__local const realv*)from};
#pragma unroll
  for (int i = 0; i < VECTOR_WIDTH; ++i) to[i] = lanes.lane[i];
}

INLINE void read_fragments(__local const real* stage, Corner item, int step, Fragments* to) {
  __local const real* a = stage + step * A_PITCH * PARTS + item.row;
  __local const real* b = stage + B_START + step * B_PITCH * PARTS + item.col;
#pragma unroll
  for (int i = 0; i < THREAD_M; i += VECTOR_WIDTH) read_vector(a + spread(i, LANES_M), to->a + i);
#pragma unroll
  for (int j = 0; j < THREAD_N; j += VECTOR_WIDTH) read_vector(b + spread(j, LANES_N), to->b + j);
}

INLINE void clear(Fragments* fragments, real sums[THREAD_M][THREAD_N]) {
#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j) sums[i][j] = fragments->a[i] = fragments->b[j] = 0;
  }
}

// Rows run in alternate directions, so every multiply-add shares an operand with the one before.
// NVIDIA then takes that operand from its reuse cache, which spares a register bank conflict.
INLINE void multiply_add(const Fragments* from, real sums[THREAD_M][THREAD_N]) {
#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
#pragma unroll
    for (int visited = 0; visited < THREAD_N; ++visited) {
      const int j = i % 2 == 0 ? visited : THREAD_N - 1 - visited;
      sums[i][j] = from->a[i] * from->b[j] + sums[i][j];
    }
  }
}

// With READ_AHEAD a step multiplies what the step before it read, which hides the read's latency.
INLINE void take_step(__local const real* stage, Corner item, int step, Fragments* pending,
                      real sums[THREAD_M][THREAD_N]) {
  Fragments read;
  read_fragments(stage, item, step, &read);
  multiply_add(READ_AHEAD ? pending : &read, sums);
  // Rusticl miscompiles the assignment of a struct that holds arrays.
#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) pending->a[i] = read.a[i];
#pragma unroll
  for (int j = 0; j < THREAD_N; ++j) pending->b[j] = read.b[j];
}

INLINE void fetch_tiles(Loaders* loaders) {
  const TileLayout a = A_LAYOUT, b = B_LAYOUT;
  fetch_tile(&a, &loaders->a);
  fetch_tile(&b, &loaders->b);
}

INLINE void advance_loaders(Loaders* loaders) {
  advance_loader(&loaders->a);
  advance_loader(&loaders->b);
}

INLINE void commit_tiles(const Loaders* loaders, __local real* stage) {
  const TileLayout a = A_LAYOUT, b = B_LAYOUT;
  commit_tile(&a, &loaders->a, (__local number*)stage);
  commit_tile(&b, &loaders->b, (__local number*)(stage + B_START));
}

// Both forms of the main loop begin with one tile fetched, and `unfetched` to come.
#if OVERLAP == 0

// Each tile is committed, then multiplied.
INLINE void multiply_tiles(Loaders* loaders, int unfetched, __local real* stages, Corner item,
                           Fragments* pending, real sums[THREAD_M][THREAD_N]) {
  for (int stage = 0; unfetched >= 0; --unfetched, stage ^= (STAGES - 1) * STAGE_SIZE) {
    if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
    commit_tiles(loaders, stages + stage);
    if (PREFETCH == 2 && unfetched > 0) fetch_tiles(loaders);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (PREFETCH == 1 && unfetched > 0) fetch_tiles(loaders);
#pragma unroll 1
    for (int first = 0; first < TILE_K; first += UNROLL) {
#pragma unroll
      for (int i = 0; i < UNROLL; ++i) take_step(stages + stage, item, first + i, pending, sums);
    }
    if (PREFETCH == 0) {
      if (unfetched == 0) break;
      fetch_tiles(loaders);
    }
    advance_loaders(loaders);
  }
}

#else

// OVERLAP steps into a tile, the next is committed to the other stage and the one after is fetched.
// The body has no branch, so a compiler is free to spread that work among the multiply-adds.
INLINE void multiply_tiles(Loaders* loaders, int unfetched, __local real* stages, Corner item,
                           Fragments* pending, real sums[THREAD_M][THREAD_N]) {
  int stage = 0;
  commit_tiles(loaders, stages);
  if (unfetched > 0) fetch_tiles(loaders);
  for (; unfetched > 0; --unfetched, stage ^= STAGE_SIZE) {
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int step = 0; step < OVERLAP; ++step) take_step(stages + stage, item, step, pending, sums);
    commit_tiles(loaders, stages + (stage ^ STAGE_SIZE));
    // The last round has nothing new to fetch, and reads its tile again.
    if (unfetched > 1) advance_loaders(loaders);
    fetch_tiles(loaders);
#pragma unroll
    for (int step = OVERLAP; step < TILE_K; ++step)
      take_step(stages + stage, item, step, pending, sums);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
  for (int step = 0; step < TILE_K; ++step) take_step(stages + stage, item, step, pending, sums);
}

#endif

#include "tiled/store.cl"

#define LOCAL_SIZE                                                                                 \
  (STAGES * STAGE_SIZE > PASS_SIZE * PARTS ? STAGES * STAGE_SIZE : PASS_SIZE * PARTS)

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
multiply(REPAIR_ARGUMENTS SLICING_ARGUMENTS) {
  __local real stages[LOCAL_SIZE] __attribute__((aligned(sizeof(real4))));
  const Job job = own_job(sizes, SLICING);
  Product p = READ_PRODUCT(job.product);
  p.reads_c = READS_C;
  narrow_to(job, &p);

  // A tile with nothing to do runs through as an empty one, where the compiler is not known.
  const Corner group = job.corner;
  const bool wanted = is_any_wanted(&p, MARKS, group.row, group.col, JOB_M, JOB_N);
  if (PTX && (!wanted || (HAS_TABLE && p.m == 0))) return;
  if (!wanted) p.m = p.n = p.k = 0;
  const Corner item = item_corner();
  const TileLayout a_layout = A_LAYOUT, b_layout = B_LAYOUT;
  Loaders loaders;
  start_loader(&a_layout, &loaders.a, p.a, p.m, p.k, group.row);
  start_loader(&b_layout, &loaders.b, transposed(p.b), p.n, p.k, group.col);

  real sums[THREAD_M][THREAD_N];
  Fragments pending;
  clear(&pending, sums);
  multiply_tiles(&loaders, (p.k - 1) / TILE_K, stages, item, &pending, sums);
  if (READ_AHEAD) multiply_add(&pending, sums);

  if (!CUTS_ALL) finish_tile(&p, MARKS, !is_slice(job), group, sums, (__local number*)stages);
  if (is_slice(job) && p.m > 0) store_partial(job.partial, sums);
}

REDUCE_KERNEL((REPAIR_ARGUMENTS SLICING_ARGUMENTS), SLICING)
