#include "execute/prober.hpp"

#include "execute/launch.hpp"
#include "kernels/projection/projection.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace gemmsmith::execute {
namespace {

namespace projection = kernels::projection;

/// Fixed, so that the same call on the same inputs makes the same choices.
constexpr cl_long seed = 0x5bd1e995;

// The entries of the sketches' program.
constexpr std::size_t draws = 0, adds_up = 1, compares = 2;

using Long4 = std::array<cl_long, 4>;
using Long8 = std::array<cl_long, 8>;

template <class... Values>
void set_all(const Entry& entry, const Values&... values) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  (runtime::check(clSetKernelArg(entry.kernel(), index++, sizeof values, &values),
                  "setting an argument"),
   ...);
}

} // namespace

double relative_error(const Norms& norms) {
  if (!std::isfinite(norms.reference)) return std::numeric_limits<double>::quiet_NaN();
  return norms.error == 0 ? 0 : norms.error / norms.reference;
}

Prober::Prober(runtime::Queue queue, runtime::ProgramCache& programs, runtime::Pool& pool)
    : queue_(std::move(queue)), programs_(programs), pool_(pool) {}

cl_mem Prober::reserve(const plan::CheckSpace& space) {
  if (space.bytes > lease_.bytes()) {
    // Queued commands would keep an outgrown buffer alive beside its successor, past the budget.
    trim();
    lease_ = pool_.take(runtime::Pool::Purpose::checking, space.bytes, space.bytes);
  }
  memory_ = lease_.buffer();
  space_ = space;
  return memory_;
}

void Prober::trim() {
  if (latest_() != nullptr) runtime::wait_for(std::exchange(latest_, {}));
  lease_.retire();
}

void Prober::take_reference(const Call& call) {
  const core::Types& types = call.types;
  const auto [m, n, k] = shape_of(call);
  draw_signs(n, types.sum);
  bool has_begun = false;
  const auto add_to_reference = [&](const Slices& slices, double factor) {
    add_slices(slices, factor, space_.reference, std::exchange(has_begun, true), types.sum);
  };
  for (Index step = 0; step < k; step += space_.panel.k) {
    const Call part =
        sub_call(call, {.start = {.k = step},
                        .size = {.m = m, .n = n, .k = std::min(space_.panel.k, k - step)}});
    add_slices(project(part.b, types.operand, space_.signs), 1, space_.inner, false, types.sum);
    add_to_reference(project(part.a, types.operand, space_.inner), call.alpha.real());
  }
  if (reads_c(call))
    add_to_reference(project(call.c, types.addend, space_.signs), call.beta.real());
  if (call.bias_type) add_to_reference(project(call.bias, *call.bias_type, space_.signs), 1);
  if (!has_begun) add_to_reference({.sketch_size = projection::sketch_size(m)}, 0);
}

Norms Prober::measure(const Call& call) {
  const Slices slices = project(call.out, call.types.output, space_.signs);
  const Entry& compare = sketch_kernels(call.types.sum)[compares];
  const Index groups = projection::sketch_groups(slices.sketch_size, queue_.device.traits);
  set_all(compare, Long4{slices.sketch_size, slices.count, space_.slices, space_.reference},
          memory_);
  enqueue(compare, groups);

  downloaded_.resize(static_cast<std::size_t>(2 * groups * core::size_of(call.types.sum)));
  const auto after = wait_list();
  runtime::check(clEnqueueReadBuffer(queue_.commands(), memory_, CL_TRUE, 0, downloaded_.size(),
                                     downloaded_.data(), static_cast<cl_uint>(after.size()),
                                     after.empty() ? nullptr : after.data(), nullptr),
                 "checking the result");
  Norms norms;
  core::with_real(call.types.sum, [&]<class Real>(Real) {
    std::array<Real, 2> parts{};
    for (std::size_t at = 0; at < downloaded_.size(); at += sizeof parts) {
      std::memcpy(parts.data(), &downloaded_[at], sizeof parts);
      norms = {.error = std::hypot(norms.error, parts[0]),
               .reference = std::hypot(norms.reference, parts[1])};
    }
  });
  return norms;
}

