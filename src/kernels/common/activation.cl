// The function that follows a product. The prelude defines ACTIVATION as one of these names.
//
// Each is written so that Inf and NaN come out as from its defining formula.

#include "common/types.cl"

#if REAL_BITS == 64
#define REAL(constant) constant
#else
#define REAL(constant) constant##f
#endif

// These two are good to 2 ulps on NVIDIA and 1 on AMD. OpenCL promises nothing of them elsewhere.
#if REAL_BITS == 32 && (PTX || defined(__AMDGCN__))
#define EXP2 native_exp2
#define RECIPROCAL native_recip
#else
#define EXP2 exp2
#define RECIPROCAL(x) (1 / (x))
#endif

#if ACTIVATION != NONE
INLINE realv sigmoid(realv x) { return RECIPROCAL(1 + EXP2(x * REAL(-1.4426950408889634))); }
#endif

#if ACTIVATION == GELU
INLINE realv normal_distribution(realv x) {
#if REAL_BITS == 64
  return 0.5 * erfc(x * -0.7071067811865476);
#else
  // A minimax fit to the logarithm of the tail, at half the cost of erf. The tail is within 6e-8,
  // and within 4e-6 of itself up to 5. The polynomial falls all the way, so it needs no clamp.
  const realv t = fabs(x);
  realv power = -2.35538788e-8f * t + 7.13623251e-7f;
  power = power * t - 9.29817543e-6f;
  power = power * t + 6.60545411e-5f;
  power = power * t - 2.41483925e-4f;
  power = power * t - 8.4010062e-5f;
  power = power * t + 7.05510424e-3f;
  power = power * t - 5.25175259e-2f;
  power = power * t - 0.459195346f;
  power = power * t - 1.15110707f;
  const realv tail = EXP2(power * t - 1);
  return x < 0 ? tail : 1 - tail;
#endif
}
#endif

#if ACTIVATION == TANH
INLINE realv hyperbolic_tangent(realv x) {
#if REAL_BITS == 64
  return tanh(x);
#else
  // Both forms, since a branch would cost more. Near 0 the second would cancel.
  const realv square = x * x;
  realv series = 0.0172350789f * square - 0.0530420371f;
  series = series * square + 0.1332582f;
  series = series * square - 0.333331408f;
  return square < 0.25f ? x * (series * square + 1) : 1 - 2 * sigmoid(-2 * x);
#endif
}
#endif

INLINE realv activated(realv x) {
#if ACTIVATION == RELU
  // Not fmax, which would turn NaN into 0.
  return x < 0 ? (realv)0 : x;
#elif ACTIVATION == GELU
  return x * normal_distribution(x);
#elif ACTIVATION == GELU_TANH
  // 1 + tanh(y) is twice sigmoid(2y).
  return x * sigmoid(x * (REAL(0.07135481627260025) * x * x + REAL(1.5957691216057308)));
#elif ACTIVATION == SILU
  return x * sigmoid(x);
#elif ACTIVATION == SIGMOID
  return sigmoid(x);
#elif ACTIVATION == TANH
  return hyperbolic_tangent(x);
#else
  return x;
#endif
}
