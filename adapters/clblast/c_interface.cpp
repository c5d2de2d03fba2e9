// The functions of clblast_c.h that this library takes over. Each calls its C++ counterpart.
#include <clblast.h>
#include <clblast_c.h>

#include <bit>
#include <complex>
#include <type_traits>

namespace {

/// The C++ interface's type for the C interface's T.
template <class T>
using Element =
    std::conditional_t<std::is_same_v<T, cl_float2>, std::complex<float>,
                       std::conditional_t<std::is_same_v<T, cl_double2>, std::complex<double>, T>>;

template <class T>
Element<T> scalar_of(T value) {
  return std::bit_cast<Element<T>>(value);
}

template <class T>
const Element<T>* scalars_of(const T* values) {
  return reinterpret_cast<const Element<T>*>(values);
}

clblast::Layout layout_of(CLBlastLayout layout) { return static_cast<clblast::Layout>(layout); }

clblast::Transpose transpose_of(CLBlastTranspose transpose) {
  return static_cast<clblast::Transpose>(transpose);
}

CLBlastStatusCode code_of(clblast::StatusCode status) {
  return static_cast<CLBlastStatusCode>(status);
}

} // namespace

#define GEMM(name, T)                                                                              \
  CLBlastStatusCode name(CLBlastLayout layout, CLBlastTranspose a_transpose,                       \
                         CLBlastTranspose b_transpose, size_t m, size_t n, size_t k, T alpha,      \
                         cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,           \
                         size_t b_offset, size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset,   \
                         size_t c_ld, cl_command_queue* queue, cl_event* event) {                  \
    return code_of(clblast::Gemm(layout_of(layout), transpose_of(a_transpose),                     \
                                 transpose_of(b_transpose), m, n, k, scalar_of(alpha), a_buffer,   \
                                 a_offset, a_ld, b_buffer, b_offset, b_ld, scalar_of(beta),        \
                                 c_buffer, c_offset, c_ld, queue, event));                         \
  }

#define WITH_TEMP_BUFFER(name, T)                                                                  \
  CLBlastStatusCode name(                                                                          \
      CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,  \
      size_t n, size_t k, T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer, \
      size_t b_offset, size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,         \
      cl_command_queue* queue, cl_event* event, cl_mem temp_buffer) {                              \
    return code_of(clblast::Gemm(layout_of(layout), transpose_of(a_transpose),                     \
                                 transpose_of(b_transpose), m, n, k, scalar_of(alpha), a_buffer,   \
                                 a_offset, a_ld, b_buffer, b_offset, b_ld, scalar_of(beta),        \
                                 c_buffer, c_offset, c_ld, queue, event, temp_buffer));            \
  }

#define STRIDED_BATCHED(name, T)                                                                   \
  CLBlastStatusCode name(CLBlastLayout layout, CLBlastTranspose a_transpose,                       \
                         CLBlastTranspose b_transpose, size_t m, size_t n, size_t k, T alpha,      \
                         cl_mem a_buffer, size_t a_offset, size_t a_ld, size_t a_stride,           \
                         cl_mem b_buffer, size_t b_offset, size_t b_ld, size_t b_stride, T beta,   \
                         cl_mem c_buffer, size_t c_offset, size_t c_ld, size_t c_stride,           \
                         size_t batch_count, cl_command_queue* queue, cl_event* event) {           \
    return code_of(clblast::GemmStridedBatched(                                                    \
        layout_of(layout), transpose_of(a_transpose), transpose_of(b_transpose), m, n, k,          \
        scalar_of(alpha), a_buffer, a_offset, a_ld, a_stride, b_buffer, b_offset, b_ld, b_stride,  \
        scalar_of(beta), c_buffer, c_offset, c_ld, c_stride, batch_count, queue, event));          \
  }

