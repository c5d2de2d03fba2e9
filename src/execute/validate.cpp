#include "execute/validate.hpp"

#include "core/overlap.hpp"

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::refuse;

/// No machine has addresses this high, and below it sums of a few positions cannot overflow.
constexpr Index address_limit = Index{1} << 60;

/// An operand's elements, counted from the start of the memory that it shares with others.
struct Footprint {
  cl_mem root = nullptr; ///< null for host memory
  core::Layout layout;
  int element_bytes = 0;
};

/// The memory that an operand may use, in bytes.
struct Extent {
  cl_mem root = nullptr;
  Index start = 0;          ///< of the operand's memory, within the root's
  Index first = 0, end = 0; ///< relative to `start`
};

Index address_of(const void* pointer) {
  // The top byte may hold a tag.
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(pointer) << 8U >> 8U);
}

std::string describe(const core::Layout& layout) {
  return fmt::format("{} by {}, offset {}, row stride {}, column stride {}", layout.rows,
                     layout.cols, layout.offset, layout.row_stride, layout.col_stride);
}

template <class Value>
Value buffer_info(cl_mem buffer, cl_mem_info what) {
  // The C call, since the C++ wrapper's retain and release would double the cost of each query.
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  runtime::check(clGetMemObjectInfo(buffer, what, sizeof value, &value, nullptr),
                 "querying an operand's buffer");
  return value;
}

Extent buffer_extent(cl_mem buffer, std::string_view name, bool written,
                     const runtime::Queue& queue) {
  if (buffer_info<cl_context>(buffer, CL_MEM_CONTEXT) != queue.context()) {
    refuse("{}'s buffer belongs to another OpenCL context than the queue", name);
  }
  const auto flags = buffer_info<cl_mem_flags>(buffer, CL_MEM_FLAGS);
  if ((flags & (written ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY)) != 0) {
    refuse("{}'s buffer is {}, but the call {} it", name,
           written ? "CL_MEM_READ_ONLY" : "CL_MEM_WRITE_ONLY", written ? "writes" : "reads");
  }
  const auto size = static_cast<Index>(buffer_info<std::size_t>(buffer, CL_MEM_SIZE));
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    if (const void* host = buffer_info<void*>(buffer, CL_MEM_HOST_PTR)) {
      return {.start = address_of(host), .end = size};
    }
  }
  if (auto* const parent = buffer_info<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT)) {
    const auto origin = static_cast<Index>(buffer_info<std::size_t>(buffer, CL_MEM_OFFSET));
    return {.root = parent, .start = origin, .end = size};
  }
  return {.root = buffer, .end = size};
}

/// Checks that an operand that is in use lies within its memory.
Footprint locate(Operand& operand, std::string_view name, bool written, Type type,
                 const runtime::Queue& queue) {
  if ((operand.host == nullptr) == (operand.buffer == nullptr)) {
    refuse("{} needs either a host pointer or a buffer, and has {}", name,
           operand.host == nullptr ? "neither" : "both");
  }
  const Index host = address_of(operand.host);
  const Extent extent = operand.host != nullptr
                            ? Extent{.start = host, .first = -host, .end = address_limit - host}
                            : buffer_extent(operand.buffer, name, written, queue);
  const int size = core::size_of(type);
  if (extent.start % size != 0) {
    refuse("{}'s address is {:#x}, but must be a multiple of {}", name, extent.start, size);
  }

  const auto reach = core::reach_of(operand.layout);
  if (!reach || reach->first < extent.first / size || reach->last >= extent.end / size) {
    if (!reach || operand.host != nullptr) {
      refuse("{} ({}) overflows the address space: check its offset and strides", name,
             describe(operand.layout));
    }
    refuse("{} ({}) reaches elements {} to {}, but its buffer holds {}", name,
           describe(operand.layout), reach->first, reach->last, extent.end / size);
  }

  operand.layout = core::canonical(operand.layout);
  if (operand.buffer != nullptr) {
    operand.misalignment = extent.start % core::widest_load_bytes / size;
  }
  Footprint footprint{.root = extent.root, .layout = operand.layout, .element_bytes = size};
  footprint.layout.offset += extent.start / size;
  return footprint;
}

