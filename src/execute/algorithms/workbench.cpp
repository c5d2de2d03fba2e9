#include "execute/algorithms/workbench.hpp"

#include "execute/launch.hpp"
#include "execute/roles.hpp"
#include "kernels/projection/projection.hpp"
#include "kernels/sum/sum.hpp"

#include <utility>

namespace gemmsmith::execute {
namespace {

namespace projection = kernels::projection;

/// From the first element to the last.
std::size_t span_of(const core::Layout& layout) {
  return static_cast<std::size_t>((layout.rows - 1) * layout.row_stride + layout.cols);
}

} // namespace

Workbench::Workbench(Executor& executor, Index budget_bytes, Enqueue enqueue)
    : budget_bytes_(budget_bytes), enqueue_(std::move(enqueue)), sequence_(executor.queue()),
      kernels_(executor.queue().device.traits, executor.programs()),
      memory_(executor.pool(), runtime::Pool::Purpose::workspace, budget_bytes) {}

void Workbench::reserve(Index bytes) { workspace_ = memory_.reserve(sequence_.queue(), bytes); }

Completion Workbench::multiply(Call call) {
  for (const Role role : all_roles) {
    core::Layout& layout = operand_of(call, role).layout;
    layout = core::canonical(layout);
  }
  call.wait_list = sequence_.wait_list();
  Completion done = enqueue_(call);
  sequence_.follow(done.event);
  return done;
}

void Workbench::add(Call call) {
  if (core::is_column_major(call.out.layout)) {
    for (const Role role : all_roles) operand_of(call, role) = transposed(operand_of(call, role));
  }
  const core::Problem problem = problem_of(call);
  const Entry& adder = kernels_.adder(problem);
  const kernels::Geometry geometry =
      kernels::sum::geometry(problem, sequence_.queue().device.traits);
  set_arguments(adder.kernel, call, problem, geometry, nullptr);
  sequence_.launch(adder, geometry.groups.front());
}

void Workbench::draw_signs(Type real, Index offset, Index count, Index first) {
  constexpr Index seed = 0x9e3779b9;
  // Signs are signs in any order, so these may as well be the rows of a sketch.
  const Index rows = count / projection::probes;
  const Entry& entry = kernels_.sketches(real).draw_signs;
  set_all(entry, Long4{rows, offset, seed + first / projection::probes}, workspace_);
  sequence_.launch(entry, projection::sketch_groups(rows, sequence_.queue().device.traits));
}

std::vector<double> Workbench::download(Type real, const core::Layout& layout) {
  std::vector<double> values;
  core::with_real(real, [&]<class Real>(Real) {
    std::vector<Real> raw(span_of(layout));
    sequence_.download(workspace_, layout.offset * core::size_of(real),
                       std::as_writable_bytes(std::span{raw}));
    for (Index row = 0; row < layout.rows; ++row) {
      const auto first = raw.begin() + row * layout.row_stride;
      values.insert(values.end(), first, first + layout.cols);
    }
  });
  return values;
}

void Workbench::upload(Type real, const core::Layout& layout, std::span<const double> values) {
  core::with_real(real, [&]<class Real>(Real) {
    std::vector<Real> raw(span_of(layout));
    for (Index row = 0; row < layout.rows; ++row) {
      const auto first = values.begin() + row * layout.cols;
      std::transform(first, first + layout.cols, raw.begin() + row * layout.row_stride,
                     [](double value) { return static_cast<Real>(value); });
    }
    sequence_.upload(workspace_, layout.offset * core::size_of(real),
                     std::as_bytes(std::span{raw}));
  });
}

void Workbench::recover(const Error& cause) {
  // Some drivers allocate a buffer only at its first use.
  if (cause.status() == Status::out_of_memory) memory_.give_up().retire();
  sequence_.follow_all();
}

void Workbench::trim() {
  sequence_.follow_all();
  sequence_.wait();
  memory_.give_up().retire();
}

} // namespace gemmsmith::execute
