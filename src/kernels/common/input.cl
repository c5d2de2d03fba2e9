// A or B, and the reading of its elements one by one.
//
// The prelude defines A_BITS and B_BITS, which are 0 unless that operand is compressed, and then
// SCALE_BLOCK. core/problem.hpp describes that form.

#include "common/conversions.cl"

#define COMPRESSED (A_BITS + B_BITS > 0)

// Strides and distances count elements.
typedef struct {
  __global const operand* start;
  long row_stride, col_stride;
  // Compile-time constants. No bool, since NVIDIA copies a struct with padding through memory.
  int bits, conjugate;
  // In place of `start`, if it has `bits`.
  __global const ushort* scales;
  __global const uchar* integers;
  long origin;
} Input;

INLINE Input input_at(__global const operand* buffer, long offset, long row_stride, long col_stride,
                      int bits, bool conjugate, long integers_start) {
  const Input input = {buffer + offset,
                       row_stride,
                       col_stride,
                       bits,
                       conjugate,
                       (__global const ushort*)buffer,
                       (__global const uchar*)buffer + integers_start,
                       offset};
  return input;
}

// The rows of A and the columns of B both run along k, so B transposed can be treated like A.
INLINE Input transposed(Input input) {
  const long row_stride = input.row_stride;
  input.row_stride = input.col_stride;
  input.col_stride = row_stride;
  return input;
}

INLINE void advance_input(Input* input, long distance) {
  input->start += distance;
  input->origin += distance;
}

INLINE Input moved(Input input, long distance) {
  advance_input(&input, distance);
  return input;
}

// These take an address, since Clover compiles far more slowly for each struct that is copied.
INLINE bool is_compressed(const Input* input) { return COMPRESSED && input->bits != 0; }

INLINE number widened(const Input* input, operand element) {
  number value = from_operand(element);
#if COMPLEX
  if (input->conjugate) value.s1 = -value.s1;
#endif
  return value;
}

// The bits of the scale at that distance.
INLINE ushort scale_at(const Input* input, long distance) {
  return input->scales[(ulong)(input->origin + distance) / SCALE_BLOCK];
}

// The byte that holds the integer at that distance.
INLINE __global const uchar* integers_at(const Input* input, long distance) {
  return input->integers + (ulong)(input->origin + distance) / (input->bits == 4 ? 2 : 1);
}

// With that integer in its lowest bits.
INLINE uint integer_at(const Input* input, long distance) {
  return *integers_at(input, distance) >>
         (input->bits == 4 ? (input->origin + distance & 1) * 4 : 0);
}

// The i-th integer of a word.
INLINE float widen_integer(uint word, int i, int bits) {
#if PTX
  // NVIDIA converts at an eighth of the rate at which it adds. With its sign bit flipped, an
  // integer that is put among a float's digits only needs a constant taken off.
  const uint sign = 1u << (bits - 1);
  const int shift = i * bits % 16;
  const uint digits = (i * bits < 16 ? word : word >> 16) & (2 * sign - 1) << shift;
  const uint zero = (150 - shift) << 23 | sign << shift;
  return as_float(digits ^ zero) - as_float(zero);
#else
  return as_int(word << (32 - bits - i * bits)) >> (32 - bits);
#endif
}

// Exact: a scale and an integer have 8 significant bits each.
INLINE number expanded(uint word, int i, int bits, ushort scale) {
  return (number)(widen_integer(word, i, bits) * widen_bf16(scale));
}

INLINE number read_element(const Input* input, long distance) {
  if (!is_compressed(input)) return widened(input, input->start[distance]);
  return expanded(integer_at(input, distance), 0, input->bits, scale_at(input, distance));
}
