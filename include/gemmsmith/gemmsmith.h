/* gemmsmith's C interface, its only binary boundary. docs/c.md is the reference.
 *
 * Every function is thread-safe. Structs begin with their own size and only ever grow at the end,
 * so start from the constructors at the bottom of this file. */
#ifndef GEMMSMITH_GEMMSMITH_H
#define GEMMSMITH_GEMMSMITH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Of this header. gemmsmith_version() gives the library's, which may be later. */
#define GEMMSMITH_VERSION_MAJOR 0
#define GEMMSMITH_VERSION_MINOR 1
#define GEMMSMITH_VERSION_PATCH 0

#define GEMMSMITH_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* cl_mem, cl_command_queue and cl_event point to these. Naming them here spares programs that only
 * use host memory the OpenCL headers. */
struct _cl_mem;
struct _cl_command_queue;
struct _cl_event;

typedef int32_t gemmsmith_status;
enum {
  GEMMSMITH_OK = 0,
  GEMMSMITH_INVALID_ARGUMENT = 1, /* nothing was written */
  GEMMSMITH_NO_DEVICE = 2,
  GEMMSMITH_UNSUPPORTED = 3, /* valid, but beyond this device or this version */
  GEMMSMITH_OUT_OF_MEMORY = 4,
  GEMMSMITH_DEVICE_ERROR = 5,
  GEMMSMITH_SYSTEM_ERROR = 6,
  GEMMSMITH_CANCELLED = 7, /* by the progress handler */
  GEMMSMITH_FORKED = 8     /* the process is a fork of one that had made a context */
};

typedef int32_t gemmsmith_type;
enum {
  GEMMSMITH_F32 = 1,
  GEMMSMITH_F64 = 2,
  GEMMSMITH_F16 = 3,  /* IEEE binary16 */
  GEMMSMITH_BF16 = 4, /* the upper half of an f32 */
  GEMMSMITH_C64 = 5,  /* a real and an imaginary f32 */
  GEMMSMITH_C128 = 6  /* the same in f64 */
};

typedef int32_t gemmsmith_activation;
enum {
  GEMMSMITH_ACTIVATION_NONE = 0,
  GEMMSMITH_ACTIVATION_RELU = 1,
  GEMMSMITH_ACTIVATION_GELU = 2,      /* x times the normal distribution function */
  GEMMSMITH_ACTIVATION_GELU_TANH = 3, /* its usual approximation by tanh */
  GEMMSMITH_ACTIVATION_SILU = 4,
  GEMMSMITH_ACTIVATION_SIGMOID = 5,
  GEMMSMITH_ACTIVATION_TANH = 6
};

/* The form in which a kernel multiplies the elements of A and B. Sums are f32, except for F64. */
typedef int32_t gemmsmith_precision;
enum {
  GEMMSMITH_PRECISION_F32 = 1,
  GEMMSMITH_PRECISION_F64 = 2,
  GEMMSMITH_PRECISION_F16 = 3,
  GEMMSMITH_PRECISION_BF16 = 4,
  GEMMSMITH_PRECISION_TF32 = 5,     /* f32's range with f16's 11 significant bits */
  GEMMSMITH_PRECISION_SPLIT_F16 = 6 /* each element as the sum of two f16 numbers */
};

typedef int32_t gemmsmith_accuracy;
enum {
  GEMMSMITH_ACCURACY_FULL = 0,     /* the element bound of docs/accuracy.md, by the fastest means */
  GEMMSMITH_ACCURACY_STRICT = 1,   /* IEEE multiplies and adds in a fixed order */
  GEMMSMITH_ACCURACY_TOLERANCE = 2 /* any shortcut, if a check finds its error within `tolerance` */
};

/* How many multiplications a product takes; see docs/algorithms.md. One that is named runs at any
 * accuracy, in the place of the classical product and of its element bound. */
typedef int32_t gemmsmith_algorithm;
enum {
  GEMMSMITH_ALGORITHM_AUTOMATIC = 0, /* classical, unless a tolerance allows a faster one */
  GEMMSMITH_ALGORITHM_CLASSICAL = 1,
  GEMMSMITH_ALGORITHM_STRASSEN = 2, /* seven products of half the size in the place of eight */
  GEMMSMITH_ALGORITHM_LOW_RANK = 3, /* through a thin basis of the result; it needs a tolerance */
  GEMMSMITH_ALGORITHM_SPARSE = 4    /* only the rows of B that meet a non-zero of A */
};