std::span<const cl_event> Prober::wait_list() const {
  return {&latest_(), queue_.in_order || latest_() == nullptr ? 0U : 1U};
}

void Prober::follow_all() { latest_ = runtime::enqueue_marker(queue_, {}); }

/// `set_idle` gives the entries arguments with which they have nothing to do.
template <class SetIdle>
std::vector<Entry> Prober::build(const kernels::Program& program, const SetIdle& set_idle) {
  if (failed_builds_.contains(program.source)) throw Error(failed_builds_.at(program.source));
  const auto rehearse = [&](const cl::Program& built, const runtime::Queue& queue) {
    const std::vector<Entry> entries = entries_of(built, program);
    set_idle(entries);
    const Index groups = projection::sketch_groups(0, queue_.device.traits);
    for (const Entry& entry : entries)
      launch(queue.commands, entry.kernel, groups, entry.group_size, {}, nullptr);
  };
  try {
    return entries_of(programs_.get({.text = program.source, .options = build_options}, rehearse),
                      program);
  } catch (const Error& error) {
    if (error.status() != Status::out_of_memory) failed_builds_.emplace(program.source, error);
    throw;
  }
}

const Entry& Prober::projector(Type elements, bool by_columns) {
  const std::pair key{elements, by_columns};
  if (!projectors_.contains(key)) {
    const auto set_idle = [](const std::vector<Entry>& entries) {
      set_all(entries.front(), Long8{}, cl_int{}, cl_mem{}, cl_mem{});
    };
    const kernels::Program program =
        projection::project_program(elements, by_columns, queue_.device.traits);
    projectors_.emplace(key, build(program, set_idle).front());
  }
  return projectors_.at(key);
}

const std::vector<Entry>& Prober::sketch_kernels(Type real) {
  if (!sketch_kernels_.contains(real)) {
    const auto set_idle = [real](const std::vector<Entry>& entries) {
      set_all(entries[draws], Long4{}, cl_mem{});
      core::with_real(
          real, [&](auto zero) { set_all(entries[adds_up], Long4{}, zero, cl_int{}, cl_mem{}); });
      set_all(entries[compares], Long4{}, cl_mem{});
    };
    sketch_kernels_.emplace(
        real, build(projection::sketches_program(real, queue_.device.traits), set_idle));
  }
  return sketch_kernels_.at(real);
}

void Prober::draw_signs(Index rows, Type real) {
  const Entry& entry = sketch_kernels(real)[draws];
  set_all(entry, Long4{rows, space_.signs, seed}, memory_);
  enqueue(entry, projection::sketch_groups(rows, queue_.device.traits));
}

Prober::Slices Prober::project(const Operand& matrix, Type elements, Index sketch) {
  const core::Layout& layout = matrix.layout;
  const Entry& entry = projector(elements, projection::goes_by_columns(layout));
  const projection::Slicing slicing = projection::slicing_for(layout, queue_.device.traits);
  const cl_int is_aligned = projection::is_aligned(layout, elements, matrix.misalignment) ? 1 : 0;
  set_all(entry,
          Long8{layout.rows, layout.cols, layout.offset, layout.row_stride, layout.col_stride,
                slicing.slice_cols, sketch, space_.slices},
          is_aligned, matrix.buffer, memory_);
  enqueue(entry, slicing.groups);
  return {.sketch_size = projection::sketch_size(layout.rows), .count = slicing.slices};
}

void Prober::add_slices(const Slices& slices, double factor, Index sketch, bool adds, Type real) {
  const Entry& entry = sketch_kernels(real)[adds_up];
  core::with_real(real, [&]<class Real>(Real) {
    set_all(entry, Long4{slices.sketch_size, slices.count, space_.slices, sketch},
            static_cast<Real>(factor), cl_int{adds ? 1 : 0}, memory_);
  });
  enqueue(entry, projection::sketch_groups(slices.sketch_size, queue_.device.traits));
}

void Prober::enqueue(const Entry& entry, Index groups) {
  launch(queue_.commands, entry.kernel, groups, entry.group_size, wait_list(),
         queue_.in_order ? nullptr : &latest_);
}

} // namespace gemmsmith::execute
