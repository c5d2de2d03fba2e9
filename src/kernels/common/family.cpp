#include "kernels/common/family.hpp"

#include <fmt/format.h>

namespace gemmsmith::kernels {

std::optional<std::string> resource_objection(int threads, Index local_bytes,
                                              Index most_local_bytes, const DeviceTraits& device) {
  if (threads > device.max_group_size) {
    return fmt::format("it needs {} work-items in a group and the device allows {}", threads,
                       device.max_group_size);
  }
  if (local_bytes > most_local_bytes) {
    return fmt::format("it needs {} bytes of local memory and the device has {}", local_bytes,
                       most_local_bytes);
  }
  return std::nullopt;
}

} // namespace gemmsmith::kernels