enum { GEMMSMITH_MAX_STRASSEN_LEVELS = 5 };

typedef int32_t gemmsmith_side;
enum { GEMMSMITH_SIDE_LEFT = 1 /* as A */, GEMMSMITH_SIDE_RIGHT = 2 /* as B */ };

typedef int32_t gemmsmith_log_level;
enum { GEMMSMITH_LOG_WARNING = 1, GEMMSMITH_LOG_INFO = 2 };

/* One or more devices, a queue for each, and the kernels, plans and memory made for them. */
typedef struct gemmsmith_context gemmsmith_context;

/* What became of one call. It may outlive its context. */
typedef struct gemmsmith_result gemmsmith_result;

/* A matrix on the device, prepared once for many products. It may outlive its context. */
typedef struct gemmsmith_operand gemmsmith_operand;

enum { GEMMSMITH_MAX_BATCH_AXES = 4 };

/* A matrix, or a batch of them, in memory that the caller owns. Element (i, j) lies offset +
 * i * row_stride + j * col_stride elements from the start of `host`, `buffer` or `prepared`, of
 * which one is set. */
typedef struct gemmsmith_view {
  size_t struct_size;
  const void* host;
  struct _cl_mem* buffer;
  size_t offset;
  int64_t rows, cols;
  int64_t row_stride, col_stride;
  gemmsmith_type type;
  int32_t conjugate; /* 1: read as its complex conjugate. Only for A and B. */
  const gemmsmith_operand* prepared;
  /* Zero for one matrix. The outermost axis comes first. An input is broadcast, as in NumPy, along
   * the output's axes that it lacks or in which its size is 1. */
  int32_t batch_axes;
  int32_t reserved; /* zero */
  int64_t batch_sizes[GEMMSMITH_MAX_BATCH_AXES];
  int64_t batch_strides[GEMMSMITH_MAX_BATCH_AXES];
  /* If not NULL, in place of batch_strides: what each matrix adds to `offset`, with the last axis
   * running fastest. A list on the host, which is read before the call returns. */
  const int64_t* batch_offsets;
} gemmsmith_view;

/* With real matrices, imag must be zero. */
typedef struct gemmsmith_scalar {
  double real, imag;
} gemmsmith_scalar;

typedef struct gemmsmith_context_options {
  size_t struct_size;
  /* An index, "gpu", "cpu", "gpu:1", part of a name, a list of those with commas, or "all".
   * NULL: GEMMSMITH_DEVICE, else the best. Several devices share each call whose operands are all
   * on the host. Any other call runs on the first. */
  const char* device;
  /* Instead of `device`: queues of the caller's, in order or not. The context retains them. */
  struct _cl_command_queue* const* queues;
  size_t queue_count;
  /* A fixed split: for each device a number, zero or more, to which its part of every call is
   * proportional. None: devices take work as they become free. */
  const double* shares;
  size_t share_count;
  /* The most memory that the context may allocate on each device, in bytes.
   * Zero: GEMMSMITH_MEMORY_LIMIT, else what the device has. */
  uint64_t memory_limit;
  /* 1: ignore what was tuned and trained on this machine. A plan, and so every bit of a result,
   * then depends only on the product, the devices, their drivers, the version and the memory limit.
   * Without `shares`, the split is fixed by the devices' estimated speeds. */
  int32_t reproducible;
  /* Zero or more: take only one of the devices named, the one with this number, counting round
   * again. With none named, they are the GPUs like the best. Processes that pass their rank so
   * spread over a machine's cards. The default, -1, takes all. */
  int32_t pick;
} gemmsmith_context_options;

/* Told what part of a call is done, from 0 to 1, on the thread that made the call. An answer other
 * than zero cancels the rest. It must not use the call's context. */
typedef int32_t (*gemmsmith_progress_handler)(double done, void* user);

/* Rows from `row` and columns from `col` of a matrix. The library makes it. */
typedef struct gemmsmith_block {
  size_t struct_size;
  int64_t row, col;
  int64_t rows, cols;
} gemmsmith_block;

/* Told that a block of the output has its final values, on the thread that made the call. */
typedef void (*gemmsmith_stored_handler)(const gemmsmith_block* block, void* user);

