// The product that every kernel is given: out = activation(alpha * A * B + beta * C + bias), with A
// m by k and B k by n. C may be the same view as out. It may be one of a batch.
//
// With m = n = k = 0 a kernel touches no global memory, so the host may launch it as a rehearsal.

#include "common/input.cl"

// Strides count elements.
typedef struct {
  __global const addend* start;
  long row_stride, col_stride;
} Addend;

typedef struct {
  __global result* start;
  long row_stride, col_stride;
} Output;

typedef struct {
  __global const bias_element* start;
  long stride;
} Bias;

typedef struct {
  int m, n, k;
  number alpha, beta;
  bool reads_c; // false when beta is 0: C may then hold anything, NaN included
  Input a, b;
  Addend c;
  Output out;
  Bias bias;
} Product;

// The arguments that every kernel begins with. Numbers travel in vectors, because some drivers
// allocate memory for each argument of each launch. A and B are not restrict: NVIDIA would then
// move their loads past barriers, to just before their use.
//
//     sizes        m, n and k; the offset, row stride and column stride of A, B, C and out; the
//                  bias's offset. With a table, each product has its own, and these bound them.
//     extensions   the batch's count; its strides in A, B, C, out and the bias; the bias's own
//                  stride; where a compressed operand's integers start
#define BARE_ARGUMENTS                                                                             \
  long16 sizes, number2 scalars, __global const operand *a, __global const operand *b,             \
      __global const addend *c, __global result *out

#if EXTENDED
#define PRODUCT_ARGUMENTS                                                                          \
  BARE_ARGUMENTS, long8 extensions, __global const bias_element *restrict bias,                    \
      __global const long16 *restrict table
#define READ_PRODUCT(index)                                                                        \
  read_product(index, sizes, scalars, a, b, c, out, extensions, bias, table)
#else
#define PRODUCT_ARGUMENTS BARE_ARGUMENTS
#define READ_PRODUCT(index) read_product(index, sizes, scalars, a, b, c, out, 0, 0, 0)
#endif

#if BATCHED
#define PRODUCT_COUNT ((uint)extensions.s0)
#else
#define PRODUCT_COUNT 1u
#endif

// An index past the batch's end gives an empty product.
INLINE Product read_product(uint index, long16 sizes, number2 scalars, __global const operand* a,
                            __global const operand* b, __global const addend* c,
                            __global result* out, long8 extensions,
                            __global const bias_element* bias, __global const long16* table) {
  const bool exists = !BATCHED || index < PRODUCT_COUNT;
  if (HAS_TABLE && exists) sizes = table[index];
  const long8 along = BATCHED && !HAS_TABLE ? extensions * index : 0;
#if COMPLEX
  const bool reads_c = scalars.s2 != 0 || scalars.s3 != 0;
#else
  const bool reads_c = scalars.s1 != 0;
#endif
  const Product product = {
      exists ? sizes.s0 : 0,
      exists ? sizes.s1 : 0,
      exists ? sizes.s2 : 0,
      scalars.lo,
      scalars.hi,
      reads_c,
      input_at(a, sizes.s3 + along.s1, sizes.s4, sizes.s5, A_BITS, A_CONJUGATE, extensions.s7),
      input_at(b, sizes.s6 + along.s2, sizes.s7, sizes.s8, B_BITS, B_CONJUGATE, extensions.s7),
      {c + sizes.s9 + along.s3, sizes.sa, sizes.sb},
      {out + sizes.sc + along.s4, sizes.sd, sizes.se},
      {bias + sizes.sf + along.s5, extensions.s6}};
  return product;
}
