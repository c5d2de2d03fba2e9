#include "kernels/skinny/defaults.hpp"

#include "kernels/common/traffic.hpp"

#include <bit>

namespace gemmsmith::kernels::skinny {
namespace {

constexpr Index most_local_bytes = 32 << 10;
constexpr Index few_lines = 4, long_depth = 512;

/// Fitted to an H200. A cost is a number of instructions.
constexpr double cycles_per_stage = 1400, cycles_per_round = 1300;
constexpr double cost_of_a_multiply_add = 1.45, cost_of_a_read = 2.4, cost_of_a_thin_load = 12.6;
/// For each element, over the adjacent bytes that neighbouring work-items load.
constexpr double cost_of_scattering = 256;
constexpr double cost_of_widening = 1.3, cost_of_expanding = 5.3, cost_of_gathering = 26;

/// A work-group's shape, and a work-item's part of the wide operand in lines and in 16-byte chunks.
struct Form {
  int lanes_lines, lanes_k, lines, chunks;
  Index most_thin; ///< lines, beyond which others are faster
};

// Measured on an H100 and an H200. Where lines are contiguous, a chunk has them and is one step.
// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Form, 3> k_contiguous_forms{
    {{8, 32, 2, 2, 2}, {4, 32, 4, 2, 8}, {16, 8, 4, 2, 16}}};
constexpr std::array<Form, 3> line_contiguous_forms{
    {{32, 4, 4, 8, 16}, {32, 8, 4, 4, 8}, {8, 32, 4, 8, 4}}};
// NOLINTEND(modernize-use-designated-initializers)

int wide_bits(const Settings& s, const Problem& problem) {
  return core::element_bits(problem.types.operand,
                            roles_in(problem, s.thin_is_b == 1).wide.compression);
}

/// Its sums, two stages of the wide operand, and its share of one of the thin.
Index item_bytes(const Settings& s, const Problem& problem) {
  const int width = load_width(s, problem);
  const Index chunk_bytes = std::max(width * wide_bits(s, problem) / 8, 4);
  const Index numbers =
      Index{s.thin} * s.item_lines + core::ceil_div(Index{s.thin} * s.item_depth, s.lanes_lines);
  return numbers * core::size_of(core::total_type(problem.types)) +
         2 * chunk_bytes * s.item_lines * s.item_depth / width;
}

/// GCN adds no offset to an address, so each load of a stage keeps its own in two registers. A
/// compressed chunk has a scale too, and its address.
Index address_bytes(const Settings& s, const Problem& problem) {
  const Index wide_loads = Index{s.item_lines} * s.item_depth / load_width(s, problem);
  const Index thin_loads = core::ceil_div(Index{s.thin} * s.item_depth, s.lanes_lines);
  return wide_loads * (wide_bits(s, problem) < 16 ? 24 : 8) + thin_loads * 8;
}

/// GCN's compiler expands compressed elements ahead of their use: about eight steps of each line,
/// and fewer the more multiply-adds each of them feeds.
Index expanded_bytes(const Settings& s, const Problem& problem) {
  if (wide_bits(s, problem) >= 16) return 0;
  return Index{8} * s.item_lines * core::size_of(problem.types.sum) / s.thin;
}

/// `form` with as much of its part for a work-item as the device holds.
std::optional<Settings> fitted(const Form& form, bool thin_is_b, const Problem& problem,
                               const DeviceTraits& device) {
  const Roles roles = roles_in(problem, thin_is_b);
  const int in_chunk = 8 * core::widest_load_bytes /
                       core::element_bits(problem.types.operand, roles.wide.compression);
  const bool k_contiguous = core::is_k_contiguous(roles.wide);
  Settings s{.thin_is_b = thin_is_b ? 1 : 0,
             .thin = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(roles.thin_lines))),
             .lanes_lines = form.lanes_lines,
             .lanes_k = form.lanes_k,
             .item_lines = k_contiguous ? form.lines : std::min(in_chunk, 8),
             .item_depth = k_contiguous ? std::clamp(form.chunks * in_chunk, 4, 64) : form.chunks};
  // The addresses of many single loads would leave room for few groups.
  if ((!k_contiguous || s.thin > few_lines) && load_width(s, problem) == 1) s.item_depth = 4;
  const bool is_gcn = core::architecture(device.architecture).wave_width == 64;
  // There, groups of fewer than four waves run out of local memory below two waves on a SIMD.
  if (is_gcn) s.lanes_lines = std::max(s.lanes_lines, 256 / s.lanes_k);
  const auto register_bytes = [&] {
    return item_bytes(s, problem) +
           (is_gcn ? address_bytes(s, problem) + expanded_bytes(s, problem) : 0);
  };
  while (objection(s, problem, device) || register_bytes() > most_item_bytes(device) ||
         local_bytes(s, problem) > most_local_bytes) {
    if (threads(s) > device.max_group_size || (s.item_depth == 4 && s.item_lines == 1)) {
      return std::nullopt;
    }
    (s.item_depth > 4 ? s.item_depth : s.item_lines) /= 2;
  }
  return s;
}