typedef struct gemmsmith_gemm_options {
  size_t struct_size;
  gemmsmith_scalar alpha, beta;
  /* The matrix that beta scales. NULL: the output's old contents. */
  const gemmsmith_view* c_input;
  /* Added before the activation: one row, for every row, or one column. NULL: none. */
  const gemmsmith_view* bias;
  gemmsmith_activation activation;
  gemmsmith_accuracy accuracy;
  /* With GEMMSMITH_ACCURACY_TOLERANCE, the norm-wise relative error to stay within: above 0 and
   * below 1. Otherwise zero. */
  double tolerance;
  gemmsmith_algorithm algorithm;
  /* With GEMMSMITH_ALGORITHM_STRASSEN, how often to halve, up to GEMMSMITH_MAX_STRASSEN_LEVELS.
   * Zero: as often as pays, and at least once. */
  int32_t levels;
  /* Events that must complete before any operand is touched. */
  struct _cl_event* const* wait_for;
  size_t wait_count;
  /* If not NULL, called about ten times a second while a call with host operands lasts. */
  gemmsmith_progress_handler progress;
  void* progress_user;
  /* If not NULL, a call that fails can be finished by other means: every block that this was not
   * told of still has the C that beta scales. Only for one product whose output is on the host. */
  gemmsmith_stored_handler stored;
  void* stored_user;
} gemmsmith_gemm_options;

/* One product of a group. c_input and bias are as in the options, and may be NULL. */
typedef struct gemmsmith_product {
  size_t struct_size;
  const gemmsmith_view *a, *b, *c;
  const gemmsmith_view *c_input, *bias;
} gemmsmith_product;

typedef struct gemmsmith_pack_options {
  size_t struct_size;
  /* Events that must complete before the matrix is read. */
  struct _cl_event* const* wait_for;
  size_t wait_count;
  /* Of the products to come, as in gemmsmith_gemm_options. Any other is served too, more slowly. */
  double tolerance;
  gemmsmith_accuracy accuracy;
  int32_t reserved; /* zero */
} gemmsmith_pack_options;

typedef struct gemmsmith_compress_options {
  size_t struct_size;
  /* Events that must complete before the matrix is read. */
  struct _cl_event* const* wait_for;
  size_t wait_count;
  int32_t bits;  /* of each element: 8 or 4 */
  int32_t block; /* steps of k that share a scale: 32, 64, 128 or 256 */
} gemmsmith_compress_options;

typedef struct gemmsmith_factor_options {
  size_t struct_size;
  /* Events that must complete before the matrix is read. */
  struct _cl_event* const* wait_for;
  size_t wait_count;
  /* Zero: the rank at which the factors would take half of the matrix's memory. */
  int64_t max_rank;
  double tolerance; /* the norm-wise relative error to stay within: above 0 and below 1 */
} gemmsmith_factor_options;

/* What a context's pool has allocated for one of its devices. Prepared operands are the caller's,
 * and not in it. */
typedef struct gemmsmith_memory_use {
  size_t struct_size;
  uint64_t bytes;        /* on the device now, in use or kept for later calls */
  uint64_t peak_bytes;   /* the most that was there at once, since the last trim */
  uint64_t pinned_bytes; /* on the host now, for transfers */
  uint64_t allocations;  /* of either kind, since the context was made */
} gemmsmith_memory_use;

/* As in "1.2.3". */
GEMMSMITH_API const char* gemmsmith_version(void);

/* Both are of this thread's latest failure. The message is valid until its next one. */
GEMMSMITH_API gemmsmith_status gemmsmith_error_status(void);
GEMMSMITH_API const char* gemmsmith_error_message(void);

/* Sends the log of the whole process to `handler`, one call at a time, in place of what
 * GEMMSMITH_LOG asks for. The handler must not call gemmsmith. NULL undoes it. */
typedef void (*gemmsmith_log_handler)(gemmsmith_log_level level, const char* message, void* user);
GEMMSMITH_API void gemmsmith_set_log_handler(gemmsmith_log_handler handler, void* user);

/* `options` may be NULL. */
GEMMSMITH_API gemmsmith_status gemmsmith_context_create(const gemmsmith_context_options* options,
                                                        gemmsmith_context** context);
/* Work that is already queued goes on. Accepts NULL. */
GEMMSMITH_API void gemmsmith_context_destroy(gemmsmith_context* context);
GEMMSMITH_API size_t gemmsmith_context_device_count(const gemmsmith_context* context);
/* Of the context's device with that number, from 0; empty past the last. It belongs to the
 * context. */
GEMMSMITH_API const char* gemmsmith_context_device_name(const gemmsmith_context* context,
                                                        size_t device);
