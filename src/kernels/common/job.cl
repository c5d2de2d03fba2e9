// What one work-group does: a tile of one product, over all of k or a slice of it.
//
// Tiles are numbered through the whole batch. If SLICED, the last ones are cut along k,
// so that they too keep every core busy. Their groups leave partial sums in scratch, which a second
// launch adds in a fixed order and finishes. If CUTS_ALL, the first launch needs no epilogue.
//
//     groups:   | whole tiles | slice 0 of each cut tile | slice 1 of each | ...
//
// The kernel defines JOB_M and JOB_N, the tile's size in numbers. job.hpp is the host's half.

#include "common/epilogue.cl"
#include "common/repair.cl"
#include "common/tile_order.cl"

typedef struct {
  uint whole_tiles, cut_tiles;
  int depth; // of a slice
  uint ways; // work-items that share the adding of one vector's slices
  __global number* partials;
} Slicing;

typedef struct {
  uint product;
  Corner corner;
  int first_k, depth;       // of a slice
  __global number* partial; // where its JOB_M by JOB_N sums go; null for a whole tile
} Job;

INLINE Slicing read_slicing(int4 cuts, __global void* partials) {
  const Slicing slicing = {cuts.s0, cuts.s1, cuts.s2, cuts.s3, (__global number*)partials};
  return slicing;
}

// For a family whose scratch holds nothing else, but for a repair's marks.
#if SLICED && REPAIRS
#define SLICING_ARGUMENTS , int4 cuts
#define SLICING read_slicing(cuts, marks + mark_bytes(sizes.s0, sizes.s1))
#elif SLICED
#define SLICING_ARGUMENTS , __global number *partials, int4 cuts
#define SLICING read_slicing(cuts, partials)
#else
#define SLICING_ARGUMENTS
#define SLICING read_slicing(0, 0)
#endif

INLINE Job whole_job(uint tile, long16 sizes) {
  const int m = max((int)sizes.s0, 1), n = max((int)sizes.s1, 1);
  const uint tiles = (m + JOB_M - 1) / JOB_M * ((n + JOB_N - 1) / JOB_N);
  const uint product = BATCHED ? tile / tiles : 0;
  // A rehearsal may have more groups than its one tile.
  const uint own = SLICED ? min(tile - product * tiles, tiles - 1) : tile - product * tiles;
  const Job job = {product, tile_corner(own, m, n, JOB_M, JOB_N), 0, INT_MAX, 0};
  return job;
}

INLINE Job own_job(long16 sizes, Slicing slicing) {
  const uint group = get_group_id(0), piece = group - slicing.whole_tiles;
  const bool is_cut = SLICED && group >= slicing.whole_tiles && sizes.s0 > 0;
  Job job = whole_job(is_cut ? slicing.whole_tiles + piece % slicing.cut_tiles : group, sizes);
  if (is_cut) {
    job.first_k = piece / slicing.cut_tiles * slicing.depth;
    job.depth = slicing.depth;
    job.partial = slicing.partials + (size_t)piece * (JOB_M * JOB_N);
  }
  return job;
}

INLINE bool is_slice(Job job) { return CUTS_ALL || (SLICED && job.depth != INT_MAX); }

// Leaves only the job's steps of k. A tile past the edge of one of a batch's smaller products makes
// it empty: it must run through, since PoCL miscompiles a return that precedes a barrier.
INLINE void narrow_to(Job job, Product* p) {
  if (HAS_TABLE && (job.corner.row >= p->m || job.corner.col >= p->n)) p->m = p->n = p->k = 0;
  if (!SLICED) return;
  p->a = moved(p->a, job.first_k * p->a.col_stride);
  p->b = moved(p->b, job.first_k * p->b.row_stride);
  p->k = min(p->k - job.first_k, job.depth);
}

#if SLICED

#define JOB_VECTORS (JOB_M * JOB_N / VECTOR_NUMBERS)

// The vector of a cut tile that a work-item of the second launch adds up.
typedef struct {
  uint tile, vector;
  uint way;
} Column;

INLINE Column own_column(Slicing slicing) {
  const uint item = get_local_id(0), across = REDUCE_THREADS / slicing.ways;
  const uint index = get_group_id(0) * across + item % across;
  const Column column = {index / JOB_VECTORS, index % JOB_VECTORS, item / across};
  return column;
}

// The second launch. `job` is that of the column's whole tile, and `p` its product.
INLINE void reduce_slices(const Product* p, Job job, Slicing slicing, Column column,
                          __global const uchar* marks, __local realv* exchange) {
  const int row = job.corner.row + column.vector / (JOB_N / VECTOR_NUMBERS);
  const int col = job.corner.col + column.vector % (JOB_N / VECTOR_NUMBERS) * VECTOR_NUMBERS;
  const bool exists =
      column.tile < slicing.cut_tiles && row < p->m && col < p->n && is_wanted(p, marks, row, col);
  const int slices = exists ? (p->k + slicing.depth - 1) / slicing.depth : 0;
  const size_t pitch = (size_t)slicing.cut_tiles * JOB_VECTORS;
  __global const realv* first =
      (__global const realv*)slicing.partials + column.tile * JOB_VECTORS + column.vector;

  realv total = 0;
  for (int slice = column.way; slice < slices; slice += REDUCE_LOADS * slicing.ways) {
    realv loaded[REDUCE_LOADS];
#pragma unroll
    for (int i = 0; i < REDUCE_LOADS; ++i) {
      const int own = slice + i * slicing.ways;
      loaded[i] = own < slices ? first[own * pitch] : (realv)0;
    }
#pragma unroll
    for (int i = 0; i < REDUCE_LOADS; ++i) total += loaded[i];
  }
  exchange[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (exists && column.way == 0) {
    const uint across = REDUCE_THREADS / slicing.ways;
    for (uint way = 1; way < slicing.ways; ++way) total += exchange[get_local_id(0) + way * across];
    finish_vector(p, row, col, total);
  }
}

// A macro, since only a kernel can declare local memory and its arguments differ among families.
#define REDUCE_KERNEL(arguments, slicing_of_arguments)                                             \
  __kernel __attribute__((reqd_work_group_size(REDUCE_THREADS, 1, 1))) void reduce arguments {     \
    __local realv exchange[REDUCE_THREADS];                                                        \
    const Slicing slicing = slicing_of_arguments;                                                  \
    const Column column = own_column(slicing);                                                     \
    const Job job = whole_job(slicing.whole_tiles + column.tile, sizes);                           \
    const Product p = READ_PRODUCT(job.product);                                                   \
    reduce_slices(&p, job, slicing, column, MARKS, exchange);                                      \
  }

#else
#define REDUCE_KERNEL(arguments, slicing_of_arguments)
#endif
