// A chunk: `width` elements of A or B that are adjacent and aligned, so that one load of up to 16
// bytes brings them. It waits in registers as it was in memory, since converting it would wait for
// the load. Widths and indices are compile-time constants.

#include "common/input.cl"

#define CHUNK_BYTES 16

// 16-bit elements stay two to a word.
#if OPERAND_BYTES == 2
typedef uint chunk_word;
#define CHUNK_WORDS 4
#else
typedef operand chunk_word;
#define CHUNK_WORDS (CHUNK_BYTES / OPERAND_BYTES)
#endif

typedef struct {
  chunk_word words[CHUNK_WORDS];
#if COMPRESSED
  uint integers[4];
  ushort scale;
#endif
} Chunk;

// LLVM unrolls a helper's loops before it inlines the helper, and a bound that is not yet constant
// leaves their arrays in scratch memory. So such loops run to a fixed bound, under a guard.
#define UNROLLED_FOR(i, count, bound)                                                              \
  _Pragma("unroll") for (int i = 0; i < (bound); ++i) if (i < (count))

// From 2 to 16 bytes.
INLINE void load_words(__global const void* from, int bytes, uint* to) {
  if (bytes == 16) {
    const uint4 words = *(__global const uint4*)from;
    to[0] = words.s0;
    to[1] = words.s1;
    to[2] = words.s2;
    to[3] = words.s3;
  } else if (bytes == 8) {
    const uint2 words = *(__global const uint2*)from;
    to[0] = words.s0;
    to[1] = words.s1;
  } else {
    to[0] = bytes == 4 ? *(__global const uint*)from : *(__global const ushort*)from;
  }
}

#if OPERAND_BYTES == 2

INLINE void load_operands(__global const operand* from, int width, chunk_word* to) {
  load_words(from, 2 * width, to);
}

INLINE operand operand_of(const chunk_word* words, int i) { return words[i / 2] >> i % 2 * 16; }

// In order.
INLINE void set_operand(chunk_word* words, int i, operand value) {
  words[i / 2] = i % 2 == 0 ? value : words[i / 2] | (uint)value << 16;
}

#else

INLINE void load_operands(__global const operand* from, int width, chunk_word* to) {
#if CHUNK_WORDS == 4
  if (width == 4) {
    const operand4 values = *(__global const operand4*)from;
    to[0] = values.s0;
    to[1] = values.s1;
    to[2] = values.s2;
    to[3] = values.s3;
    return;
  }
#endif
#if CHUNK_WORDS >= 2
  if (width == 2) {
    const operand2 values = *(__global const operand2*)from;
    to[0] = values.lo;
    to[1] = values.hi;
    return;
  }
#endif
  to[0] = from[0];
}

INLINE operand operand_of(const chunk_word* words, int i) { return words[i]; }

INLINE void set_operand(chunk_word* words, int i, operand value) { words[i] = value; }

#endif

INLINE void load_chunk(const Input* input, long distance, int width, Chunk* to) {
#if COMPRESSED
  if (is_compressed(input)) {
    to->scale = scale_at(input, distance);
    if (width * input->bits <= 8) {
      to->integers[0] = integer_at(input, distance);
    } else {
      load_words(integers_at(input, distance), width * input->bits / 8, to->integers);
    }
    return;
  }
#endif
  load_operands(input->start + distance, width, to->words);
}

INLINE void clear_chunk(Chunk* chunk) {
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; ++i) chunk->words[i] = 0;
#if COMPRESSED
#pragma unroll
  for (int i = 0; i < 4; ++i) chunk->integers[i] = 0;
  chunk->scale = 0;
#endif
}

// Else it is zeros.
INLINE void load_chunk_if(bool exists, const Input* input, long distance, int width, Chunk* to) {
  clear_chunk(to);
  if (exists) load_chunk(input, distance, width, to);
}

// Rusticl miscompiles the assignment of a struct that holds arrays.
INLINE void copy_chunk(const Chunk* from, Chunk* to) {
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; ++i) to->words[i] = from->words[i];
#if COMPRESSED
#pragma unroll
  for (int i = 0; i < 4; ++i) to->integers[i] = from->integers[i];
  to->scale = from->scale;
#endif
}

// For a width of up to 4, of which only the first `present` exist. The others become zeros.
INLINE void load_part_of_chunk(const Input* input, long distance, int width, int present,
                               Chunk* to) {
#if COMPRESSED
  // A block is whole, even where the matrix ends inside it.
  if (is_compressed(input)) {
    load_chunk_if(present > 0, input, distance, width, to);
    if (present > 0 && present < width) to->integers[0] &= (1u << present * input->bits) - 1;
    return;
  }
#endif
  UNROLLED_FOR(i, width, 4) {
    set_operand(to->words, i, i < present ? input->start[distance + i] : (operand)0);
  }
}

INLINE number element_of(const Input* input, const Chunk* chunk, int i) {
#if COMPRESSED
  if (is_compressed(input)) {
    const int in_word = input->bits == 4 ? 8 : 4;
    return expanded(chunk->integers[i / in_word], i % in_word, input->bits, chunk->scale);
  }
#endif
  return widened(input, operand_of(chunk->words, i));
}
