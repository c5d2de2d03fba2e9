// The skinny family's parameters, and what follows from them.
#pragma once

#include "kernels/common/job_time.hpp"

namespace gemmsmith::kernels::skinny {

struct Settings {
  int thin_is_b;              ///< 1 where n is the small extent, 0 where m is
  int thin;                   ///< lines of the thin operand in a tile
  int lanes_lines, lanes_k;   ///< work-items along the wide operand's lines, and along k
  int item_lines, item_depth; ///< a work-item's part of the wide operand in each stage
  int slices = 1, round = 0;  ///< as in Cuts
};

// NOLINTBEGIN(modernize-use-designated-initializers)
inline constexpr std::array<Field<Settings>, 8> fields{{
    {{"thin_is_b", 0, 1}, &Settings::thin_is_b},
    {{"thin", 1, 32}, &Settings::thin},
    {{"lanes_lines", 1, 256}, &Settings::lanes_lines},
    {{"lanes_k", 1, 256}, &Settings::lanes_k},
    {{"item_lines", 1, 16}, &Settings::item_lines},
    {{"item_depth", 4, 64}, &Settings::item_depth},
    {slices_parameter, &Settings::slices},
    {round_parameter, &Settings::round},
}};
// NOLINTEND(modernize-use-designated-initializers)

constexpr int threads(const Settings& s) { return s.lanes_lines * s.lanes_k; }
constexpr int tile_lines(const Settings& s) { return s.lanes_lines * s.item_lines; }
constexpr int stage_depth(const Settings& s) { return s.lanes_k * s.item_depth; }
constexpr Cuts cuts_of(const Settings& s) { return {.slices = s.slices, .round = s.round}; }

constexpr Shape tile_of(const Settings& s) {
  return {.m = s.thin_is_b == 1 ? tile_lines(s) : s.thin,
          .n = s.thin_is_b == 1 ? s.thin : tile_lines(s),
          .k = stage_depth(s)};
}

/// A problem's operands by their parts in the kernel.
struct Roles {
  core::Access thin, wide;
  Index thin_lines, wide_lines;
};

Roles roles_in(const Problem& problem, bool thin_is_b);

/// Elements in a load of the wide operand.
int load_width(const Settings& settings, const Problem& problem);

/// The thin lines whose sums local memory gathers at once.
int gathered_lines(const Settings& settings, const Problem& problem);

Index local_numbers(const Settings& settings, const Problem& problem);
Index local_bytes(const Settings& settings, const Problem& problem);

std::optional<std::string> objection(const Settings& settings, const Problem& problem,
                                     const DeviceTraits& device);

} // namespace gemmsmith::kernels::skinny
