// What limits the waves that one of AMD's chips keeps in flight.
#pragma once

#include "core/arithmetic.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace gemmsmith::inspect {

using core::Index;

/// A core is four SIMDs and their local memory: a compute unit of GCN, or a pair of RDNA's.
struct Chip {
  std::string_view target;
  int wave_width;
  int most_waves;          ///< on a SIMD
  int vgprs, vgpr_granule; ///< for each lane of a SIMD
  int sgprs;               ///< of a SIMD; 0 if every wave has its own
  int local_kib;           ///< of a core
  int barriers;            ///< of a core: a group of several waves takes one
  bool counts_stores;      ///< whether s_waitcnt vmcnt counts stores among the loads
};

// NOLINTBEGIN(modernize-use-designated-initializers)
// clang-format off
inline constexpr std::array<Chip, 3> chips{{
  //          wave waves  vgprs     sgprs local barriers
  {"gfx803",    64,   10,  256,  4,   800,   64,   16, true},
  {"gfx900",    64,   10,  256,  4,   800,   64,   16, true},
  {"gfx1030",   32,   16, 1024, 16,     0,  128,   32, false},
}};
// clang-format on
// NOLINTEND(modernize-use-designated-initializers)

inline const Chip& chip_named(std::string_view target) {
  for (const Chip& chip : chips) {
    if (chip.target == target) return chip;
  }
  core::refuse("no chip is called '{}'", core::excerpt(target));
}

struct Resources {
  int vgprs = 0, sgprs = 0;
  int scratch_bytes = 0; ///< of a work-item
  int lds_bytes = 0;     ///< of a work-group
};

struct Occupancy {
  double waves_per_simd = 0; ///< the mean over a core, which holds only whole groups
  std::string_view limit;    ///< what it runs out of
};

inline Occupancy occupancy(const Chip& chip, const Resources& used, int group_size) {
  constexpr Index simds = 4, sgpr_granule = 16, lds_granule = 512, unlimited = 1 << 20;
  const Index waves = core::ceil_div(group_size, chip.wave_width);
  const auto fitting = [](Index room, Index need, Index granule) {
    return room > 0 && need > 0 ? room / core::round_up(need, granule) : Index{unlimited};
  };
  using Limit = std::pair<Index, std::string_view>;
  const Limit tightest = std::ranges::min(
      {Limit{simds * chip.most_waves / waves, "wave slots"},
       Limit{simds * fitting(chip.vgprs, used.vgprs, chip.vgpr_granule) / waves,
             "vector registers"},
       Limit{simds * fitting(chip.sgprs, used.sgprs, sgpr_granule) / waves, "scalar registers"},
       Limit{fitting(Index{chip.local_kib} << 10, used.lds_bytes, lds_granule), "local memory"},
       Limit{waves > 1 ? chip.barriers : unlimited, "barriers"}},
      {}, &Limit::first);
  return {.waves_per_simd = static_cast<double>(tightest.first * waves) / simds,
          .limit = tightest.second};
}

} // namespace gemmsmith::inspect
