// Marks: how a kernel that cannot vouch for some of its results hands them to one that can.
//
// The result is cut into cells, and scratch begins with a byte for each, row by row. The first
// kernel writes every byte, and stores only the cells that it leaves unmarked. The second stores
// the others, so C is intact wherever it still has to be read.

#include "common/product.cl"

#define CELL_M 16
#define CELL_N 32

INLINE long mark_index(const Product* p, int row, int col) {
  return (long)(row / CELL_M) * ((p->n + CELL_N - 1) / CELL_N) + col / CELL_N;
}

// With padding, after which any vector is aligned.
INLINE long mark_bytes(long m, long n) {
  return ((m + CELL_M - 1) / CELL_M * ((n + CELL_N - 1) / CELL_N) + 127) / 128 * 128;
}
