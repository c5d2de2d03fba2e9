// The types of arithmetic and of storage, and vectors of them.
//
// The prelude defines REAL_BITS (32 or 64) and VECTOR_WIDTH; F16, BF16, F32 and F64;
// OPERAND_TYPE, ADDEND_TYPE, BIAS_TYPE and RESULT_TYPE, each as one of those four; and COMPLEX, if
// every element is a pair of those.

#if USES_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Multiply-adds are written a * b + c, so that each compiler picks its fastest correctly rounded
// form. fma() doubles the instruction size on Polaris, and mad() promises no accuracy.
#pragma OPENCL FP_CONTRACT ON

// Helpers take compile-time constants as arguments, which only fold once they are inlined.
#define INLINE inline __attribute__((always_inline))

#if VECTOR_WIDTH == 1
#define VECTOR_OF(scalar) scalar
#elif VECTOR_WIDTH == 2
#define VECTOR_OF(scalar) scalar##2
#elif VECTOR_WIDTH == 4
#define VECTOR_OF(scalar) scalar##4
#elif VECTOR_WIDTH == 8
#define VECTOR_OF(scalar) scalar##8
#elif VECTOR_WIDTH == 16
#define VECTOR_OF(scalar) scalar##16
#endif

// Sums and scalars.
#if REAL_BITS == 64
#define REAL_TYPE F64
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef double8 real8;
typedef double16 real16;
#else
#define REAL_TYPE F32
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef float8 real8;
typedef float16 real16;
#endif
typedef VECTOR_OF(real) realv;

// A complex number has two parts side by side. VECTOR_WIDTH counts parts.
#if COMPLEX
#define PARTS 2
#define ELEMENT_OF(scalar) scalar##2
#define PAIR_OF(scalar) scalar##4
#else
#define PARTS 1
#define ELEMENT_OF(scalar) scalar
#define PAIR_OF(scalar) scalar##2
#endif
#define VECTOR_NUMBERS (VECTOR_WIDTH / PARTS)
typedef ELEMENT_OF(real) number;
typedef PAIR_OF(real) number2;

// A and B. A 16-bit element is held as its bits, which needs no cl_khr_fp16.
#if OPERAND_TYPE == F64
typedef ELEMENT_OF(double) operand;
typedef PAIR_OF(double) operand2;
typedef double4 operand4;
#elif OPERAND_TYPE == F32
typedef ELEMENT_OF(float) operand;
typedef PAIR_OF(float) operand2;
typedef float4 operand4;
#else
typedef ushort operand;
#endif

// C.
#if ADDEND_TYPE == F64
typedef ELEMENT_OF(double) addend;
typedef VECTOR_OF(double) addendv;
#elif ADDEND_TYPE == F32
typedef ELEMENT_OF(float) addend;
typedef VECTOR_OF(float) addendv;
#else
typedef ushort addend;
typedef VECTOR_OF(ushort) addendv;
#endif

// The output.
#if RESULT_TYPE == F64
typedef ELEMENT_OF(double) result;
typedef VECTOR_OF(double) resultv;
#elif RESULT_TYPE == F32
typedef ELEMENT_OF(float) result;
typedef VECTOR_OF(float) resultv;
#else
typedef ushort result;
typedef VECTOR_OF(ushort) resultv;
#endif

#if BIAS_TYPE == F64
typedef ELEMENT_OF(double) bias_element;
#elif BIAS_TYPE == F32
typedef ELEMENT_OF(float) bias_element;
#else
typedef ushort bias_element;
#endif

// Vectors at any element's address, which spare vload and vstore; see docs/kernels.md on Clover.
typedef struct __attribute__((packed, aligned(sizeof(addend)))) {
  addendv value;
} UnalignedAddends;

typedef struct __attribute__((packed, aligned(sizeof(result)))) {
  resultv value;
} UnalignedResults;

// OpenCL C 1.1 cannot index a vector.
typedef union {
  realv whole;
  real lane[VECTOR_WIDTH];
} Lanes;

typedef union {
  realv whole;
  number lane[VECTOR_NUMBERS];
} Numbers;
