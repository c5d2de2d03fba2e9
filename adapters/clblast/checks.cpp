#include "adapters/clblast/checks.hpp"

#include <algorithm>
#include <optional>

namespace gemmsmith::adapters {
namespace {

using enum StatusCode;
using std::size_t;

/// CLBlast has three codes for each of A, B and C.
struct Faults {
  StatusCode ld, buffer, size;
};
constexpr Faults faults_of_a{
    .ld = kInvalidLeadDimA, .buffer = kInvalidMatrixA, .size = kInsufficientMemoryA};
constexpr Faults faults_of_b{
    .ld = kInvalidLeadDimB, .buffer = kInvalidMatrixB, .size = kInsufficientMemoryB};
constexpr Faults faults_of_c{
    .ld = kInvalidLeadDimC, .buffer = kInvalidMatrixC, .size = kInsufficientMemoryC};

size_t element_bytes(gemmsmith_type type) {
  switch (type) {
    case GEMMSMITH_F16: return 2;
    case GEMMSMITH_F32: return 4;
    case GEMMSMITH_C128: return 16;
    default: return 8;
  }
}

cl_int find_device(cl_command_queue queue, cl_device_id& device) {
  return clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                               static_cast<void*>(&device), nullptr);
}

bool lacks_doubles(cl_device_id device) {
  // Unlike CL_DEVICE_DOUBLE_FP_CONFIG, OpenCL 1.1 answers this on every device.
  cl_uint width = 1;
  clGetDeviceInfo(device, CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, sizeof width, &width, nullptr);
  return width == 0;
}

/// Nothing if a matrix of the batch starts before the buffer, or past any buffer.
std::optional<size_t> furthest_offset(const Matrices& matrices, size_t count) {
  if (matrices.offsets != nullptr)
    return *std::max_element(matrices.offsets, matrices.offsets + count);
  std::int64_t distance = 0;
  size_t last = 0;
  if (__builtin_mul_overflow(count - 1, static_cast<std::int64_t>(matrices.stride), &distance) ||
      __builtin_add_overflow(matrices.offset, distance, &last)) {
    return std::nullopt;
  }
  return std::max(matrices.offset, last);
}

StatusCode check_matrices(const Call& call, const Matrices& matrices, size_t rows, size_t cols,
                          const Faults& faults) {
  const bool by_rows = lies_by_rows(matrices, call.layout);
  const size_t lines = by_rows ? rows : cols, length = by_rows ? cols : rows;
  // GemmBatched lets the lines of an input overlap.
  const bool may_overlap = call.routine == Routine::listed && &matrices != &call.c;
  if (matrices.ld < length && !may_overlap) return faults.ld;

  size_t bytes = 0;
  if (clGetMemObjectInfo(matrices.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr) != CL_SUCCESS)
    return faults.buffer;

  // By subtraction and division, which cannot overflow.
  const size_t elements = bytes / element_bytes(call.type);
  const std::optional<size_t> start = furthest_offset(matrices, call.count);
  if (!start || *start > elements || length > elements - *start) return faults.size;
  const size_t room = elements - *start - length;
  return lines == 1 || matrices.ld <= room / (lines - 1) ? kSuccess : faults.size;
}

} // namespace

StatusCode check_queue(cl_command_queue queue) {
  cl_device_id device = nullptr;
  return static_cast<StatusCode>(find_device(queue, device));
}

StatusCode check(const Call& call) {
  cl_device_id device = nullptr;
  if (const cl_int status = find_device(call.queue, device); status != CL_SUCCESS)
    return static_cast<StatusCode>(status);
  if ((call.type == GEMMSMITH_F64 || call.type == GEMMSMITH_C128) && lacks_doubles(device))
    return kNoDoublePrecision;

  if (call.count == 0) return kInvalidBatchCount;
  if (call.routine == Routine::listed &&
      (call.a.offsets == nullptr || call.b.offsets == nullptr || call.c.offsets == nullptr)) {
    return kInvalidValue;
  }
  if (call.routine == Routine::strided && call.c.stride == 0) return kInvalidDimension;
  if (call.m == 0 || call.n == 0 || call.k == 0) return kInvalidDimension;

  StatusCode status = check_matrices(call, call.a, call.m, call.k, faults_of_a);
  if (status == kSuccess) status = check_matrices(call, call.b, call.k, call.n, faults_of_b);
  if (status == kSuccess) status = check_matrices(call, call.c, call.m, call.n, faults_of_c);
  return status;
}

} // namespace gemmsmith::adapters
