#include "execute/locator.hpp"

#include <cstdint>

namespace gemmsmith::execute {
namespace {

using core::refuse;

/// No machine has addresses this high, and below it sums of a few positions cannot overflow.
constexpr Index address_limit = Index{1} << 60;

Index address_of(const void* pointer) {
  // The top byte may hold a tag.
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(pointer) << 8U >> 8U);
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

std::optional<core::Reach> reach_of(const core::Layout& layout, core::Reach spread) {
  const auto one = core::reach_of(layout);
  if (!one) return {};
  const auto first = core::checked_multiply_add(1, spread.first, one->first);
  const auto last = core::checked_multiply_add(1, spread.last, one->last);
  if (!first || !last) return {};
  return core::Reach{.first = *first, .last = *last};
}

void check_factored_view(const Operand& operand, std::string_view name, core::Reach spread) {
  if (spread.first != 0 || spread.last != 0) {
    refuse("{} is a factored operand, so all products of a batch must share one view of it", name);
  }
  if (!factor_layouts(*operand.prepared, operand.layout)) {
    refuse("{} ({}) is a factored operand, so it must be a block of that or of its transpose", name,
           describe(operand.layout));
  }
}

} // namespace

std::string describe(const core::Layout& layout) {
  return fmt::format("{} by {}, offset {}, row stride {}, column stride {}", layout.rows,
                     layout.cols, layout.offset, layout.row_stride, layout.col_stride);
}

Extent Locator::extent_of(const Operand& operand, Role role, std::string_view name) {
  if ((operand.host == nullptr) == (operand.buffer == nullptr)) {
    refuse("{} needs either a host pointer or a buffer, and has {}", name,
           operand.host == nullptr ? "neither" : "both");
  }
  if (operand.host != nullptr) {
    const Index host = address_of(operand.host);
    return {.start = host, .first = -host, .end = address_limit - host};
  }
  auto& [buffer, extent] = latest_[role];
  if (buffer != operand.buffer) {
    extent = buffer_extent(operand.buffer, name, role == Role::out, *queue_);
    buffer = operand.buffer;
  }
  return extent;
}

core::Footprint Locator::locate(Call& call, Role role, core::Reach spread) {
  Operand& operand = operand_of(call, role);
  const bool is_in_place = role == Role::c &&
                           (operand.host != nullptr || operand.buffer != nullptr) &&
                           operand.host == call.out.host && operand.buffer == call.out.buffer;
  const std::string_view name = name_of(call, is_in_place ? Role::out : role);
  const Extent extent = extent_of(operand, role, name);
  const Type type = element_type(call, role);
  const int size = core::size_of(type);
  // The host's elements are only copied, but a kernel loads a complex number whole.
  const int alignment = operand.host != nullptr ? size / core::parts_of(type) : size;
  if (extent.start % alignment != 0) {
    refuse("{}'s address is {:#x}, but must be a multiple of {}", name, extent.start, alignment);
  }

  const bool is_implied = is_compressed(operand) || is_factored(operand);
  const Index held = is_implied ? implied_count(*operand.prepared) : extent.end / size;
  const auto reach = reach_of(operand.layout, spread);
  if (!reach || reach->first < extent.first / size || reach->last >= held) {
    std::string where = describe(operand.layout);
    if (spread.first != 0 || spread.last != 0) {
      where += fmt::format(", batch offsets {} to {}", spread.first, spread.last);
    }
    if (!reach || operand.host != nullptr) {
      refuse("{} ({}) overflows the address space: check its offset and strides", name, where);
    }
    refuse("{} ({}) reaches elements {} to {}, but its buffer holds {}", name, where, reach->first,
           reach->last, held);
  }

  operand.layout = core::canonical(operand.layout);
  if (is_factored(operand)) check_factored_view(operand, name, spread);
  if (operand.buffer != nullptr) {
    operand.misalignment = extent.start % core::widest_load_bytes / size;
  }
  return {.memory = extent.root,
          .start = extent.start,
          .layout = operand.layout,
          .element_bytes = size};
}

} // namespace gemmsmith::execute
