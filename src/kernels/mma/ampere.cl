// The copies and the multiply step of mma.cl, in the instructions that came with sm_80.
//
// A word is two 16-bit slots, or one wider slot. Of each 8 lines, lane l holds line l / 4, and of
// each 4 words along k, word l % 4.

#include "common/cells.cl"
#include "mma/tile.cl"

// Starts to copy a piece, of which only the first `present` slots are read. The rest are zeros.
// Only whole pieces of 16 bytes can go around the first cache, and parts cost more instructions.
INLINE void start_copy(Tile tile, __local slot* to, __global const slot* from, int present) {
  const uint address = local_address(to);
  if (tile.ragged) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(present * SLOT_BYTES));
  } else if (tile.width * SLOT_BYTES == 16) {
    asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;\n"
                 "cp.async.cg.shared.global [%0], [%1], 16, absent; }" ::"r"(address),
                 "l"(from), "r"(present));
  } else if (SLOT_BYTES > 2) {
    asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;\n"
                 "cp.async.ca.shared.global [%0], [%1], %3, absent; }" ::"r"(address),
                 "l"(from), "r"(present), "n"(SLOT_BYTES));
  }
}

INLINE void end_stage(void) { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Until this work-item's copies have landed, but for those of its latest `pending` stages.
#define AWAIT_STAGES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#if SLOT_BYTES >= 8
typedef double word;
#else
typedef uint word;
#endif

#define WORDS (INSTRUCTION_K / (SLOT_BYTES == 2 ? 8 : 4))

// 16 lines by INSTRUCTION_K slots.
typedef struct {
  word words[2][WORDS];
} Fragment;

#define LOAD_MATRICES(form, to, from)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"(to[0][0]), "=r"(to[1][0]), "=r"(to[0][1]), "=r"(to[1][1])                    \
               : "r"(local_address(from)))

INLINE void load_fragment(Tile tile, __local const slot* slots, int line, int k, Fragment* to) {
#if SLOT_BYTES == 2
  // Each 8 lanes name the rows of one matrix of 8 by 8.
  const int row = lane() % 8, matrix_line = lane() / 8 % 2 * 8, matrix_k = lane() / 16 * 8;
  if (tile.k_contiguous) {
    LOAD_MATRICES("", to->words, slots + place_of(tile, line, k, matrix_line + row, matrix_k));
  } else {
    LOAD_MATRICES(".trans", to->words,
                  slots + place_of(tile, line, k, matrix_line, matrix_k + row));
  }
#elif COMPLEX
  FOR_EACH(i, 2 * WORDS) {
    to->words[i % 2][i / 2] =
        real_at(tile, slots, line + i % 2 * 8, k + i / 2 * 4, lane() / 4, lane() % 4);
  }
#else
  FOR_EACH(i, 2 * WORDS) {
    const slot value =
        slots[place_of(tile, line + i % 2 * 8, k + i / 2 * 4, lane() / 4, lane() % 4)];
#if SLOT_BYTES == 4
    // The instruction would truncate, which biases every product the same way.
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(to->words[i % 2][i / 2]) : "f"(value));
#else
    to->words[i % 2][i / 2] = value;
#endif
  }
#endif
}

// Adds the product of `a` and one half of `b` to a block of 16 by 8 sums.
INLINE void multiply_add(const Fragment* a, const Fragment* b, int half_of_b, real* sums) {
#pragma unroll
  for (int first = 0; first < 2; first += INSTRUCTION_M / 8) {
    asm(INSTRUCTION " {" SUM_REGISTERS "}, {" A_REGISTERS "}, {" B_REGISTERS "}, {" SUM_REGISTERS
                    "};"
        : SUM_OPERANDS(sums + 2 * first)
        : A_OPERANDS(a->words + first), B_OPERANDS(b->words + half_of_b));
  }
}
