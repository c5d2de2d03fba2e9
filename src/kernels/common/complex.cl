// Arithmetic on a `number`, which is complex if the operands are, and on vectors of them.

#include "common/types.cl"

#if COMPLEX

INLINE number multiply_add_numbers(number a, number b, number sum) {
  return (number)(-a.s1 * b.s1 + (a.s0 * b.s0 + sum.s0), a.s1 * b.s0 + (a.s0 * b.s1 + sum.s1));
}

INLINE realv times_i(realv numbers) {
  const Lanes from = {numbers};
  Lanes to;
#pragma unroll
  for (int i = 0; i < VECTOR_WIDTH; i += 2) {
    to.lane[i] = -from.lane[i + 1];
    to.lane[i + 1] = from.lane[i];
  }
  return to.whole;
}

// A real factor must not make NaN of Inf in the other part.
INLINE realv scaled(number factor, realv numbers) {
  const realv by_real = factor.s0 * numbers;
  return factor.s1 == 0 ? by_real : factor.s1 * times_i(numbers) + by_real;
}

INLINE realv add_scaled(number factor, realv numbers, realv sums) {
  return scaled(factor, numbers) + sums;
}

// A kernel may take each line of A and B for two real ones, and keep its real main loop. That gives
// two rows of sums for each row of the result: those of A's real parts, and of its imaginary ones.
INLINE realv complex_sums(realv of_real, realv of_imaginary) {
  return of_real + times_i(of_imaginary);
}

#else

INLINE number multiply_add_numbers(number a, number b, number sum) { return a * b + sum; }
INLINE realv scaled(number factor, realv numbers) { return factor * numbers; }
INLINE realv add_scaled(number factor, realv numbers, realv sums) {
  return factor * numbers + sums;
}

#endif
