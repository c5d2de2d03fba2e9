// The kernel of last resort: one work-item for each element of the result, no local memory, no
// scratch, any strides. With k = 0 it only scales C.

#include "common/epilogue.cl"
#include "common/product.cl"

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void multiply(PRODUCT_ARGUMENTS) {
  const Product p = read_product(sizes, scalars, a, b, c, out);
  const uint element = get_global_id(0);
  if (element >= (uint)p.m * (uint)p.n) return;
  const int row = element / p.n;
  const int col = element % p.n;

  __global const real* a_row = p.a.start + row * p.a.row_stride;
  __global const real* b_col = p.b.start + col * p.b.col_stride;
  real sum = 0;
  for (int step = 0; step < p.k; ++step) {
    sum = a_row[step * p.a.col_stride] * b_col[step * p.b.row_stride] + sum;
  }
  finish_element(&p, row, col, sum);
}