/// Gives the seconds of any jobs of `s`, of which a core holds `resident`.
auto timer_for(const Settings& s, Index resident, const Problem& problem,
               const DeviceTraits& device) {
  const int bits = wide_bits(s, problem), parts = core::parts_of(problem.types.operand);
  const double lanes = core_lanes(problem, device);
  const double issued = std::max<double>(core::architecture(device.architecture).f32_lanes, lanes);
  const bool is_along_k = core::is_k_contiguous(roles_in(problem, s.thin_is_b == 1).wide);
  // A run that is not aligned straddles two of memory's sectors.
  const int width = load_width(s, problem);
  const double run_bytes =
      (is_along_k ? s.lanes_k : s.lanes_lines) * width * bits / (width == 1 ? 16.0 : 8.0);
  // For each element of the wide operand.
  const double beside =
      s.thin * (cost_of_a_read / s.item_lines + cost_of_a_thin_load / tile_lines(s)) +
      cost_of_scattering / run_bytes + (bits < 16 ? cost_of_expanding : 0) +
      (bits == 16 ? cost_of_widening : 0);
  const double element_cycles =
      cost_of_a_multiply_add * s.thin * parts * parts / lanes + beside / issued;
  const double gathering = cost_of_gathering * s.thin * s.item_lines * threads(s) / issued;

  const auto round_cycles = [=](double groups, double depth) {
    return overlapped(groups * (depth * tile_lines(s) * element_cycles + gathering),
                      depth / stage_depth(s) * cycles_per_stage + cycles_per_round);
  };
  return timer_of(pace_of(resident, problem, device), round_cycles);
}

} // namespace

Footprint footprint(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  return footprint_of(threads(s), item_bytes(s, problem), local_bytes(s, problem), device);
}

std::vector<Settings> default_settings(const Problem& problem, const DeviceTraits& device) {
  std::vector<Settings> offered;
  const bool thin_is_b = problem.shape.n < problem.shape.m;
  const Roles roles = roles_in(problem, thin_is_b);
  if (device.is_cpu) return offered;
  const bool k_contiguous = core::is_k_contiguous(roles.wide);
  const auto forms = k_contiguous ? std::span<const Form>{k_contiguous_forms}
                                  : std::span<const Form>{line_contiguous_forms};
  for (const Form& form : forms) {
    // Few lanes along k spare local reads, which matters only with many thin lines or a short k.
    const bool is_wasteful = k_contiguous && problem.shape.k >= long_depth && form.lanes_k < 32 &&
                             roles.thin_lines <= few_lines;
    if (roles.thin_lines > form.most_thin || is_wasteful) continue;
    if (const auto s = fitted(form, thin_is_b, problem, device)) {
      const Index resident = footprint(*s, problem, device).resident;
      offer_with_cuts(offered, *s, tile_of(*s), resident, problem, device,
                      timer_for(*s, resident, problem, device));
    }
  }
  return offered;
}

Estimate estimate(const Settings& s, const Problem& problem, const DeviceTraits& device) {
  const Jobs jobs = jobs_for(cuts_of(s), tile_of(s), 1, problem);
  const Index resident = footprint(s, problem, device).resident;
  // As if no loop were unrolled.
  const Index iterations =
      (core::ceil_div(problem.shape.k, stage_depth(s)) * s.item_depth + s.lanes_k) * (s.thin + 4) *
      (s.item_lines + 2);
  return with_reduction({.seconds = timer_for(s, resident, problem, device)(jobs),
                         .work_items = static_cast<double>(jobs.groups()) * threads(s),
                         .loop_iterations = static_cast<double>(iterations)},
                        jobs);
}

} // namespace gemmsmith::kernels::skinny
