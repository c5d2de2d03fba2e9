// The best route by which one member can compute tiles of a given shape.
#pragma once

#include "plan/route_time.hpp"

namespace gemmsmith::plan {

/// A call reports its progress, and notices that it is cancelled, between passes.
inline constexpr double longest_pass_seconds = 0.25;
/// Of a pass, since estimates multiply two extents and an element's size.
inline constexpr Index longest_side = Index{1} << 28;

/// Predicts a device's time for the parts of a problem, from the kernel that suits a large one.
class KernelClock {
 public:
  /// Asks no family, so it costs nothing, and gives the least that any kernel could take.
  KernelClock(const Problem& problem, const DeviceTraits& device);
  KernelClock(const HostProduct& product, const Member& member);
  KernelClock(const HostBatch& batch, const Member& member);

  /// Of one launch, on `count` products of that shape.
  [[nodiscard]] double seconds(const Shape& shape, Index count = 1) const;
  [[nodiscard]] double whole_seconds() const;

 private:
  void find_kernel(const Constraints& constraints);

  Problem problem_;
  const DeviceTraits* device_;
  std::optional<kernels::Kernel> kernel_;
};

/// A member, as one search sees it.
struct Bidder {
  const Member* member = nullptr;
  const KernelClock* clock = nullptr;
  Pace pace{}; ///< the default, where the tiling must not depend on it
  double part = 1;
  bool is_alone = true; ///< else another member may have to redo its tiles
};

struct Bid {
  Route route;
  Timing timing; ///< made worse for a route that has drawbacks besides its time
};

/// For a region of that extent. Nothing if the member has no room for such tiles. The tiling's
/// routes play no part.
std::optional<Bid> bid_for(const HostProduct& product, const Tiling& tiling, const Extent& extent,
                           const Bidder& bidder);
std::optional<Bid> bid_for(const HostBatch& batch, const Tiling& tiling, const Extent& extent,
                           const Bidder& bidder);

/// With one slot of each kind, and passes of `depth`, if there is room. It asks no clock.
std::optional<Route> bare_route(const HostProduct& product, const Tiling& tiling,
                                const Bidder& bidder, Index depth);

/// Gives the room that is left to further panels, which tiles outside its region may want.
void add_spare_slots(Route& route, const Tiling& tiling, const Member& member);

} // namespace gemmsmith::plan
