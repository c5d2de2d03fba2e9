#pragma once

#include "core/layout.hpp"

namespace gemmsmith::plan {

/// Hands out the places of matrices in one buffer, each with lines that any load can start at. A
/// copy goes on from where the original stood, so what it hands out is free again once it is gone.
class Arena {
 public:
  /// What a side takes.
  static constexpr core::Index padded(core::Index extent) { return core::round_up(extent, 16); }

  core::Layout take(core::Index rows, core::Index cols, bool by_columns = false) {
    const core::Index height = padded(rows), width = padded(cols);
    core::Layout layout = core::dense_operand(height, width, by_columns);
    layout.offset = elements_;
    elements_ += height * width;
    return core::canonical(core::sub_matrix(layout, 0, 0, rows, cols));
  }

  [[nodiscard]] core::Index elements() const { return elements_; }

 private:
  core::Index elements_ = 0;
};

} // namespace gemmsmith::plan