/* That device's, which leads to the cl_context in which to create buffers; calls take those of the
 * first device. It belongs to the context. NULL is a failure, which the error message explains. */
GEMMSMITH_API struct _cl_command_queue* gemmsmith_context_queue(const gemmsmith_context* context,
                                                                size_t device);
/* Fills `use`, which starts as gemmsmith_empty_memory_use(). */
GEMMSMITH_API gemmsmith_status gemmsmith_context_memory_use(const gemmsmith_context* context,
                                                            size_t device,
                                                            gemmsmith_memory_use* use);
/* The time that its calls have spent compiling, loading and probing kernels. A call during which
 * this grew says little of the next one's speed. */
GEMMSMITH_API double gemmsmith_context_compile_seconds(const gemmsmith_context* context);
/* Frees the memory that the context keeps for later calls, after waiting for its queues. */
GEMMSMITH_API gemmsmith_status gemmsmith_context_trim(gemmsmith_context* context);

/* c = activation(alpha * a * b + beta * c + bias). a and b have one type. c, c_input and the bias
 * may each have any, but are complex if and only if those are. With every operand in a buffer, this
 * queues the work and returns; with any on the host, it returns finished. Under a tolerance it also
 * waits for its checks. `options` and `result` may be NULL. */
GEMMSMITH_API gemmsmith_status gemmsmith_gemm(gemmsmith_context* context, const gemmsmith_view* a,
                                              const gemmsmith_view* b, const gemmsmith_view* c,
                                              const gemmsmith_gemm_options* options,
                                              gemmsmith_result** result);

/* `count` products that may differ in size, in few launches. None may read or write what another
 * writes. The options hold for all of them, and have no c_input or bias of their own. */
GEMMSMITH_API gemmsmith_status gemmsmith_gemm_grouped(gemmsmith_context* context,
                                                      const gemmsmith_product* products,
                                                      size_t count,
                                                      const gemmsmith_gemm_options* options,
                                                      gemmsmith_result** result);

/* Copies `matrix` to the device, in the form in which products read it fastest on that side.
 * Returns finished, so the matrix may then change or go. `options` may be NULL. */
GEMMSMITH_API gemmsmith_status gemmsmith_pack(gemmsmith_context* context,
                                              const gemmsmith_view* matrix, gemmsmith_side side,
                                              const gemmsmith_pack_options* options,
                                              gemmsmith_operand** operand);
/* Likewise, but keeps only small integers and a scale for each block of them. The matrix must be
 * real and finite. A product may have one such operand. */
GEMMSMITH_API gemmsmith_status gemmsmith_compress(gemmsmith_context* context,
                                                  const gemmsmith_view* matrix, gemmsmith_side side,
                                                  const gemmsmith_compress_options* options,
                                                  gemmsmith_operand** operand);
/* Likewise, but keeps two thin matrices whose product is within the tolerance of `matrix`, for
 * either side. The matrix must be f32 or f64. One that needs more than max_rank is refused. */
GEMMSMITH_API gemmsmith_status gemmsmith_factor(gemmsmith_context* context,
                                                const gemmsmith_view* matrix,
                                                const gemmsmith_factor_options* options,
                                                gemmsmith_operand** operand);
/* The norm-wise relative error of the operand, against the matrix that it was made from. Of
 * factors it is an estimate. Negative for NULL. */
GEMMSMITH_API double gemmsmith_operand_error(const gemmsmith_operand* operand);
/* The inner size of its factors; negative if it has none. */
GEMMSMITH_API int64_t gemmsmith_operand_rank(const gemmsmith_operand* operand);
/* The device memory that it holds. */
GEMMSMITH_API uint64_t gemmsmith_operand_bytes(const gemmsmith_operand* operand);
/* Work that is already queued goes on. Accepts NULL. */
GEMMSMITH_API void gemmsmith_operand_destroy(gemmsmith_operand* operand);
/* For gemmsmith_operand_view, which is the one to call. */
GEMMSMITH_API void gemmsmith_operand_describe(const gemmsmith_operand* operand,
                                              gemmsmith_view* view);

GEMMSMITH_API gemmsmith_status gemmsmith_result_wait(const gemmsmith_result* result);
/* Completes when all of the call's work has. It belongs to the result: retain it to keep it.
 * Asking for it flushes the queue, so any queue may wait for it. NULL is a failure, which the error
 * message explains. */
