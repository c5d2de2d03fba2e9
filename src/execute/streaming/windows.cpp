#include "execute/streaming/windows.hpp"

#include "runtime/host_window.hpp"

#include <algorithm>
#include <functional>

namespace gemmsmith::execute {
namespace {

using runtime::page_bytes;

std::uintptr_t address_of(const std::byte* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

Index bytes_between(const std::byte* from, const std::byte* to) {
  return static_cast<Index>(address_of(to) - address_of(from));
}

void include(HostRange& range, const HostRange& other) {
  range.first =
      range.first == nullptr ? other.first : std::min(range.first, other.first, std::less{});
  range.end = std::max(range.end, other.end, std::less{});
  range.is_aligned = range.is_aligned && other.is_aligned;
}

HostRange whole_pages(HostRange range) {
  range.first -= address_of(range.first) % page_bytes;
  range.end += -address_of(range.end) % page_bytes;
  return range;
}

} // namespace

PerRole<HostRange> ranges_of(const Series& series) {
  PerRole<HostRange> ranges;
  const Index count = count_of(series);
  const Index step = core::has_table(series.call.batch) ? 1 : std::max<Index>(count - 1, 1);
  Call each = series.call;
  for (Index index = 0; index < count; index += step) {
    series.place(index, each);
    for (const Role role : all_roles) {
      const Operand& operand = operand_of(each, role);
      if (operand.host == nullptr) continue;
      const Index size = core::size_of(element_type(each, role));
      const auto [first, last] = core::reach_of(operand.layout).value_or(core::Reach{});
      include(ranges[role],
              {.first = operand.host + first * size,
               .end = operand.host + (last + 1) * size,
               .is_aligned = address_of(operand.host) % static_cast<std::uintptr_t>(size) == 0});
    }
  }
  return ranges;
}

bool fits_a_window(const HostRange& range, const core::DeviceTraits& device) {
  return bytes_between(range.first, range.end) + 2 * Index{page_bytes} <=
         device.max_allocation_bytes;
}

Windows::Windows(const runtime::Queue& queue, const Series& series)
    : queue_(&queue), series_(series) {
  const PerRole<HostRange> ranges = ranges_of(series);
  try {
    open(ranges);
  } catch (const Error& error) {
    throw NotInPlace(error.status(), error.what());
  }
  // A GPU's driver may refuse to pin some kinds of memory, such as a file's, and copy in silence.
  if (const Window& out = windows_[Role::out];
      out.first != nullptr && !queue.device.traits.is_cpu) {
    std::byte* const element = ranges[Role::out].first;
    if (!runtime::follows_the_host(queue, out.buffer,
                                   static_cast<std::size_t>(bytes_between(out.first, element)),
                                   *element)) {
      throw NotInPlace(Status::device_error, "the driver made a copy of the output");
    }
  }
  redirect(series_.call);
  series_.place = [this, &series](Index index, Call& call) {
    for (const Role role : all_roles) operand_of(call, role) = operand_of(series.call, role);
    series.place(index, call);
    redirect(call);
  };
}

void Windows::publish() const {
  if (windows_[Role::out].first != nullptr && !queue_->device.traits.is_cpu) {
    runtime::publish(*queue_, windows_[Role::out].buffer);
  }
}

// Operands whose pages overlap get one buffer, since OpenCL does not define what two would do.
void Windows::open(const PerRole<HostRange>& ranges) {
  std::vector<Role> roles;
  std::ranges::copy_if(all_roles, std::back_inserter(roles),
                       [&](Role role) { return ranges[role].first != nullptr; });
  std::ranges::sort(roles, std::less{}, [&](Role role) { return ranges[role].first; });
  for (auto first = roles.begin(); first != roles.end();) {
    HostRange pages = whole_pages(ranges[*first]);
    auto end = first;
    for (; end != roles.end() && std::less{}(ranges[*end].first, pages.end); ++end) {
      include(pages, whole_pages(ranges[*end]));
    }
    const Window window{
        .buffer = runtime::window_on(
            *queue_, {pages.first, static_cast<std::size_t>(bytes_between(pages.first, pages.end))},
            std::find(first, end, Role::out) != end),
        .first = pages.first};
    for (; first != end; ++first) windows_[*first] = window;
  }
}

void Windows::redirect(Call& call) const {
  for (const Role role : all_roles) {
    const Window& window = windows_[role];
    if (window.first == nullptr) continue;
    Operand& operand = operand_of(call, role);
    operand.layout.offset +=
        bytes_between(window.first, operand.host) / core::size_of(element_type(call, role));
    operand.host = nullptr;
    operand.buffer = window.buffer();
  }
}

} // namespace gemmsmith::execute