bool overlap(const Footprint& one, const Footprint& other) {
  if (one.root != other.root) return false;
  // The larger elements are taken apart into pieces of the smaller's size.
  const bool one_is_larger = one.element_bytes > other.element_bytes;
  const Footprint& large = one_is_larger ? one : other;
  const Footprint& small = one_is_larger ? other : one;
  const Index pieces = large.element_bytes / small.element_bytes;
  core::Layout piece = large.layout;
  piece.offset *= pieces;
  piece.row_stride *= pieces;
  piece.col_stride *= pieces;
  for (Index i = 0; i < pieces; ++i, ++piece.offset) {
    if (core::provably_overlap(small.layout, piece)) return true;
  }
  return false;
}

void check_shapes(const Call& call) {
  const core::Layout &a = call.a.layout, &b = call.b.layout, &c = call.c.layout;
  const core::Layout& out = call.out.layout;
  for (const auto& [name, layout] : {std::pair{"A", &a}, {"B", &b}, {"C", &out}}) {
    if (std::min(layout->rows, layout->cols) < 0 ||
        std::max(layout->rows, layout->cols) > core::max_extent) {
      refuse("{} is {} by {}, but each size must be from 0 to 2^40", name, layout->rows,
             layout->cols);
    }
  }
  if (a.cols != b.rows) refuse("A has {} columns but B has {} rows", a.cols, b.rows);
  if (out.rows != a.rows || out.cols != b.cols) {
    refuse("C is {} by {} but A times B is {} by {}", out.rows, out.cols, a.rows, b.cols);
  }
  if (c.rows != out.rows || c.cols != out.cols) {
    refuse("c_input is {} by {} but C is {} by {}", c.rows, c.cols, out.rows, out.cols);
  }
}

double rounded(double scalar, std::string_view name, Type type) {
  if (type == Type::f64) return scalar;
  const auto narrow = static_cast<float>(scalar);
  if (std::isinf(narrow) && std::isfinite(scalar)) {
    refuse("{} is {}, but the largest f32 is {}", name, scalar, std::numeric_limits<float>::max());
  }
  return narrow;
}

std::complex<double> rounded(std::complex<double> scalar, std::string_view name, Type type) {
  return {rounded(scalar.real(), name, type), rounded(scalar.imag(), name, type)};
}

void check_memory(Call& call, const runtime::Queue& queue) {
  const bool in_place = call.c.host == call.out.host && call.c.buffer == call.out.buffer;
  const Footprint out = locate(call.out, "C", true, call.types.output, queue);
  if (core::overlaps_itself(out.layout)) {
    refuse("C ({}) shares elements with itself", describe(call.out.layout));
  }
  if (reads_c(call)) {
    const Footprint c =
        locate(call.c, in_place ? "C" : call.c_name, false, call.types.addend, queue);
    call.c_is_output =
        c.root == out.root && c.layout == out.layout && c.element_bytes == out.element_bytes;
    if (!call.c_is_output && overlap(c, out)) {
      refuse("C shares elements with c_input without being the same view");
    }
  }
  if (shape_of(call).k == 0) return;
  for (const auto& [name, operand] : {std::pair{"A", &call.a}, {"B", &call.b}}) {
    if (overlap(locate(*operand, name, false, call.types.operand, queue), out)) {
      refuse("C shares elements with {}, and the product cannot overwrite its own input", name);
    }
  }
}

void transpose(Call& call) {
  std::swap(call.a, call.b);
  for (Operand* operand : {&call.a, &call.b, &call.c, &call.out}) {
    operand->layout = core::transposed(operand->layout);
  }
  call.transposed = true;
}

} // namespace

Call validated(Call call, const runtime::Queue& queue) {
  core::check_types(call.types);
  core::check_accuracy(call.accuracy);
  check_shapes(call);
  call.alpha = rounded(call.alpha, "alpha", call.types.sum);
  call.beta = rounded(call.beta, "beta", call.types.sum);
  if (core::is_empty(call.out.layout)) return call;

  const auto [m, n, k] = shape_of(call);
  if (call.alpha == 0.0 || k == 0) {
    call.a = {.layout = {.rows = m}};
    call.b = {.layout = {.cols = n}};
    // Kernels add alpha * 0 to beta * C, and only -0 leaves every value as it is.
    call.alpha = reads_c(call) ? -0.0 : 0.0;
  }
  if (!reads_c(call)) {
    call.c = {.layout = {.rows = m, .cols = n}};
    call.types.addend = call.types.output;
  }
  check_memory(call, queue);
  if (core::is_column_major(call.out.layout)) transpose(call);
  return call;
}

} // namespace gemmsmith::execute
