#include "execute/stager.hpp"

#include "core/text.hpp"
#include "execute/host_copy.hpp"
#include "execute/progress.hpp"
#include "execute/roles.hpp"

#include <utility>

namespace gemmsmith::execute {
namespace {

using core::Shape;

/// More than this goes back to the device after each call, for others to use.
constexpr Index most_kept_bytes = Index{256} << 20;

/// A number of bytes for each of the things that share the staging buffer, which lie in this order.
template <class Bytes>
struct PerPlace {
  Bytes a = 0, b = 0, c = 0, out = 0, carry = 0, bias = 0;
};

constexpr Index most_padding = 5 * Index{core::widest_load_bytes};

bool c_shares_the_outputs_place(const Call& call) {
  return call.out.host != nullptr && call.types.addend == call.types.output;
}

/// Doubles, since broadcast operands can have more bytes than an Index counts.
PerPlace<double> sizes_for(const Call& call, const Shape& panel) {
  const auto bytes = [](bool staged, Index rows, Index cols, Type type) {
    return staged ? static_cast<double>(rows) * static_cast<double>(cols) * core::size_of(type) : 0;
  };
  const auto [m, n, k] = panel;
  const core::Types& types = call.types;
  const core::Layout bias = without_repeats(core::sub_matrix(call.bias.layout, 0, 0, m, n));
  return {
      .a = bytes(call.a.host != nullptr, m, k, types.operand),
      .b = bytes(call.b.host != nullptr, k, n, types.operand),
      .c = bytes(call.c.host != nullptr && !c_shares_the_outputs_place(call), m, n, types.addend),
      .out = bytes(call.out.host != nullptr, m, n, types.output),
      .carry =
          bytes(k < shape_of(call).k && core::needs_carry(types), m, n, core::total_type(types)),
      .bias =
          bytes(call.bias.host != nullptr, bias.rows, bias.cols, element_type(call, Role::bias))};
}

double staged_bytes(const Call& call, const Shape& panel) {
  const auto [a, b, c, out, carry, bias] = sizes_for(call, panel);
  return a + b + c + out + carry + bias;
}

struct Places {
  PerPlace<Index> start;
  Index end = 0;
};

Places places_for(const Call& call, const Shape& panel) {
  Index end = 0;
  const auto place = [&end](double bytes) {
    const Index start = core::round_up(end, core::widest_load_bytes);
    end = start + static_cast<Index>(bytes);
    return start;
  };
  const auto [a, b, c, out, carry, bias] = sizes_for(call, panel);
  PerPlace<Index> start{.a = place(a),
                        .b = place(b),
                        .c = place(c),
                        .out = place(out),
                        .carry = place(carry),
                        .bias = place(bias)};
  if (c_shares_the_outputs_place(call)) start.c = start.out;
  return {.start = start, .end = end};
}

/// Halves whichever axis frees the most memory, until the staged operands fit.
Shape largest_panel(const Call& call, Index budget_bytes) {
  const Index room = budget_bytes - most_padding;
  Shape panel = shape_of(call);
  while (staged_bytes(call, panel) > static_cast<double>(room)) {
    Shape best = panel;
    for (const auto axis : core::axes) {
      Shape halved = panel;
      const Index half = core::ceil_div(panel.*axis, 2);
      // Whole tiles and aligned rows, where the panel is large enough to care.
      halved.*axis = half > 256 ? core::round_up(half, 128) : half;
      if (staged_bytes(call, halved) < staged_bytes(call, best)) best = halved;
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
Operand stand_in(const Operand& host, cl_mem staging, Index place, Type type, bool by_columns) {
  core::Layout layout = core::dense_operand(host.layout.rows, host.layout.cols, by_columns);
  layout.offset = place / core::size_of(type);
  return {.buffer = staging, .layout = core::canonical(layout), .conjugate = host.conjugate};
}

/// Moves panels between the host and their places in the staging buffer.
class PanelMover {
 public:
  PanelMover(const runtime::Queue& queue, cl_mem staging, const PerPlace<Index>& places)
      : queue_(queue), staging_(staging), places_(places) {}

  /// `part` with its host operands uploaded and replaced by their stand-ins.
  Call staged(Call part, bool continues_k) {
    stage_input(part.a, places_.a, held_a_, part.types.operand);
    stage_input(part.b, places_.b, held_b_, part.types.operand);
    if (part.bias.host != nullptr) {
      part.bias.layout = without_repeats(part.bias.layout);
      stage_input(part.bias, places_.bias, held_bias_, element_type(part, Role::bias));
      part.bias.layout.rows = part.out.layout.rows;
      part.bias.layout.cols = part.out.layout.cols;
    }
    if (part.c.host != nullptr) {
      // After the first pass, C is what the passes before left in the output's place.
      const Operand c = stand_in(part.c, staging_, continues_k ? places_.out : places_.c,
                                 part.types.addend, false);
      if (!continues_k) copy_to_device(queue_, part.c, c, part.types.addend);
      part.c = c;
    }
    if (part.out.host != nullptr)
      part.out = stand_in(part.out, staging_, places_.out, part.types.output, false);
    part.wait_list = {};
    return part;
  }

 private:
  void stage_input(Operand& operand, Index place, core::Layout& held, Type type) {
    if (operand.host == nullptr) return;
    const Operand staged =
        stand_in(operand, staging_, place, type, core::is_column_major(operand.layout));
    if (std::exchange(held, operand.layout) != operand.layout) {
      copy_to_device(queue_, operand, staged, type);
    }
    operand = staged;
  }

  const runtime::Queue& queue_;
  cl_mem staging_;
  PerPlace<Index> places_;
  core::Layout held_a_, held_b_, held_bias_;
};

} // namespace

Stager::Stager(runtime::Queue queue, Index budget_bytes)
    : queue_(std::move(queue)), budget_bytes_(budget_bytes) {}

Stager::Turn Stager::take_turn(Index bytes, std::span<const cl_event> wait_list) {
  wait_for_earlier_work(queue_, wait_list);
  Turn turn{.lock = std::unique_lock(mutex_), .staging = staging_.reserve(queue_, bytes)};
  if (staging_.bytes() > most_kept_bytes) staging_.release();
  return turn;
}

void Stager::run(const Call& call, const Multiply& multiply) {
  const Shape shape = shape_of(call);
  const Shape panel = largest_panel(call, budget_bytes_);
  const Places places = places_for(call, panel);
  const Turn turn = take_turn(places.end, call.wait_list);
  const cl::Buffer& staging = turn.staging;
  PanelMover mover(queue_, staging(), places.start);

  Progress progress;
  const auto compute_panel = [&](const core::Block& block) {
    const Call part = sub_call(call, block, {.buffer = staging(), .start = places.start.carry});
    const Call staged = mover.staged(part, block.start.k > 0);
    try {
      multiply(staged, block);
    } catch (const PartlyDone& inner) {
      // What reached only the staging buffer is not done.
      if (call.out.host == nullptr) progress.add_within(block, inner.done(), call);
      throw Error(inner.cause());
    }
    if (call.out.host == nullptr) {
      progress.add_pass(block, call);
    } else if (block.start.k + block.size.k == shape.k) {
      copy_to_host(queue_, staged.out, part.out, call.types.output);
      progress.add_if_last(block, call);
    }
  };
  try {
    core::for_each_panel({.start = {}, .size = shape}, panel, compute_panel);
  } catch (const Error& error) {
    progress.fail(error, call);
  }
}

} // namespace gemmsmith::execute
