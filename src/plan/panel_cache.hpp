#pragma once

#include "core/arithmetic.hpp"

#include <algorithm>
#include <vector>

namespace gemmsmith::plan {

/// Which panels of one operand a device holds. The one that was used longest ago gives way.
class PanelCache {
 public:
  struct Panel {
    core::Index line = 0; ///< the tile's row for A, and its column for B
    core::Index pass = 0;

    bool operator==(const Panel&) const = default;
  };

  struct Use {
    std::size_t slot = 0;
    bool is_held = false; ///< else it must be uploaded, once `previous_step` is done with the slot
    core::Index previous_step = -1;
  };

  explicit PanelCache(int slots) : slots_(static_cast<std::size_t>(slots)) {}

  [[nodiscard]] bool holds(const Panel& panel) const {
    return std::ranges::find(slots_, panel, &Slot::panel) != slots_.end();
  }

  /// `step` counts the device's passes, from 0. There must be a slot.
  Use use(const Panel& panel, core::Index step) {
    auto slot = std::ranges::find(slots_, panel, &Slot::panel);
    const bool is_held = slot != slots_.end();
    if (!is_held) slot = std::ranges::min_element(slots_, {}, &Slot::step);
    const core::Index previous_step = slot->step;
    *slot = {.panel = panel, .step = step};
    return {.slot = static_cast<std::size_t>(slot - slots_.begin()),
            .is_held = is_held,
            .previous_step = previous_step};
  }

 private:
  struct Slot {
    Panel panel{.line = -1};
    core::Index step = -1;
  };

  std::vector<Slot> slots_;
};

} // namespace gemmsmith::plan
