#include "execute/helper_kernels.hpp"

#include "execute/launch.hpp"
#include "kernels/projection/projection.hpp"
#include "kernels/sum/sum.hpp"

namespace gemmsmith::execute {

namespace projection = kernels::projection;

/// `set_idle` gives the entries arguments with which they have nothing to do.
template <class SetIdle>
std::vector<Entry> HelperKernels::build(const kernels::Program& program, const SetIdle& set_idle) {
  if (failed_builds_.contains(program.source)) throw Error(failed_builds_.at(program.source));
  const auto rehearse = [&](const std::vector<Entry>& entries, const runtime::Queue& queue) {
    set_idle(entries);
    const Index groups = projection::sketch_groups(0, *device_);
    for (const Entry& entry : entries)
      launch(queue.commands, entry.kernel, groups, entry.group_size, {}, nullptr);
  };
  try {
    return build_entries(*programs_, program, rehearse);
  } catch (const runtime::CompileError& error) {
    failed_builds_.emplace(program.source, error);
    throw;
  }
}

const Entry& HelperKernels::projector(Type elements, bool by_columns) {
  const std::pair key{elements, by_columns};
  if (!projectors_.contains(key)) {
    const auto set_idle = [](const std::vector<Entry>& entries) {
      set_all(entries.front(), Long8{}, cl_int{}, cl_mem{}, cl_mem{});
    };
    projectors_.emplace(
        key, build(projection::project_program(elements, by_columns, *device_), set_idle).front());
  }
  return projectors_.at(key);
}

const HelperKernels::Sketches& HelperKernels::sketches(Type real) {
  if (!sketches_.contains(real)) {
    const auto named = [](const std::vector<Entry>& entries) {
      return Sketches{.draw_signs = entries[0], .add_slices = entries[1], .compare = entries[2]};
    };
    const auto set_idle = [&](const std::vector<Entry>& entries) {
      const Sketches idle = named(entries);
      set_all(idle.draw_signs, Long4{}, cl_mem{});
      core::with_real(
          real, [&](auto zero) { set_all(idle.add_slices, Long4{}, zero, cl_int{}, cl_mem{}); });
      set_all(idle.compare, Long4{}, cl_mem{});
    };
    sketches_.emplace(real, named(build(projection::sketches_program(real, *device_), set_idle)));
  }
  return sketches_.at(real);
}

const Entry& HelperKernels::adder(const core::Problem& problem) {
  const core::Problem kind{.types = problem.types, .epilogue = problem.epilogue};
  if (!adders_.contains(kind)) {
    const auto set_idle = [&](const std::vector<Entry>& entries) {
      set_arguments(entries.front().kernel, {.types = kind.types}, kind, {}, nullptr);
    };
    adders_.emplace(kind, build(kernels::sum::program(kind, *device_), set_idle).front());
  }
  return adders_.at(kind);
}

} // namespace gemmsmith::execute
