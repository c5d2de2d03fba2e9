// How a call with host operands is cut into tiles, and how each device is fed with them. Pure.
#pragma once

#include "plan/planner.hpp"

#include <optional>
#include <span>
#include <vector>

namespace gemmsmith::plan {

/// What a device has been seen to do with calls like this one.
struct Pace {
  double slowness = 1;         ///< its kernels' measured time over the predicted
  double bytes_per_second = 0; ///< of its link, each way; zero until that is measured
  bool is_measured = false;    ///< whether `slowness` is more than a guess
};

/// A device that may take part in a call.
struct Member {
  const DeviceTraits* device = nullptr;
  Constraints constraints{};
  Index staging_bytes = 0;     ///< for all of its slots together
  bool works_in_place = false; ///< whether its kernels can reach the host's memory
  Pace pace{};
  /// Under a fixed split every member has one, and nothing depends on any pace.
  std::optional<double> share{};
};

/// Where the operands lie that are on the host. The others are unused, or already on the one
/// device.
struct HostOperands {
  std::optional<core::Layout> a{}, b{}, c{}, out{}, bias{};
};

struct HostProduct {
  Problem problem; ///< with the strides that the caller gave
  HostOperands on_host;
  /// Then a tile that may have to be redone elsewhere is never written in place.
  bool overwrites_c = false;
  bool caller_may_redo = false; ///< as another member may
  /// Then a cut of k costs the shortcut.
  bool has_tolerance = false;
  /// Its algorithm saves work within a tile only, and the more the larger that is.
  bool wants_large_tiles = false;
};

/// Many products, of which a tile is a run. Its slot has all of their host operands.
struct HostBatch {
  Problem problem;         ///< of the largest product, with the count of all
  double shared_bytes = 0; ///< that every slot holds, and that go to it once
  double input_bytes = 0;  ///< that go to the device for each product
  double output_bytes = 0; ///< that come back for each
  double slot_bytes = 0;   ///< that each takes in a slot
  Index most_per_tile = 1;
  bool overwrites_c = false;
};

/// How one device computes tiles. Each slot is a buffer of its own.
///
/// A tile goes in passes over `depth` steps of k. A pass needs a panel of A and one of B, which
/// stay in their slots until those are wanted for others; see PanelCache. A tile has a slot for its
/// output, C, bias and carry from its first upload to its download, and no more tiles than there
/// are such slots are under way at once.
struct Route {
  Index depth = 0;
  bool reads_in_place = false, writes_in_place = false;
  int a_slots = 0, b_slots = 0; ///< none for an operand that is not copied
  int tile_slots = 1;
  Index a_slot_bytes = 0, b_slot_bytes = 0, tile_slot_bytes = 0; ///< any may be zero
  /// Predicted for a whole tile over all of k, whatever the device's pace.
  double kernel_seconds = 0;
  Index passes = 1;
  double input_bytes = 0, output_bytes = 0; ///< that travel for a whole tile, besides its panels
  Index band_rows = 1; ///< it takes tiles column by column, in bands of so many rows of them
  double part = 1;     ///< of the output, that it is meant to compute

  bool operator==(const Route&) const = default;
};

constexpr Index bytes_of_slots(const Route& route) {
  return route.a_slots * route.a_slot_bytes + route.b_slots * route.b_slot_bytes +
         route.tile_slots * route.tile_slot_bytes;
}

/// A batch is one column, with a row for each product.
struct Tiling {
  Index rows = 0, cols = 0;
  Index tile_rows = 0, tile_cols = 0;
  std::vector<std::optional<Route>> routes; ///< for each member; none for one that is left out

  bool operator==(const Tiling&) const = default;
};

/// The rows of tiles.
constexpr Index tiles_down(const Tiling& tiling) {
  return core::ceil_div(tiling.rows, tiling.tile_rows);
}

constexpr Index tiles_across(const Tiling& tiling) {
  return core::ceil_div(tiling.cols, tiling.tile_cols);
}

/// Counted in tiles.
struct Tile {
  Index row = 0, col = 0;

  bool operator==(const Tile&) const = default;
};

/// Where in a tile's slot each thing begins, in bytes. C has the output's place if their types
/// agree and both are copied.
struct TilePlaces {
  Index c = 0, out = 0, carry = 0, bias = 0;
  Index end = 0;
};

TilePlaces tile_places(const HostProduct& product, const Tiling& tiling, const Route& route);

/// The tiling that should finish first. Fails with Status::out_of_memory if no member has room for
/// one element of each operand.
Tiling tiling_for(const HostProduct& product, std::span<const Member> members);

/// Nothing if the products had better go one by one, each cut into tiles of its own: because one
/// fits no member's slots, or because they are too few to share or to overlap.
std::optional<Tiling> tiling_for(const HostBatch& batch, std::span<const Member> members);

} // namespace gemmsmith::plan
