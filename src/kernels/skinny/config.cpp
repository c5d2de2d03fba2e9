#include "kernels/skinny/config.hpp"

#include "kernels/common/chunk.hpp"

#include <bit>

namespace gemmsmith::kernels::skinny {
namespace {

/// Past these, registers spill on every device and compiling takes minutes.
constexpr int max_sums = 128, max_staged = 256, max_thin_loads = 64;

/// More would cost resident groups, to save only a few barriers.
constexpr Index most_gathered_bytes = 18 << 10;

int number_bytes(const Problem& problem) { return core::size_of(core::total_type(problem.types)); }

/// As in skinny.cl.
Index staged_numbers(const Settings& s) { return Index{2} * s.thin * (stage_depth(s) + 4); }
Index numbers_to_gather_a_line(const Settings& s) { return Index{s.lanes_k} * (tile_lines(s) + 1); }

} // namespace

Roles roles_in(const Problem& problem, bool thin_is_b) {
  const auto [m, n, k] = problem.shape;
  if (thin_is_b) return {.thin = problem.b, .wide = problem.a, .thin_lines = n, .wide_lines = m};
  return {.thin = problem.a, .wide = problem.b, .thin_lines = m, .wide_lines = n};
}

int load_width(const Settings& s, const Problem& problem) {
  const Roles roles = roles_in(problem, s.thin_is_b == 1);
  return whole_width(roles.wide, roles.wide_lines, s.item_lines, s.item_depth, problem);
}

int gathered_lines(const Settings& s, const Problem& problem) {
  const Index room = std::max(staged_numbers(s), most_gathered_bytes / number_bytes(problem));
  int lines = s.thin;
  while (lines > 1 && lines * numbers_to_gather_a_line(s) > room) lines /= 2;
  return lines;
}

Index local_numbers(const Settings& s, const Problem& problem) {
  return std::max(staged_numbers(s), gathered_lines(s, problem) * numbers_to_gather_a_line(s));
}

Index local_bytes(const Settings& s, const Problem& problem) {
  return local_numbers(s, problem) * number_bytes(problem);
}

std::optional<std::string> objection(const Settings& s, const Problem& problem,
                                     const DeviceTraits& device) {
  if (auto reason = kernels::objection(cuts_of(s), problem)) return reason;
  if (problem.repairs) return "it cannot repair another kernel's results";
  for (const int size : {s.thin, s.lanes_lines, s.lanes_k, s.item_lines, s.item_depth}) {
    if (!std::has_single_bit(static_cast<unsigned>(size))) return "its sizes must be powers of two";
  }
  if (s.thin * s.item_lines > max_sums || s.item_lines * s.item_depth > max_staged ||
      s.thin * s.item_depth > max_thin_loads * s.lanes_lines) {
    return fmt::format("a work-item can hold at most {} sums, {} wide elements and {} thin ones",
                       max_sums, max_staged, max_thin_loads);
  }
  return resource_objection(threads(s), local_bytes(s, problem), device.local_bytes, device);
}

} // namespace gemmsmith::kernels::skinny
