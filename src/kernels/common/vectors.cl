// Reads A or B into a CPU's vector registers, VECTOR_NUMBERS elements at a time and widened.
//
// The prelude defines K_GRANULE, a multiple of any vector's width that divides any block.

#include "common/input.cl"

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

#define CACHE_LINE_BYTES 64

// OpenCL's own prefetch() does nothing on PoCL. This one may be given any address.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch((const void*)(size_t)(address))
#else
#define PREFETCH(address) (void)(address)
#endif

typedef VECTOR_OF(int) intv;

#if OPERAND_TYPE == F64
typedef VECTOR_OF(double) operandv;
#elif OPERAND_TYPE == F32
typedef VECTOR_OF(float) operandv;
#else
typedef VECTOR_OF(ushort) operandv;
#endif

typedef struct __attribute__((packed, aligned(sizeof(operand)))) {
  operandv value;
} UnalignedOperands;

#if REAL_BITS == 64
#define TO_REALS VECTOR_OF(convert_double)
#else
#define TO_REALS VECTOR_OF(convert_float)
#endif

INLINE __global const uchar* address_of(const Input* input, long distance) {
  return is_compressed(input) ? integers_at(input, distance)
                              : (__global const uchar*)(input->start + distance);
}

INLINE long bytes_of(const Input* input, long elements) {
  return is_compressed(input) ? elements * input->bits / 8 : elements * OPERAND_BYTES;
}

INLINE realv widened_vector(const Input* input, operandv elements) {
#if OPERAND_TYPE == BF16
  return VECTOR_OF(as_float)(VECTOR_OF(convert_uint)(elements) << 16);
#elif OPERAND_TYPE == F16
  const union {
    operandv whole;
    operand lane[VECTOR_WIDTH];
  } from = {elements};
  Lanes to;
  FOR_EACH(i, VECTOR_WIDTH) to.lane[i] = widen_f16(from.lane[i]);
  return to.whole;
#else
  Lanes to = {TO_REALS(elements)};
  FOR_EACH(i, VECTOR_WIDTH / 2) {
    if (COMPLEX && input->conjugate) to.lane[2 * i + 1] = -to.lane[2 * i + 1];
  }
  return to.whole;
#endif
}

#if COMPRESSED && VECTOR_WIDTH > 1

INLINE intv load_integers(__global const uchar* from, int bits) {
  if (bits == 8) return VECTOR_OF(convert_int)(*(__global const VECTOR_OF(char)*)from);
  // Each lane takes a copy of its word, and shifts its own half byte to the top and back.
  union {
    VECTOR_OF(uint) whole;
    uint lane[VECTOR_WIDTH];
  } words, shifts;
  FOR_EACH(i, VECTOR_WIDTH) {
    words.lane[i] = VECTOR_WIDTH == 2   ? *from
                    : VECTOR_WIDTH == 4 ? *(__global const ushort*)from
                                        : ((__global const uint*)from)[i / 8];
    shifts.lane[i] = 28 - i % 8 * 4;
  }
  return VECTOR_OF(as_int)(words.whole << shifts.whole) >> 28;
}

#endif

// Whether the elements from `distance` on, `stride` apart, can be read in runs of `run`, which
// divides any block. A compressed run must not straddle two scales.
INLINE bool has_runs(const Input* input, long distance, long stride, int run) {
  return stride == 1 && (!is_compressed(input) || (input->origin + distance) % run == 0);
}

// Whether every row can be read in runs of K_GRANULE, from where the first is at `start`.
INLINE bool rows_have_runs(const Input* input, long start) {
  return has_runs(input, start, input->col_stride, K_GRANULE) &&
         has_runs(input, start + input->row_stride, input->col_stride, K_GRANULE);
}

// The vector that lies `offset` elements past `distance`, where runs of K_GRANULE begin unless the
// offset is 0. The two are apart so that a loop works out few addresses and scales.
INLINE realv load_vector(const Input* input, long distance, ulong offset) {
#if COMPRESSED && VECTOR_WIDTH > 1
  if (is_compressed(input)) {
    __global const uchar* from = integers_at(input, distance) + offset / (8 / input->bits);
    const ushort scale = scale_at(input, distance + offset / K_GRANULE * K_GRANULE);
    return TO_REALS(load_integers(from, input->bits)) * widen_bf16(scale);
  }
#elif COMPRESSED
  if (is_compressed(input)) return read_element(input, distance + offset);
#endif
  __global const operand* from = input->start + distance + offset;
  return widened_vector(input, ((__global const UnalignedOperands*)from)->value);
}

// A vector of elements that are `stride` apart, with zeros after the first `present`.
INLINE realv gather_vector(const Input* input, long distance, long stride, int present) {
  if (present >= VECTOR_NUMBERS && has_runs(input, distance, stride, VECTOR_NUMBERS)) {
    return load_vector(input, distance, 0);
  }
  Numbers values;
  FOR_EACH(i, VECTOR_NUMBERS) {
    values.lane[i] = i < present ? read_element(input, distance + i * stride) : (number)0;
  }
  return values.whole;
}
