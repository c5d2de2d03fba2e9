// Turns finished sums into results, inside the m by n view only. Every family ends here:
//
//     out = activation(alpha * sum + beta * C + bias), rounded once to the output's type
//
// A vector holds VECTOR_NUMBERS neighbours in a row. Rows and columns count numbers.

#include "common/activation.cl"
#include "common/complex.cl"
#include "common/conversions.cl"
#include "common/product.cl"

INLINE __global const addend* c_at(const Product* p, int row, int col) {
  return p->c.start + row * p->c.row_stride + col * p->c.col_stride;
}

INLINE __global result* out_at(const Product* p, int row, int col) {
  return p->out.start + row * p->out.row_stride + col * p->out.col_stride;
}

INLINE number bias_at(const Product* p, int row, int col) {
  return from_bias(p->bias.start[(BIAS_IS_COLUMN ? row : col) * p->bias.stride]);
}

// `old` and `bias` count only where the product has them.
INLINE realv finished(const Product* p, realv sums, realv old, realv bias) {
  realv values = scaled(p->alpha, sums);
  if (p->reads_c) values = add_scaled(p->beta, old, values);
  return activated(HAS_BIAS ? values + bias : values);
}

INLINE realv filled_with(number value) {
  Numbers all;
#pragma unroll
  for (int i = 0; i < VECTOR_NUMBERS; ++i) all.lane[i] = value;
  return all.whole;
}

// Finishes one element, if it lies inside the view.
INLINE void finish_element(const Product* p, int row, int col, number sum) {
  if (row >= p->m || col >= p->n) return;
  const number old = p->reads_c ? from_addend(*c_at(p, row, col)) : (number)0;
  const number bias = HAS_BIAS ? bias_at(p, row, col) : (number)0;
  const Numbers values = {finished(p, filled_with(sum), filled_with(old), filled_with(bias))};
  *out_at(p, row, col) = to_result(values.lane[0]);
}

// Whether the vector functions below may be used, for vectors that lie inside the view.
INLINE bool rows_are_dense(const Product* p) {
  return p->out.col_stride == 1 && (!p->reads_c || p->c.col_stride == 1);
}

// Whether they may also be told `aligned`, at multiples of VECTOR_NUMBERS columns. GPUs move only
// aligned vectors in one access.
INLINE bool rows_are_aligned(const Product* p) {
  size_t bits = (size_t)p->out.start | (size_t)p->out.row_stride * sizeof(result);
  // C's address is scaled as if its elements had the size of the output's.
  if (p->reads_c) {
    const size_t c_bits = (size_t)p->c.start | (size_t)p->c.row_stride * sizeof(addend);
    bits |= sizeof(addend) == sizeof(result) ? c_bits : c_bits / sizeof(addend) * sizeof(result);
  }
  return rows_are_dense(p) && bits % sizeof(resultv) == 0;
}

// Apart from store_results because C may be `out`, so no compiler moves a load above a store: a
// kernel that wants several loads in flight computes several results first.
INLINE realv compute_results(const Product* p, int row, int col, realv sums, bool aligned) {
  realv old = 0;
  if (p->reads_c) {
    __global const addend* from = c_at(p, row, 0) + col;
    old = from_addends(aligned ? *(__global const addendv*)from
                               : ((__global const UnalignedAddends*)from)->value);
  }
  Numbers bias;
#pragma unroll
  for (int i = 0; i < VECTOR_NUMBERS; ++i) {
    bias.lane[i] = HAS_BIAS ? bias_at(p, row, col + i) : (number)0;
  }
  return finished(p, sums, old, bias.whole);
}

INLINE void store_results(const Product* p, int row, int col, realv results, bool aligned) {
  __global result* to = out_at(p, row, 0) + col;
  if (aligned) {
    *(__global resultv*)to = to_results(results);
  } else {
    ((__global UnalignedResults*)to)->value = to_results(results);
  }
}

// Finishes what lies inside the view of a vector that starts at a multiple of VECTOR_NUMBERS.
INLINE void finish_vector(const Product* p, int row, int col, realv sums) {
  if (row < p->m && col + VECTOR_NUMBERS <= p->n && rows_are_aligned(p)) {
    store_results(p, row, col, compute_results(p, row, col, sums, true), true);
    return;
  }
  const Numbers each = {sums};
#pragma unroll
  for (int i = 0; i < VECTOR_NUMBERS; ++i) finish_element(p, row, col + i, each.lane[i]);
}
