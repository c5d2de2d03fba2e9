#pragma once

#include "core/arithmetic.hpp"

#include <algorithm>
#include <vector>

namespace gemmsmith::plan {

/// Which panels of one operand a device holds. The one that was used longest ago gives way.
///
/// That would keep nothing of a line that has more passes than there are slots. So once such a line
/// fills them, two slots take turns and the others keep panels that are spread evenly over it.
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

  /// Of the `passes` panels of a line that is used again and again, how many stay.
  static constexpr core::Index kept(int slots, core::Index passes) {
    if (slots >= passes) return passes;
    return slots > most_that_stream ? slots - 2 : 0;
  }

  explicit PanelCache(int slots) : slots_(static_cast<std::size_t>(slots)) {}

  /// How many panels it has of the lines from `first` to before `end`.
  [[nodiscard]] core::Index count_of_lines(core::Index first, core::Index end) const {
    return std::ranges::count_if(slots_, [&](const Slot& slot) {
      return slot.panel.line >= first && slot.panel.line < end;
    });
  }

  /// `step` counts the device's passes, from 0. There must be a slot.
  Use use(const Panel& panel, core::Index step) {
    auto slot = std::ranges::find(slots_, panel, &Slot::panel);
    const bool is_held = slot != slots_.end();
    if (!is_held) {
      slot = victim_for(panel);
      newest_ = panel;
    }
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

  static constexpr int most_that_stream = 3;

  std::vector<Slot>::iterator victim_for(const Panel& panel) {
    const auto is_of_line = [&](const Slot& slot) { return slot.panel.line == panel.line; };
    if (std::ssize(slots_) <= most_that_stream || !std::ranges::all_of(slots_, is_of_line)) {
      return std::ranges::min_element(slots_, {}, &Slot::step);
    }
    // Multiples of the golden ratio fall evenly, however many of the least are taken.
    return std::ranges::max_element(slots_, {}, [this](const Slot& slot) {
      return slot.panel == newest_ ? 0 : static_cast<std::uint32_t>(slot.panel.pass) * 0x9e3779b9U;
    });
  }

  std::vector<Slot> slots_;
  Panel newest_;
};

} // namespace gemmsmith::plan
