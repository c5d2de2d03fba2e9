#include "execute/preparation.hpp"

#include "core/log.hpp"
#include "core/text.hpp"
#include "execute/launch.hpp"
#include "kernels/common/packing.hpp"
#include "plan/prepacking.hpp"

namespace gemmsmith::execute {
namespace {

using core::Layout;

/// A product of which the operand is A, and that has no B.
Call call_with_lines_of(const PreparedOperand& operand, Side side) {
  const Layout lines = side == Side::left ? operand.layout : core::transposed(operand.layout);
  // Nothing is stored, but each argument needs a buffer.
  return {.types = core::types_for(operand.type),
          .a = {.buffer = operand.elements(), .layout = lines},
          .b = {.layout = {.rows = lines.cols}},
          .out = {.buffer = operand.elements(), .layout = {.rows = lines.rows}}};
}

Index bytes_for(const Layout& copy, Type type, const core::DeviceTraits& device) {
  const auto reach =
      core::is_empty(copy) ? core::Reach{.first = 0, .last = 0} : core::reach_of(copy);
  if (!reach || reach->last >= device.max_allocation_bytes / core::size_of(type)) {
    core::fail(Status::out_of_memory,
               "a matrix of {} by {} is past the {} that {} can allocate at once", copy.rows,
               copy.cols, core::format_byte_size(device.max_allocation_bytes), device.name);
  }
  return (reach->last + 1) * core::size_of(type);
}

} // namespace

PreparedOperand copy_of(Team& team, const Preparation& request) {
  Engine& engine = team.engine();
  const Layout layout = aligned_copy_of(request.matrix.layout, request.type);
  const Index bytes = bytes_for(layout, request.type, engine.device());
  const PreparedOperand operand{.type = request.type,
                                .elements = engine.pool().allocate_outside(bytes),
                                .layout = layout,
                                .conjugate = request.matrix.conjugate,
                                .bytes = bytes};
  const Call copying = copy_call(request, {.buffer = operand.elements(), .layout = layout});
  runtime::wait_for(team.multiply(copying).event);
  return operand;
}

void check_request(const Preparation& request, const core::DeviceTraits& device) {
  core::check_accuracy(request.accuracy);
  plan::require_support(request.type, device);
  const Index rows = request.matrix.layout.rows, cols = request.matrix.layout.cols;
  if (std::min(rows, cols) < 0 || std::max(rows, cols) > core::max_extent) {
    core::refuse("the matrix is {} by {}, but each size must be from 0 to 2^40", rows, cols);
  }
  if (is_compressed(request.matrix) || is_factored(request.matrix)) {
    core::refuse("the matrix is a {} operand, which cannot be prepared again",
                 is_factored(request.matrix) ? "factored" : "compressed");
  }
}

Call copy_call(const Preparation& request, const Operand& to) {
  Call call = copy_call(request.matrix, request.type, to, request.type);
  call.c.conjugate = false;
  call.wait_list = request.wait_list;
  call.c_name = "the matrix";
  return call;
}

PreparedOperand prepare_operand(Team& team, const Preparation& request) {
  Engine& engine = team.engine();
  check_request(request, engine.device());
  PreparedOperand operand = copy_of(team, request);
  const auto form = plan::prepacked_form(problem_of(call_with_lines_of(operand, request.side)),
                                         request.accuracy, engine.device(), engine.constraints());
  try {
    if (form) pack_operand(engine, operand, request.side, *form);
  } catch (const Error& error) {
    core::log_warning(fmt::format("each call will pack this operand anew: {}", error.what()));
  }
  return operand;
}

void pack_operand(Engine& engine, PreparedOperand& operand, Side side, Precision precision) {
  Call call = call_with_lines_of(operand, side);
  call.shortcut = precision;
  call.types.sum = Type::f32;
  const core::Problem problem = problem_of(call);
  const kernels::Prepacking packing = kernels::prepacking(problem, engine.device());
  const cl::Buffer buffer = engine.pool().allocate_outside(packing.geometry.scratch_bytes);

  const auto run = [&](const Entry& entry, const runtime::Queue& queue, const Call& what) {
    set_arguments(entry.kernel, what, problem, packing.geometry, buffer());
    cl::Event done;
    launch(queue.commands, entry.kernel, packing.geometry.groups.front(), entry.group_size, {},
           &done);
    runtime::wait_for(done);
  };
  const auto rehearse = [&](const std::vector<Entry>& fresh, const runtime::Queue& aside) {
    run(fresh.front(), aside, {.types = call.types});
  };
  run(build_entries(engine.programs(), packing.program, rehearse).front(), engine.queue(), call);
  operand.packed = {.buffer = buffer, .precision = precision, .lines = call.a.layout};
  operand.bytes += packing.geometry.scratch_bytes;
}

} // namespace gemmsmith::execute
