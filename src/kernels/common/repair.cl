// For a kernel that can take the second part in marks.cl. The prelude defines REPAIRS.

#include "common/marks.cl"

#if REPAIRS
#define REPAIR_ARGUMENTS PRODUCT_ARGUMENTS, __global uchar* marks
#define MARKS marks
#else
#define REPAIR_ARGUMENTS PRODUCT_ARGUMENTS
#define MARKS 0
#endif

// Whether the kernel is to store this element, if it lies inside the view.
INLINE bool is_wanted(const Product* p, __global const uchar* marks, int row, int col) {
  return !REPAIRS || (row < p->m && col < p->n && marks[mark_index(p, row, col)] != 0);
}

// Whether it is to store any of a tile. Every work-item of a group gets the same answer.
INLINE bool is_any_wanted(const Product* p, __global const uchar* marks, int row, int col, int rows,
                          int cols) {
  bool wanted = !REPAIRS;
#if REPAIRS
  if (p->m == 0) return wanted;
  const int last_row = min(row + rows, p->m) - 1, last_col = min(col + cols, p->n) - 1;
#pragma unroll
  for (int i = 0; i < rows + (rows % CELL_M != 0) * CELL_M; i += CELL_M) {
#pragma unroll
    for (int j = 0; j < cols + (cols % CELL_N != 0) * CELL_N; j += CELL_N) {
      wanted |= marks[mark_index(p, min(row + i, last_row), min(col + j, last_col))] != 0;
    }
  }
#endif
  return wanted;
}
