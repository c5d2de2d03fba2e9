// The functions of clblast.h that this library takes over.
#include "adapters/clblast/checks.hpp"
#include "adapters/clblast/contexts.hpp"
#include "adapters/clblast/elements.hpp"
#include "adapters/clblast/hand_over.hpp"
#include "adapters/clblast/mixed_scalars.hpp"
#include "adapters/clblast/multiply.hpp"
#include "adapters/clblast/original.hpp"

#include <new>

namespace clblast {
namespace {

using namespace gemmsmith::adapters;

template <class Body>
StatusCode guarded(const Body& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return StatusCode::kOpenCLOutOfHostMemory;
  } catch (...) {
    return StatusCode::kUnexpectedError;
  }
}

cl_command_queue pointee(cl_command_queue* queue) { return queue != nullptr ? *queue : nullptr; }

StatusCode check_and_multiply(const Call& call, HandOver hand_over) {
  if (const StatusCode status = check(call); status != StatusCode::kSuccess) return status;
  return guarded([&] { return multiply(call, hand_over); });
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CLBlast's

template <class T>
StatusCode Gemm(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m, size_t n,
                size_t k, T alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,
                size_t b_offset, size_t b_ld, T beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,
                cl_command_queue* queue, cl_event* event, cl_mem /*temp_buffer*/) {
  const Call call{
      .routine = Routine::single,
      .type = type_code<T>,
      .layout = layout,
      .m = m,
      .n = n,
      .k = k,
      .alpha = widened(alpha),
      .beta = widened(beta),
      .a = {.buffer = a_buffer, .offset = a_offset, .ld = a_ld, .transpose = a_transpose},
      .b = {.buffer = b_buffer, .offset = b_offset, .ld = b_ld, .transpose = b_transpose},
      .c = {.buffer = c_buffer, .offset = c_offset, .ld = c_ld},
      .queue = pointee(queue),
      .event = event};
  return check_and_multiply(call, hand_over<T>);
}

template <class T>
StatusCode GemmStridedBatched(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m,
                              size_t n, size_t k, T alpha, cl_mem a_buffer, size_t a_offset,
                              size_t a_ld, size_t a_stride, cl_mem b_buffer, size_t b_offset,
                              size_t b_ld, size_t b_stride, T beta, cl_mem c_buffer,
                              size_t c_offset, size_t c_ld, size_t c_stride, size_t batch_count,
                              cl_command_queue* queue, cl_event* event) {
  const Call call{.routine = Routine::strided,
                  .type = type_code<T>,
                  .layout = layout,
                  .m = m,
                  .n = n,
                  .k = k,
                  .alpha = widened(alpha),
                  .beta = widened(beta),
                  .a = {.buffer = a_buffer,
                        .offset = a_offset,
                        .ld = a_ld,
                        .stride = a_stride,
                        .transpose = a_transpose},
                  .b = {.buffer = b_buffer,
                        .offset = b_offset,
                        .ld = b_ld,
                        .stride = b_stride,
                        .transpose = b_transpose},
                  .c = {.buffer = c_buffer, .offset = c_offset, .ld = c_ld, .stride = c_stride},
                  .count = batch_count,
                  .queue = pointee(queue),
                  .event = event};
  return check_and_multiply(call, hand_over<T>);
}

template <class T>
StatusCode GemmBatched(Layout layout, Transpose a_transpose, Transpose b_transpose, size_t m,
                       size_t n, size_t k, const T* alphas, cl_mem a_buffer,
                       const size_t* a_offsets, size_t a_ld, cl_mem b_buffer,
                       const size_t* b_offsets, size_t b_ld, const T* betas, cl_mem c_buffer,
                       const size_t* c_offsets, size_t c_ld, size_t batch_count,
                       cl_command_queue* queue, cl_event* event) {
  const Call batch{
      .routine = Routine::listed,
      .type = type_code<T>,
      .layout = layout,
      .m = m,
      .n = n,
      .k = k,
      .a = {.buffer = a_buffer, .ld = a_ld, .offsets = a_offsets, .transpose = a_transpose},
      .b = {.buffer = b_buffer, .ld = b_ld, .offsets = b_offsets, .transpose = b_transpose},
      .c = {.buffer = c_buffer, .ld = c_ld, .offsets = c_offsets},
      .count = batch_count,
      .queue = pointee(queue),
      .event = event};
  if (const StatusCode status = check(batch); status != StatusCode::kSuccess) return status;
  if (alphas == nullptr || betas == nullptr) return StatusCode::kInvalidValue;

  return guarded([&] {
    const std::vector<Part> parts = split_by_scalars(batch, [&](size_t product) {
      return Scalars{.alpha = widened(alphas[product]), .beta = widened(betas[product])};
    });
    auto* const original =
        is_too_fragmented(batch, parts.size()) ? original_of(&GemmBatched<T>) : nullptr;
    if (original == nullptr) return multiply_parts(batch, parts, hand_over<T>);
    return original(layout, a_transpose, b_transpose, m, n, k, alphas, a_buffer, a_offsets, a_ld,
                    b_buffer, b_offsets, b_ld, betas, c_buffer, c_offsets, c_ld, batch_count, queue,
                    event);
  });
}

/// gemmsmith keeps its own scratch. The answer is not zero, since OpenCL has no empty buffers.
template <class T>
StatusCode GemmTempBufferSize(Layout, Transpose, Transpose, size_t, size_t, size_t, size_t, size_t,
                              size_t, size_t, size_t, size_t, cl_command_queue* queue,
                              size_t& temp_buffer_size) {
  const StatusCode status = check_queue(pointee(queue));
  if (status == StatusCode::kSuccess) temp_buffer_size = sizeof(T);
  return status;
}

StatusCode ClearCache() {
  return guarded([] {
    drop_contexts();
    auto* const original = original_of(&ClearCache, IfAbsent::give_up);
    return original != nullptr ? original() : StatusCode::kSuccess;
  });
}

// NOLINTEND(readability-identifier-naming)

#define INSTANTIATE(T)                                                                             \
  template StatusCode Gemm(Layout, Transpose, Transpose, size_t, size_t, size_t, T, cl_mem,        \
                           size_t, size_t, cl_mem, size_t, size_t, T, cl_mem, size_t, size_t,      \
                           cl_command_queue*, cl_event*, cl_mem);                                  \
  template StatusCode GemmStridedBatched(Layout, Transpose, Transpose, size_t, size_t, size_t, T,  \
                                         cl_mem, size_t, size_t, size_t, cl_mem, size_t, size_t,   \
                                         size_t, T, cl_mem, size_t, size_t, size_t, size_t,        \
                                         cl_command_queue*, cl_event*);                            \
  template StatusCode GemmBatched(Layout, Transpose, Transpose, size_t, size_t, size_t, const T*,  \
                                  cl_mem, const size_t*, size_t, cl_mem, const size_t*, size_t,    \
                                  const T*, cl_mem, const size_t*, size_t, size_t,                 \
                                  cl_command_queue*, cl_event*);                                   \
  template StatusCode GemmTempBufferSize<T>(Layout, Transpose, Transpose, size_t, size_t, size_t,  \
                                            size_t, size_t, size_t, size_t, size_t, size_t,        \
                                            cl_command_queue*, size_t&)

INSTANTIATE(float);
INSTANTIATE(double);
INSTANTIATE(std::complex<float>);
INSTANTIATE(std::complex<double>);
INSTANTIATE(cl_half);

} // namespace clblast
