#include "kernels/sum/sum.hpp"

#include "embedded/sum_cl.hpp"
#include "kernels/common/cpu_grid.hpp"
#include "kernels/common/cpu_tasks.hpp"
#include "kernels/common/prelude.hpp"

#include <algorithm>

namespace gemmsmith::kernels::sum {
namespace {

bool goes_by_rows(const DeviceTraits& device) {
  return device.architecture == core::ArchitectureId::cpu;
}

int group_size(const DeviceTraits& device) {
  return goes_by_rows(device) ? 1 : std::min(device.max_group_size, 256);
}

int vector_width(const Problem& problem, const DeviceTraits& device) {
  return goes_by_rows(device) ? cpu_vector_width(problem, device)
                              : core::widest_load_bytes / core::size_of(problem.types.sum);
}

} // namespace

Program program(const Problem& problem, const DeviceTraits& device) {
  Prelude prelude({.types = problem.types, .epilogue = problem.epilogue}, device);
  prelude.define("VECTOR_WIDTH", vector_width(problem, device));
  prelude.define("K_GRANULE", vector_width(problem, device));
  prelude.define("GROUP_SIZE", group_size(device));
  prelude.define("BY_ROWS", int{goes_by_rows(device)});
  return {.source = prelude.before(embedded::sum_cl),
          .entries = {{.name = "add", .group_size = group_size(device)}}};
}

Geometry geometry(const Problem& problem, const DeviceTraits& device) {
  if (goes_by_rows(device)) return {.groups = {cpu_group_count(device)}};
  const Index reals = problem.shape.n * core::parts_of(problem.types.operand);
  const Index vectors = problem.shape.m * core::ceil_div(reals, vector_width(problem, device));
  return {.groups = {std::max<Index>(core::ceil_div(vectors, group_size(device)), 1)}};
}

} // namespace gemmsmith::kernels::sum
