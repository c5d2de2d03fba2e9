// The kernel of last resort: no local memory, no scratch, any strides. With k = 0 it only scales C.
// Each work-item takes a run of the results, which on a GPU is a single one.

#include "common/epilogue.cl"
#include "common/product.cl"
#include "common/repair.cl"

INLINE number dot_product(const Product* p, int row, int col) {
  const Input a = moved(p->a, row * p->a.row_stride), b = moved(p->b, col * p->b.col_stride);
  number sum = 0;
  for (int step = 0; step < p->k; ++step) {
    sum = multiply_add_numbers(read_element(&a, step * a.col_stride),
                               read_element(&b, step * b.row_stride), sum);
  }
  return sum;
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void multiply(REPAIR_ARGUMENTS) {
  const uint cols = sizes.s1, area = sizes.s0 * cols;
  const uint elements = area * PRODUCT_COUNT, items = get_global_size(0);
  const uint run = (elements + items - 1) / items;
  const uint first = (uint)get_global_id(0) * run;
  for (uint element = first; element < min(first + run, elements); ++element) {
    const uint index = BATCHED ? element / area : 0, within = element - index * area;
    const Product p = READ_PRODUCT(index);
    const int row = within / cols, col = within % cols;
    if (row < p.m && col < p.n && is_wanted(&p, MARKS, row, col)) {
      finish_element(&p, row, col, dot_product(&p, row, col));
    }
  }
}
