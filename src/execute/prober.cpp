#include "execute/prober.hpp"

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

} // namespace

double relative_error(const Norms& norms) {
  if (!std::isfinite(norms.reference)) return std::numeric_limits<double>::quiet_NaN();
  return norms.error == 0 ? 0 : norms.error / norms.reference;
}

Prober::Prober(const runtime::Queue& queue, runtime::ProgramCache& programs, runtime::Pool& pool)
    : sequence_(queue), kernels_(device(), programs), pool_(pool) {}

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
  sequence_.wait();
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
  const Entry& compare = kernels_.sketches(call.types.sum).compare;
  const Index groups = projection::sketch_groups(slices.sketch_size, device());
  set_all(compare, Long4{slices.sketch_size, slices.count, space_.slices, space_.reference},
          memory_);
  sequence_.launch(compare, groups);

  downloaded_.resize(static_cast<std::size_t>(2 * groups * core::size_of(call.types.sum)));
  sequence_.download(memory_, 0, downloaded_);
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

void Prober::draw_signs(Index rows, Type real) {
  const Entry& entry = kernels_.sketches(real).draw_signs;
  set_all(entry, Long4{rows, space_.signs, seed}, memory_);
  sequence_.launch(entry, projection::sketch_groups(rows, device()));
}

Prober::Slices Prober::project(const Operand& matrix, Type elements, Index sketch) {
  const core::Layout& layout = matrix.layout;
  const Entry& entry = kernels_.projector(elements, projection::goes_by_columns(layout));
  const projection::Slicing slicing = projection::slicing_for(layout, device());
  const cl_int is_aligned = projection::is_aligned(layout, elements, matrix.misalignment) ? 1 : 0;
  set_all(entry,
          Long8{layout.rows, layout.cols, layout.offset, layout.row_stride, layout.col_stride,
                slicing.slice_cols, sketch, space_.slices},
          is_aligned, matrix.buffer, memory_);
  sequence_.launch(entry, slicing.groups);
  return {.sketch_size = projection::sketch_size(layout.rows), .count = slicing.slices};
}

void Prober::add_slices(const Slices& slices, double factor, Index sketch, bool adds, Type real) {
  const Entry& entry = kernels_.sketches(real).add_slices;
  core::with_real(real, [&]<class Real>(Real) {
    set_all(entry, Long4{slices.sketch_size, slices.count, space_.slices, sketch},
            static_cast<Real>(factor), cl_int{adds ? 1 : 0}, memory_);
  });
  sequence_.launch(entry, projection::sketch_groups(slices.sketch_size, device()));
}

} // namespace gemmsmith::execute
