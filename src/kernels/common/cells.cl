// The epilogue of kernels whose sums come from matrix instructions.
//
// A wave of 32 holds CELLS_M by CELLS_N cells of 16 by 32 sums, each as four blocks of 16 by 8:
//
//                  columns 0-1  2-3  4-5  6-7
//       rows 0 and 8  | lane 0 |  1 |  2 |  3 |      A lane has four sums of each block:
//       rows 1 and 9  |      4 |  5 |  6 |  7 |      a pair in each of its two rows.
//       ...
//
// The kernel defines CELLS_M and CELLS_N before it includes this. Columns count real numbers.

#include "common/epilogue.cl"
#include "common/marks.cl"
#include "common/packed.cl"
#include "common/tile_order.cl"

#define CELL_SUMS 16
#define CELL_PAIRS (CELL_SUMS / 2)

#define FOR_EACH_CELL(i, j)                                                                        \
  FOR_EACH(i, CELLS_M)                                                                             \
    FOR_EACH(j, CELLS_N)
#define FOR_EACH_PAIR(pair) FOR_EACH(pair, CELL_PAIRS)

// Makes the compiler have a sum in its register here, and neither earlier nor later.
#if PTX
#define PIN(sum) asm volatile("" : "+f"(sum)::"memory")
#else
#define PIN(sum)
#endif

INLINE uint local_address(__local const void* pointer) { return (uint)(size_t)pointer; }

INLINE uint lane(void) { return (uint)get_local_id(0) % 32; }

INLINE Corner cell_corner(Corner wave, int i, int j) {
  const Corner corner = {wave.row + i * CELL_M, wave.col + j * CELL_N};
  return corner;
}

INLINE Corner pair_offset(int pair) {
  uint own = lane();
#if !EMULATED
  // Else the epilogue's addresses are worked out early, and hold registers through the main loop.
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(own));
#endif
  const Corner offset = {own / 4 + pair % 2 * 8, own % 4 * 2 + pair / 2 * 8};
  return offset;
}

INLINE Corner pair_corner(Corner cell, int pair) {
  const Corner corner = {cell.row + pair_offset(pair).row, cell.col + pair_offset(pair).col};
  return corner;
}

// The union of a wave's bits. Without a matrix unit's instructions it takes a word of `votes` for
// each work-item, and the whole group must call it.
INLINE uint any_lane(uint bits, __local uint* votes) {
#if EMULATED
  votes[get_local_id(0)] = bits;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = 0; other < 32; ++other) bits |= votes[get_local_id(0) - lane() + other];
#else
  asm volatile("redux.sync.or.b32 %0, %0, 0xffffffff;" : "+r"(bits));
#endif
  return bits;
}

#define CELL_BIT(i, j) (1u << ((i) * CELLS_N + (j)))
#define FOR_EACH_SUM(i, j, sum)                                                                    \
  FOR_EACH_CELL(i, j)                                                                              \
    FOR_EACH(sum, CELL_SUMS)

// Past the edge of a part of a prepared operand lie the scales of other lines.
INLINE float doubt_in(Packed operand, int line, int lines) {
  const float doubt = operand.scales[line].doubt;
  return line < lines ? doubt : -INFINITY;
}

// A bit for each cell in which this lane has a split sum that may miss the element bound.
//
// No sum, over all of k or part of it, is larger than |A||B|, which the bound is made of. Some sums
// are near zero by chance, but few are so both midway and at the end: kernels look at both.
INLINE uint doubtful_cells(const Product* p, Packed a, Packed b, Corner wave,
                           real sums[CELLS_M][CELLS_N * CELL_SUMS]) {
  uint doubtful = 0;
  if (wave.row >= p->m) return doubtful;
  // Half of the bound is kept for the arithmetic.
  const float allowance = clamp(p->k, 128, 1 << 20) * 0x1p-25f;
  FOR_EACH_SUM(i, j, sum) {
    const Corner at = pair_corner(cell_corner(wave, i, j), sum / 2);
    const float doubt = doubt_in(a, at.row, p->m) + doubt_in(b, at.col + sum % 2, p->n);
    if (!(doubt <= allowance * fabs(sums[i][j * CELL_SUMS + sum]))) doubtful |= CELL_BIT(i, j);
  }
  return doubtful;
}

// Marks the cells that any lane doubts, and returns their bits.
INLINE uint mark_cells(const Product* p, __global uchar* marks, Corner wave, uint doubtful,
                       __local uint* votes) {
  const uint marked = any_lane(doubtful, votes);
  const Corner cell = cell_corner(wave, lane() / CELLS_N, lane() % CELLS_N);
  if (lane() < CELLS_M * CELLS_N && cell.row < p->m && cell.col < p->n) {
    marks[mark_index(p, cell.row, cell.col)] = marked >> lane() & 1;
  }
  return marked;
}

INLINE void undo_scaling(const Product* p, Packed a, Packed b, Corner wave,
                         real sums[CELLS_M][CELLS_N * CELL_SUMS]) {
#if IS_SCALED
  if (wave.row >= p->m) return;
  FOR_EACH_SUM(i, j, sum) {
    const Corner at = pair_corner(cell_corner(wave, i, j), sum / 2);
    const float root = a.scales[at.row].root * b.scales[at.col + sum % 2].root;
    real* scaled = &sums[i][j * CELL_SUMS + sum];
    *scaled = *scaled * root * root;
    PIN(*scaled);
  }
#endif
}

// A kernel takes k in this many parts, and looks at its sums after each.
#define LOOKS (LEAVES_MARKS ? 2 : 1)

INLINE int stages_before_look(int stages, int look) { return (stages + look) / LOOKS; }

INLINE bool is_whole(const Product* p, Corner wave) {
  return wave.row + CELLS_M * CELL_M <= p->m && wave.col + CELLS_N * CELL_N <= p->n * PARTS;
}

// Brings a wave's part of the bias into the cache, long before its epilogue would wait for that.
INLINE void prefetch_bias(const Product* p, Corner wave) {
#if HAS_BIAS && !EMULATED
  const int extent = BIAS_IS_COLUMN ? CELLS_M * CELL_M : CELLS_N * CELL_N;
  const int along = (BIAS_IS_COLUMN ? wave.row : wave.col) + lane() * extent / 32;
  if (along >= (BIAS_IS_COLUMN ? p->m : p->n)) return;
  asm volatile("prefetch.global.L1 [%0];" ::"l"(p->bias.start + along * p->bias.stride));
#endif
}

INLINE void compute_cell(const Product* p, Corner cell, const real* sums,
                         real2 results[CELL_PAIRS]) {
  // From one corner, so that the compiler sees which elements of a bias the pairs share.
  const Corner first = pair_corner(cell, 0);
  FOR_EACH_PAIR(pair) {
    const Corner at = {first.row + pair % 2 * 8, first.col + pair / 2 * 8};
    const real2 both = (real2)(sums[2 * pair], sums[2 * pair + 1]);
    results[pair] = compute_results(p, at.row, at.col / PARTS, both, true);
  }
}