#define BATCHED(name, T)                                                                           \
  CLBlastStatusCode name(CLBlastLayout layout, CLBlastTranspose a_transpose,                       \
                         CLBlastTranspose b_transpose, size_t m, size_t n, size_t k,               \
                         const T* alphas, cl_mem a_buffer, const size_t* a_offsets, size_t a_ld,   \
                         cl_mem b_buffer, const size_t* b_offsets, size_t b_ld, const T* betas,    \
                         cl_mem c_buffer, const size_t* c_offsets, size_t c_ld,                    \
                         size_t batch_count, cl_command_queue* queue, cl_event* event) {           \
    return code_of(clblast::GemmBatched(                                                           \
        layout_of(layout), transpose_of(a_transpose), transpose_of(b_transpose), m, n, k,          \
        scalars_of(alphas), a_buffer, a_offsets, a_ld, b_buffer, b_offsets, b_ld,                  \
        scalars_of(betas), c_buffer, c_offsets, c_ld, batch_count, queue, event));                 \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define TEMP_BUFFER_SIZE(name, T)                                                                  \
  CLBlastStatusCode name(                                                                          \
      CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,  \
      size_t n, size_t k, size_t a_offset, size_t a_ld, size_t b_offset, size_t b_ld,              \
      size_t c_offset, size_t c_ld, cl_command_queue* queue, size_t* temp_buffer_size) {           \
    if (temp_buffer_size == nullptr) return CLBlastInvalidValue;                                   \
    return code_of(clblast::GemmTempBufferSize<Element<T>>(                                        \
        layout_of(layout), transpose_of(a_transpose), transpose_of(b_transpose), m, n, k,          \
        a_offset, a_ld, b_offset, b_ld, c_offset, c_ld, queue, *temp_buffer_size));                \
  }
// NOLINTEND(bugprone-macro-parentheses)

// With C linkage, a signature that differs from the header's is an error.
extern "C" {

GEMM(CLBlastSgemm, float)
GEMM(CLBlastDgemm, double)
GEMM(CLBlastCgemm, cl_float2)
GEMM(CLBlastZgemm, cl_double2)
GEMM(CLBlastHgemm, cl_half)

WITH_TEMP_BUFFER(CLBlastSgemmWithTempBuffer, float)
WITH_TEMP_BUFFER(CLBlastDgemmWithTempBuffer, double)
WITH_TEMP_BUFFER(CLBlastCgemmWithTempBuffer, cl_float2)
WITH_TEMP_BUFFER(CLBlastZgemmWithTempBuffer, cl_double2)
WITH_TEMP_BUFFER(CLBlastHgemmWithTempBuffer, cl_half)

STRIDED_BATCHED(CLBlastSgemmStridedBatched, float)
STRIDED_BATCHED(CLBlastDgemmStridedBatched, double)
STRIDED_BATCHED(CLBlastCgemmStridedBatched, cl_float2)
STRIDED_BATCHED(CLBlastZgemmStridedBatched, cl_double2)
STRIDED_BATCHED(CLBlastHgemmStridedBatched, cl_half)

BATCHED(CLBlastSgemmBatched, float)
BATCHED(CLBlastDgemmBatched, double)
BATCHED(CLBlastCgemmBatched, cl_float2)
BATCHED(CLBlastZgemmBatched, cl_double2)
BATCHED(CLBlastHgemmBatched, cl_half)

TEMP_BUFFER_SIZE(CLBlastSGemmTempBufferSize, float)
TEMP_BUFFER_SIZE(CLBlastDGemmTempBufferSize, double)
TEMP_BUFFER_SIZE(CLBlastCGemmTempBufferSize, cl_float2)
TEMP_BUFFER_SIZE(CLBlastZGemmTempBufferSize, cl_double2)
TEMP_BUFFER_SIZE(CLBlastHGemmTempBufferSize, cl_half)

CLBlastStatusCode CLBlastClearCache() { return code_of(clblast::ClearCache()); }

} // extern "C"
