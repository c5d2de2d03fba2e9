// Between the types in memory and `real`. Widening is exact, and narrowing rounds to nearest even.
// Both keep denormals, Inf and NaN, also on devices whose f32 arithmetic flushes denormals.
//
// The prelude defines PTX, where the compiler takes NVIDIA's inline assembly, and HALF_BUILTINS,
// where vload_half and vstore_half are sound and cheap.

#include "common/types.cl"

INLINE float widen_bf16(ushort bits) { return as_float((uint)bits << 16); }

INLINE ushort round_to_bf16(float value) {
  const uint bits = as_uint(value);
  const uint rounded = bits + 0x7fff + (bits >> 16 & 1);
  // Rounding could carry a NaN's payload into its exponent, or drop all of it.
  return ((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16;
}

#if PTX

INLINE float widen_f16(ushort bits) {
  float value;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

INLINE ushort round_to_f16(float value) {
  ushort bits;
  __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#elif defined(__clang__) && (defined(__AMDGCN__) || defined(__F16C__))

// One instruction each, which a loop can vectorise. libclc's vstore_half_rte rounds in software.
INLINE float widen_f16(ushort bits) { return __builtin_load_halff((const half*)&bits); }

INLINE ushort round_to_f16(float value) {
  ushort bits;
  __builtin_store_halff(value, (half*)&bits);
  return bits;
}

#elif HALF_BUILTINS

INLINE float widen_f16(ushort bits) { return vload_half(0, (const half*)&bits); }

INLINE ushort round_to_f16(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}

#else

// The difference between the exponents' biases, in the place of an f32's exponent.
#define F16_REBIAS ((127 - 15) << 23)

INLINE float widen_f16(ushort bits) {
  const uint magnitude = bits & 0x7fff;
  // The largest exponent, that of Inf and NaN, must stay the largest.
  const uint normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * F16_REBIAS : F16_REBIAS);
  const uint denormal = as_uint((float)(int)magnitude * 0x1p-24f);
  return as_float((uint)(bits & 0x8000) << 16 | (magnitude < 0x400 ? denormal : normal));
}

INLINE ushort round_to_f16(float value) {
  const uint magnitude = as_uint(value) & 0x7fffffff;
  const uint normal = (magnitude - F16_REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // An ulp of 0.5 is the least denormal, so the addition does the rounding.
  const uint denormal = as_uint(as_float(magnitude) + 0.5f) - as_uint(0.5f);
  const uint number = magnitude < as_uint(0x1p-14f) ? denormal : min(normal, 0x7c00u);
  return (as_uint(value) >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : number);
}

#endif

// To f32 by way of the odd neighbour, after which a rounding to 16 bits is still a single one.
INLINE float round_to_odd(real value) {
  const float nearest = value;
  if (REAL_BITS == 32 || !(value < nearest || value > nearest)) return nearest;
  const bool is_past = value < 0 ? nearest < value : nearest > value;
  return as_float(as_uint(nearest) - is_past | 1);
}

#if COMPLEX
#define TO_NUMBER(type, value) ((number)((real)(value).s0, (real)(value).s1))
#else
#define TO_NUMBER(type, value)                                                                     \
  ((type) == F16 ? widen_f16(value) : (type) == BF16 ? widen_bf16(value) : (real)(value))
#endif

INLINE number from_operand(operand value) { return TO_NUMBER(OPERAND_TYPE, value); }
INLINE number from_addend(addend value) { return TO_NUMBER(ADDEND_TYPE, value); }
INLINE number from_bias(bias_element value) { return TO_NUMBER(BIAS_TYPE, value); }

INLINE result to_result(number value) {
#if RESULT_TYPE == F16
  return round_to_f16(round_to_odd(value));
#elif RESULT_TYPE == BF16
  return round_to_bf16(round_to_odd(value));
#elif COMPLEX
  return (result)(value.s0, value.s1);
#else
  return value;
#endif
}

INLINE realv from_addends(addendv values) {
#if ADDEND_TYPE == REAL_TYPE
  return values;
#else
  const union {
    addendv whole;
    addend lane[VECTOR_NUMBERS];
  } from = {values};
  Numbers to;
#pragma unroll
  for (int i = 0; i < VECTOR_NUMBERS; ++i) to.lane[i] = from_addend(from.lane[i]);
  return to.whole;
#endif
}

INLINE resultv to_results(realv values) {
#if RESULT_TYPE == REAL_TYPE
  return values;
#else
  const Numbers from = {values};
  union {
    resultv whole;
    result lane[VECTOR_NUMBERS];
  } to;
#pragma unroll
  for (int i = 0; i < VECTOR_NUMBERS; ++i) to.lane[i] = to_result(from.lane[i]);
  return to.whole;
#endif
}
