// The element type and vectors of it. The prelude defines REAL_BITS (32 or 64) and VECTOR_WIDTH.

#if REAL_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef double8 real8;
typedef double16 real16;
#else
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef float8 real8;
typedef float16 real16;
#endif

// Multiply-adds are written a * b + c, so that each compiler picks its fastest correctly rounded
// form. fma() doubles the instruction size on Polaris, and mad() promises no accuracy.
#pragma OPENCL FP_CONTRACT ON

// Helpers take compile-time constants as arguments, which only fold once they are inlined.
#define INLINE inline __attribute__((always_inline))

#if VECTOR_WIDTH == 1
typedef real realv;
#elif VECTOR_WIDTH == 2
typedef real2 realv;
#elif VECTOR_WIDTH == 4
typedef real4 realv;
#elif VECTOR_WIDTH == 8
typedef real8 realv;
#elif VECTOR_WIDTH == 16
typedef real16 realv;
#endif

// A vector at any element's address, which spares vload and vstore; see docs/kernels.md on Clover.
typedef struct __attribute__((packed, aligned(sizeof(real)))) {
  realv value;
} Unaligned;

// OpenCL C 1.1 cannot index a vector.
typedef union {
  realv whole;
  real lane[VECTOR_WIDTH];
} Lanes;