GEMMSMITH_API struct _cl_event* gemmsmith_result_event(const gemmsmith_result* result);
/* A line for people that names the kernels used. It belongs to the result. */
GEMMSMITH_API const char* gemmsmith_result_plan(const gemmsmith_result* result);
/* Of a call in several parts, the lowest. Zero for NULL. */
GEMMSMITH_API gemmsmith_precision gemmsmith_result_precision(const gemmsmith_result* result);
/* The one that gave the result, or any part of it; never GEMMSMITH_ALGORITHM_AUTOMATIC, except for
 * NULL. It is the classical one where another gave up, missed the tolerance or found no room. */
GEMMSMITH_API gemmsmith_algorithm gemmsmith_result_algorithm(const gemmsmith_result* result);
/* The norm-wise relative error as the check estimated it: NaN if the result is not finite, and
 * negative if there was no check, as without a tolerance. */
GEMMSMITH_API double gemmsmith_result_error_estimate(const gemmsmith_result* result);
/* The part of the result, from 0 to 1, that the context's device with that number computed. */
GEMMSMITH_API double gemmsmith_result_share(const gemmsmith_result* result, size_t device);
/* Does not wait. Accepts NULL. */
GEMMSMITH_API void gemmsmith_result_destroy(gemmsmith_result* result);

/* The constructors are inline so that struct_size is the size that the caller was compiled with. */

static inline gemmsmith_context_options gemmsmith_default_context_options(void) {
  gemmsmith_context_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.pick = -1;
  return options;
}

/* alpha = 1, beta = 0. */
static inline gemmsmith_gemm_options gemmsmith_default_gemm_options(void) {
  gemmsmith_gemm_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.alpha.real = 1;
  return options;
}

static inline gemmsmith_pack_options gemmsmith_default_pack_options(void) {
  gemmsmith_pack_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  return options;
}

/* 8 bits, in blocks of 32. */
static inline gemmsmith_compress_options gemmsmith_default_compress_options(void) {
  gemmsmith_compress_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.bits = 8;
  options.block = 32;
  return options;
}

/* A tolerance of 1e-3. */
static inline gemmsmith_factor_options gemmsmith_default_factor_options(void) {
  gemmsmith_factor_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.tolerance = 1e-3;
  return options;
}

static inline gemmsmith_memory_use gemmsmith_empty_memory_use(void) {
  gemmsmith_memory_use use;
  memset(&use, 0, sizeof use);
  use.struct_size = sizeof use;
  return use;
}

static inline gemmsmith_product
gemmsmith_product_of(const gemmsmith_view* a, const gemmsmith_view* b, const gemmsmith_view* c) {
  gemmsmith_product product;
  memset(&product, 0, sizeof product);
  product.struct_size = sizeof product;
  product.a = a;
  product.b = b;
  product.c = c;
  return product;
}

/* With leading dimension ld, the strides are (ld, 1) for row major and (1, ld) for column major. */
static inline gemmsmith_view gemmsmith_host_view(gemmsmith_type type, const void* host,
                                                 int64_t rows, int64_t cols, int64_t row_stride,
                                                 int64_t col_stride) {
  gemmsmith_view view;
  memset(&view, 0, sizeof view);
  view.struct_size = sizeof view;
  view.type = type;
  view.host = host;
  view.rows = rows;
  view.cols = cols;
  view.row_stride = row_stride;
  view.col_stride = col_stride;
  return view;
}

static inline gemmsmith_view gemmsmith_buffer_view(gemmsmith_type type, struct _cl_mem* buffer,
                                                   size_t offset, int64_t rows, int64_t cols,
                                                   int64_t row_stride, int64_t col_stride) {
  gemmsmith_view view = gemmsmith_host_view(type, NULL, rows, cols, row_stride, col_stride);
  view.buffer = buffer;
  view.offset = offset;
  return view;
}

/* The whole of a prepared operand, for calls to read while it lives. */
static inline gemmsmith_view gemmsmith_operand_view(const gemmsmith_operand* operand) {
  gemmsmith_view view = gemmsmith_host_view(0, NULL, 0, 0, 0, 0);
  gemmsmith_operand_describe(operand, &view);
  return view;
}

static inline gemmsmith_view gemmsmith_transposed(gemmsmith_view view) {
  gemmsmith_view turned = view;
  turned.rows = view.cols;
  turned.cols = view.rows;
  turned.row_stride = view.col_stride;
  turned.col_stride = view.row_stride;
  return turned;
}

#ifdef __cplusplus
}
#endif

#endif
