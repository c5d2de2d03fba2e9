#include "adapters/clblast/mixed_scalars.hpp"

#include <array>
#include <bit>
#include <map>

namespace gemmsmith::adapters {
namespace {

/// CLBlast's own uploads of the scalars and offsets take about as long as this many launches.
constexpr std::size_t few_parts = 16;
/// A GPU does about this many in the time that a launch takes.
constexpr double multiplies_worth_a_launch = 1 << 23;

class Events {
 public:
  Events() = default;
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    for (cl_event event : events_) {
      if (event != nullptr) clReleaseEvent(event);
    }
  }

  /// A place for one more, valid until the next.
  cl_event* add() { return &events_.emplace_back(); }

  /// On an out-of-order queue the last need not be the last to end.
  StatusCode join(cl_command_queue queue, cl_event* joint) const {
    return static_cast<StatusCode>(clEnqueueMarkerWithWaitList(
        queue, static_cast<cl_uint>(events_.size()), events_.data(), joint));
  }

 private:
  std::vector<cl_event> events_;
};

bool is_in_order(cl_command_queue queue) {
  cl_command_queue_properties properties = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr);
  return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

Call call_of(const Part& part, Call call, cl_event* event) {
  call.alpha = part.scalars.alpha;
  call.beta = part.scalars.beta;
  call.a.offsets = part.a_offsets.data();
  call.b.offsets = part.b_offsets.data();
  call.c.offsets = part.c_offsets.data();
  call.count = part.c_offsets.size();
  call.event = event;
  return call;
}

} // namespace

std::vector<Part> split_by_scalars(const Call& batch,
                                   const std::function<Scalars(std::size_t)>& scalars_of) {
  // Bits have an order, which NaN lacks.
  using Bits = std::array<std::uint64_t, 4>;
  std::map<Bits, std::size_t> places;
  std::vector<Part> parts;
  for (std::size_t product = 0; product < batch.count; ++product) {
    const Scalars scalars = scalars_of(product);
    const auto [place, is_new] = places.try_emplace(std::bit_cast<Bits>(scalars), parts.size());
    if (is_new) parts.push_back({.scalars = scalars});
    Part& part = parts[place->second];
    part.a_offsets.push_back(batch.a.offsets[product]);
    part.b_offsets.push_back(batch.b.offsets[product]);
    part.c_offsets.push_back(batch.c.offsets[product]);
  }
  return parts;
}

bool is_too_fragmented(const Call& batch, std::size_t parts) {
  // CLBlast sums halves as halves, if the device has them at all.
  if (parts <= few_parts || batch.type == GEMMSMITH_F16) return false;
  double multiplies = 1;
  for (const std::size_t size : {batch.count, batch.m, batch.n, batch.k})
    multiplies *= static_cast<double>(size);
  return multiplies / static_cast<double>(parts) < multiplies_worth_a_launch;
}

StatusCode multiply_parts(const Call& batch, const std::vector<Part>& parts, HandOver hand_over) {
  const bool needs_join = batch.event != nullptr && parts.size() > 1 && !is_in_order(batch.queue);
  Events events;
  for (const Part& part : parts) {
    cl_event* event = &part == &parts.back() ? batch.event : nullptr;
    if (needs_join) event = events.add();
    const StatusCode status = multiply(call_of(part, batch, event), hand_over);
    if (status != StatusCode::kSuccess) return status;
  }
  return needs_join ? events.join(batch.queue, batch.event) : StatusCode::kSuccess;
}

} // namespace gemmsmith::adapters
