// How a consumer wave stores its cells: through two boxes of 16 rows, which it fills in turn.

#include "wgmma/hopper.cl"

#define OUT_BOXES 2
#define OUT_BOX_BYTES (CELL_M * BOX_ROW_BYTES)

// The engine is not trusted with part of a 16-byte piece.
INLINE bool engine_can_store(const Product* p) {
  const long pitch = p->out.row_stride;
  const size_t bits = (size_t)p->out.start | (pitch | p->n) * RESULT_BYTES;
  return rows_are_aligned(p) && bits % 16 == 0 && pitch >= p->n && pitch < MAX_PITCH;
}

INLINE void put_floats(uint box, Corner at, float2 pair) {
  asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(box + place_in_box(at.row, 4 * at.col)),
               "f"(pair.s0), "f"(pair.s1));
}

#define PUT_NARROWED(type, box, at, pair)                                                          \
  asm volatile("{ .reg .b32 both; cvt.rn." type "x2.f32 both, %2, %1; st.shared.b32 [%0], both; }" \
               :                                                                                   \
               : "r"(box + place_in_box(at.row, 2 * at.col)), "f"(pair.s0), "f"(pair.s1))

INLINE void put_results(uint box, Corner at, float2 pair) {
  if (RESULT_TYPE == F16) PUT_NARROWED("f16", box, at, pair);
  if (RESULT_TYPE == BF16) PUT_NARROWED("bf16", box, at, pair);
  if (RESULT_TYPE == F32) put_floats(box, at, pair);
}

// The engine drops what lies past the edges, and writes the last boxes during the next tile.
INLINE void store_by_engine(const Product* p, __global const uchar* map, uint boxes, Corner wave,
                            float sums[SUMS], uint marked) {
  const int cells_in_box = RESULT_BYTES == 2 ? 2 : 1;
  // A tile's epilogue runs once, from a cold instruction cache, so a long one is better as a loop.
#if HAS_BIAS || ACTIVATION
#pragma unroll 2
#else
#pragma unroll
#endif
  for (int first = 0; first < CELLS_N; first += cells_in_box) {
    const uint box = boxes + first / cells_in_box % OUT_BOXES * OUT_BOX_BYTES;
    AWAIT_STORES(CELLS_N > cells_in_box ? OUT_BOXES - 1 : 0);
    FOR_EACH(next, cells_in_box) {
      real2 results[CELL_PAIRS];
      compute_cell(p, cell_corner(wave, 0, first + next), sums + next * CELL_SUMS, results);
      const Corner in_box = {0, next * CELL_N};
      FOR_EACH_PAIR(pair) put_results(box, pair_corner(in_box, pair), results[pair]);
    }
    store_box(box, map, wave.row, wave.col + first * CELL_N, !(marked & CELL_BIT(0, first)));
    // The next cells move up, since an index that varies would put the sums in scratch.
    FOR_EACH(i, SUMS - cells_in_box * CELL_SUMS) sums[i] = sums[i + cells_in_box * CELL_SUMS];
  }
}

// For any view. A cell's sums pass through a box, so that each lane can take a column.
INLINE void store_by_rows(const Product* p, uint box, Corner wave, float sums[SUMS], uint marked) {
  FOR_EACH(cell, CELLS_N) {
    const int col = wave.col + cell * CELL_N;
    if (col >= p->n || marked & CELL_BIT(0, cell)) continue;
    AWAIT_STORES(0);
    FOR_EACH_PAIR(pair) {
      const float* both = sums + cell * CELL_SUMS + 2 * pair;
      put_floats(box, pair_offset(pair), (float2)(both[0], both[1]));
    }
    sync_wave();
#pragma unroll 4
    for (int row = 0; row < CELL_M; ++row) {
      float sum;
      asm volatile("ld.shared.f32 %0, [%1];"
                   : "=f"(sum)
                   : "r"(box + place_in_box(row, 4 * lane())));
      finish_element(p, wave.row + row, col + lane(), sum);
    }
  }
}

INLINE void store_wave(const Product* p, __global const uchar* map, uint boxes, Corner wave,
                       float sums[SUMS], uint marked) {
  if (wave.row >= p->m) return;
  const bool inputs_are_there = !(p->reads_c || HAS_BIAS) || is_whole(p, wave);
  // A box of 16-bit results holds two cells, and goes whole.
  const bool boxes_serve = RESULT_BYTES == 4 || (RESULT_BYTES == 2 && marked == 0);
  if (boxes_serve && inputs_are_there && engine_can_store(p)) {
    store_by_engine(p, map, boxes, wave, sums, marked);
  } else {
    store_by_rows(p, boxes, wave, sums, marked);
  }
}
