#include "execute/stager.hpp"

#include "core/text.hpp"
#include "execute/host_copy.hpp"
#include "execute/progress.hpp"

#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Shape;

/// More than this goes back to the device after each call, for others to use.
constexpr Index most_kept_bytes = Index{256} << 20;

/// Where panels of the host operands lie in the staging buffer, in elements. C and the output
/// share a place.
struct Places {
  Index a = 0, b = 0, c = 0, end = 0;
};

bool stages_c(const Call& call) { return call.c.host != nullptr || call.out.host != nullptr; }

/// A double, since broadcast operands can have more elements than an Index counts.
double staged_elements(const Call& call, const Shape& panel) {
  const auto area = [](bool staged, Index rows, Index cols) {
    return staged ? static_cast<double>(rows) * static_cast<double>(cols) : 0;
  };
  return area(call.a.host != nullptr, panel.m, panel.k) +
         area(call.b.host != nullptr, panel.k, panel.n) + area(stages_c(call), panel.m, panel.n);
}

Places places_for(const Call& call, const Shape& panel) {
  const Index aligned = core::widest_load_bytes / core::size_of(call.type);
  Places places;
  places.b = call.a.host != nullptr ? core::round_up(panel.m * panel.k, aligned) : 0;
  places.c = places.b + (call.b.host != nullptr ? core::round_up(panel.k * panel.n, aligned) : 0);
  places.end = places.c + (stages_c(call) ? panel.m * panel.n : 0);
  return places;
}

/// Halves whichever axis frees the most memory, until the staged operands fit.
Shape largest_panel(const Call& call, Index budget_bytes) {
  const Index room = (budget_bytes - 2 * Index{core::widest_load_bytes}) / core::size_of(call.type);
  Shape panel = shape_of(call);
  while (staged_elements(call, panel) > static_cast<double>(room)) {
    Shape best = panel;
    for (const auto axis : core::axes) {
      Shape halved = panel;
      const Index half = core::ceil_div(panel.*axis, 2);
      // Whole tiles and aligned rows, where the panel is large enough to care.
      halved.*axis = half > 256 ? core::round_up(half, 128) : half;
      if (staged_elements(call, halved) < staged_elements(call, best)) best = halved;
    }
    if (best == panel) {
      core::fail(Status::out_of_memory,
                 "the memory limit leaves {} for host operands, too little for one element of each",
                 core::format_byte_size(budget_bytes));
    }
    panel = best;
  }
  return panel;
}

/// A dense stand-in for `host`, in the same order so that copying is sequential.
Operand stand_in(const Operand& host, cl_mem staging, Index place, bool by_columns) {
  core::Layout layout = core::dense_operand(host.layout.rows, host.layout.cols, by_columns);
  layout.offset = place;
  return {.buffer = staging, .layout = core::canonical(layout)};
}

/// Moves panels between the host and their places in the staging buffer.
class PanelMover {
 public:
  PanelMover(const runtime::Queue& queue, cl_mem staging, const Places& places)
      : queue_(queue), staging_(staging), places_(places) {}

  /// `part` with its host operands uploaded and replaced by their stand-ins.
  Call staged(Call part, bool continues_k) {
    stage_input(part.a, places_.a, held_a_, part.type);
    stage_input(part.b, places_.b, held_b_, part.type);
    const Operand c_place = stand_in(part.out, staging_, places_.c, false);
    if (part.c.host != nullptr) {
      if (!continues_k) copy_to_device(queue_, part.c, c_place, part.type);
      part.c = c_place;
    }
    if (part.out.host != nullptr) part.out = c_place;
    part.wait_list = {};
    return part;
  }

 private:
  void stage_input(Operand& operand, Index place, core::Layout& held, Type type) {
    if (operand.host == nullptr) return;
    const Operand staged =
        stand_in(operand, staging_, place, core::is_column_major(operand.layout));
    if (std::exchange(held, operand.layout) != operand.layout) {
      copy_to_device(queue_, operand, staged, type);
    }
    operand = staged;
  }

  const runtime::Queue& queue_;
  cl_mem staging_;
  Places places_;
  core::Layout held_a_, held_b_;
};

/// Earlier commands may still be filling the host's memory, or reading it.
void wait_for_earlier_work(const runtime::Queue& queue, std::span<const cl_event> wait_list) {
  for (cl_event event : wait_list) runtime::wait_for(cl::Event(event, /*retainObject=*/true));
  if (queue.in_order) runtime::check(queue.commands.finish(), "waiting for the queue");
}

} // namespace

Stager::Stager(runtime::Queue queue, Index budget_bytes)
    : queue_(std::move(queue)), budget_bytes_(budget_bytes) {}

void Stager::run(const Call& call, const Multiply& multiply) {
  const Shape shape = shape_of(call);
  const Shape panel = largest_panel(call, budget_bytes_);
  const Places places = places_for(call, panel);
  wait_for_earlier_work(queue_, call.wait_list);

  const std::scoped_lock lock(mutex_);
  const cl::Buffer staging = staging_.reserve(queue_, places.end * core::size_of(call.type));
  if (staging_.bytes() > most_kept_bytes) staging_.release();
  PanelMover mover(queue_, staging(), places);

  Progress progress;
  const auto compute_panel = [&](const core::Block& block) {
    const Call part = sub_call(call, block);
    const Call staged = mover.staged(part, block.start.k > 0);
    try {
      multiply(staged);
    } catch (const PartlyDone& inner) {
      // What reached only the staging buffer is not done.
      for (core::Block done : inner.done()) {
        for (const auto axis : core::axes) done.start.*axis += block.start.*axis;
        if (call.out.host == nullptr) progress.add(done);
      }
      throw Error(inner.cause());
    }
    if (call.out.host == nullptr) {
      progress.add(block);
    } else if (block.start.k + block.size.k == shape.k) {
      copy_to_host(queue_, staged.out, part.out, call.type);
      progress.add({.start = {.m = block.start.m, .n = block.start.n},
                    .size = {.m = block.size.m, .n = block.size.n, .k = shape.k}});
    }
  };
  try {
    core::for_each_panel({.start = {}, .size = shape}, panel, compute_panel);
  } catch (const Error& error) {
    progress.fail(error, call);
  }
}

} // namespace gemmsmith::execute
