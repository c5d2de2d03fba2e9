// The copies and the multiply step of mma.cl for any device. It is slow, and exists so that all the
// rest can be tested where there is no matrix unit.

#include "common/cells.cl"
#include "mma/tile.cl"

INLINE void start_copy(Tile tile, __local slot* to, __global const slot* from, int present) {
  FOR_EACH(i, tile.width) to[i] = i < present ? from[i] : (slot)0;
}

INLINE void end_stage(void) {}
#define AWAIT_STAGES(pending)

// Of 16 lines, those that this lane's sums need: two rows of A, or two pairs of B's columns.
typedef struct {
  real values[4][INSTRUCTION_K];
} Fragment;

#if !COMPLEX
INLINE real real_at(Tile tile, __local const slot* slots, uint line, uint k, uint own_line,
                    uint own_k) {
  const slot bits = slots[place_of(tile, line, k, own_line, own_k)];
#if IS_SCALED
  return widen_f16(bits);
#else
  return from_operand(bits);
#endif
}
#endif

INLINE void load_fragment(Tile tile, __local const slot* slots, int line, int k, Fragment* to) {
#pragma unroll 1
  for (int i = 0; i < (tile.is_a ? 2 : 4) * INSTRUCTION_K; ++i) {
    const int held = i / INSTRUCTION_K, step = i % INSTRUCTION_K;
    const int own = tile.is_a ? pair_offset(held).row : pair_offset(held & 2).col + held % 2;
    to->values[held][step] = real_at(tile, slots, line, k, own, step);
  }
}

INLINE void multiply_add(const Fragment* a, const Fragment* b, int half_of_b, real* sums) {
#pragma unroll 1
  for (int k = 0; k < INSTRUCTION_K; ++k) {
    FOR_EACH(i, 4) sums[i] += a->values[i / 2][k] * b->values[2 * half_of_b + i % 2][k];
  }
}
