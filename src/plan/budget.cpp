#include "plan/budget.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace gemmsmith::plan {
namespace {

/// Packing more than this at once gains little, and a context keeps its scratch. A GPU's holds
/// split operands of 8192 by 16384.
constexpr core::Index most_useful_on_cpu = core::Index{256} << 20;
constexpr core::Index most_useful_on_gpu = core::Index{1025} << 20;
/// Holds a tentative result of 8192 by 8192 in f32 with its probes; larger ones go in panels.
constexpr core::Index most_useful_checking = core::Index{320} << 20;
/// Serves Strassen's algorithm on all of 32768 cubed in f32.
constexpr core::Index most_useful_workspace = core::Index{4} << 30;

} // namespace

Budget budget_for(const core::DeviceTraits& device, core::Index memory_limit) {
  if (memory_limit == 0) {
    const auto setting = core::environment("GEMMSMITH_MEMORY_LIMIT");
    memory_limit =
        setting ? core::parse_byte_size(*setting, "GEMMSMITH_MEMORY_LIMIT") : device.global_bytes;
  }
  const core::Index total = std::min(memory_limit, device.global_bytes);
  // Outgrown scratch that queued calls still hold may take another quarter.
  const core::Index scratch = std::min({total / 4, device.max_allocation_bytes,
                                        device.is_cpu ? most_useful_on_cpu : most_useful_on_gpu});
  const core::Index checking =
      std::min({total / 8, device.max_allocation_bytes, most_useful_checking});
  // What scratch leaves of its half. Outgrown workspace, too, may take as much again.
  const core::Index spare = total / 2 - 2 * scratch, for_workspace = std::max(spare, total / 16);
  const core::Index staging = total / 2 - checking - (for_workspace - spare);
  return {.scratch = scratch,
          .staging = std::min(staging, device.max_allocation_bytes),
          .checking = checking,
          .workspace =
              std::min({for_workspace / 2, device.max_allocation_bytes, most_useful_workspace})};
}

} // namespace gemmsmith::plan
