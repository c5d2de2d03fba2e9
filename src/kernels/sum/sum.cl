// Adds two matrices at the speed of memory. It is the product with B = I, so A is m by n:
//
//     out = activation(alpha * A + beta * C + bias)
//
// A or C may be the same view as out. On a GPU each work-item takes one vector. On a CPU (BY_ROWS)
// it takes a run of whole rows.

#include "common/epilogue.cl"
#include "common/vectors.cl"

INLINE void add_vector(const Product* p, int row, int col) {
  const long distance = row * p->a.row_stride + col * p->a.col_stride;
  const bool is_whole = col + VECTOR_NUMBERS <= p->n && p->a.col_stride == 1;
  const bool is_aligned = (size_t)(p->a.start + distance) % sizeof(operandv) == 0;
  const realv values =
      is_whole && is_aligned
          ? widened_vector(&p->a, *(__global const operandv*)(p->a.start + distance))
          : gather_vector(&p->a, distance, p->a.col_stride, p->n - col);
  finish_vector(p, row, col, values);
}

INLINE void add_row(const Product* p, int row) {
  const int whole_end = p->a.col_stride == 1 && rows_are_dense(p) ? p->n & -VECTOR_NUMBERS : 0;
  int col = 0;
  for (; col < whole_end; col += VECTOR_NUMBERS) {
    const realv values = load_vector(&p->a, row * p->a.row_stride, col);
    store_results(p, row, col, compute_results(p, row, col, values, false), false);
  }
  for (; col < p->n; col += VECTOR_NUMBERS) add_vector(p, row, col);
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void add(PRODUCT_ARGUMENTS) {
  const Product p = READ_PRODUCT(0);
  const uint item = get_global_id(0);
#if BY_ROWS
  const int share = (p.m + (int)get_global_size(0) - 1) / (int)get_global_size(0);
  for (int row = item * share; row < min((int)(item + 1) * share, p.m); ++row) add_row(&p, row);
#else
  const uint vectors = max((p.n + VECTOR_NUMBERS - 1) / VECTOR_NUMBERS, 1);
  if (item / vectors < p.m) add_vector(&p, item / vectors, item % vectors * VECTOR_NUMBERS);
#endif
}
