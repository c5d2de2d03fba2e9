#include "plan/features.hpp"

#include "kernels/common/chunk.hpp"
#include "kernels/common/job.hpp"
#include "kernels/common/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace gemmsmith::plan {
namespace {

/// The first few candidates are weighed whatever their estimates, and more if those are this close
/// to the best.
constexpr std::size_t least_weighed = 6, most_weighed = 12;
constexpr double most_slowdown = 2;

constexpr Index sector_bytes = 32, line_bytes = 128;

double real(Index value) { return static_cast<double>(value); }

/// In 32nds of an octave, so a step is about 2%.
Index logarithm(auto value) {
  return std::lrint(32 * std::log2(std::clamp(static_cast<float>(value), 0x1p-30F, 0x1p100F)));
}

/// How much of the multiples of `unit` that hold `count` it fills, in percent.
Index use_of(Index count, Index unit) {
  return std::lrint(100 * real(count) / real(std::max(core::round_up(count, unit), unit)));
}

Index load_bytes(const core::Access& access, const Problem& problem) {
  return Index{core::size_of(problem.types.operand)} * kernels::aligned_width(access);
}

/// Of the bytes between its rows in memory, up to a cache line.
Index pitch_alignment(const core::Access& access, const Problem& problem) {
  const Index pitch = core::is_k_contiguous(access) ? access.line_stride : access.k_stride;
  return std::gcd(pitch * core::size_of(problem.types.operand), line_bytes);
}

// Each of these calls `put(name, value)` for its features, always in the same order.

void describe_problem(const Problem& problem, const DeviceTraits& device, const auto& put) {
  const auto [m, n, k] = problem.shape;
  const Index output_bytes = core::size_of(problem.types.output);
  const double flops = core::flops_of(problem);
  const double memory_seconds = kernels::memory_seconds(problem, device);
  put("m", logarithm(m));
  put("n", logarithm(n));
  put("k", logarithm(k));
  put("batch", logarithm(problem.batch.count));
  put("element_bytes", core::size_of(problem.types.operand));
  put("arithmetic_time", logarithm(1e6 * flops / core::peak_flops(device, problem.types.sum)));
  put("memory_time", logarithm(1e6 * memory_seconds));
  put("intensity", logarithm(flops / (memory_seconds * core::memory_bandwidth(device))));
  put("a_along_k", core::is_k_contiguous(problem.a));
  put("b_along_k", core::is_k_contiguous(problem.b));
  put("a_load_bytes", load_bytes(problem.a, problem));
  put("b_load_bytes", load_bytes(problem.b, problem));
  put("store_bytes", output_bytes * std::max(problem.row_alignment, 1));
  put("a_pitch_alignment", pitch_alignment(problem.a, problem));
  put("b_pitch_alignment", pitch_alignment(problem.b, problem));
  put("output_pitch_alignment", std::gcd(n * output_bytes, line_bytes));
}

/// Its loads for each multiply-add, each operand's weighted by what makes them dear.
void describe_loads(const Shape& tile, const Problem& panel, const auto& put) {
  const auto loads = [&](const auto& weight) {
    return logarithm(weight(panel.a) / real(tile.n) + weight(panel.b) / real(tile.m));
  };
  put("narrow_loads", loads([&](const core::Access& access) {
        return core::widest_load_bytes / real(load_bytes(access, panel)) - 1;
      }));
  put("straddling_loads", loads([&](const core::Access& access) {
        const Index alignment = pitch_alignment(access, panel);
        return (alignment < sector_bytes ? 2.0 : 0.0) + (alignment < line_bytes ? 1.0 : 0.0);
      }));
  put("transposed_loads",
      loads([](const core::Access& access) { return core::is_k_contiguous(access) ? 1.0 : 0.0; }));
}

void describe_jobs(const kernels::Jobs& jobs, const kernels::Footprint& footprint,
                   const Problem& panel, const DeviceTraits& device, const auto& put) {
  const Shape& tile = jobs.tile;
  const Index cores = core::core_count(device), places = cores * footprint.resident;
  put("tile_m", tile.m);
  put("tile_n", tile.n);
  put("tile_k", tile.k);
  put("tile_area", logarithm(tile.m * tile.n));
  put("tile_use_m", use_of(panel.shape.m, tile.m));
  put("tile_use_n", use_of(panel.shape.n, tile.n));
  put("k_is_ragged", panel.shape.k % tile.k != 0);
  put("threads", footprint.threads);
  put("item_bytes", footprint.item_bytes);
  put("local_kib", footprint.local_bytes >> 10);
  put("resident", footprint.resident);
  put("groups_per_core", logarithm(real(jobs.groups()) / real(cores)));
  put("threads_per_core",
      logarithm(real(std::min(jobs.groups(), places) * footprint.threads) / real(cores)));
  put("core_use", use_of(jobs.groups(), cores));
  put("waves", logarithm(real(jobs.groups()) / real(places)));
  put("wave_use", use_of(jobs.groups(), places));
  put("stages", logarithm(jobs.depth / tile.k));
  put("slices", jobs.has_reduction ? jobs.slices : 0);
  put("cut_share", use_of(jobs.cut_tiles, std::max<Index>(jobs.cut_tiles + jobs.whole_tiles, 1)));
}

/// How much of the estimate each ceiling accounts for: of the device, and then of its busiest core,
/// which may be one of few that work.
void describe_ceilings(double estimate, const kernels::Jobs& jobs,
                       const kernels::Footprint& footprint, const Problem& panel,
                       const DeviceTraits& device, const auto& put) {
  const auto share = [&](double seconds) { return logarithm(seconds / estimate); };
  const auto work = [&](double flops) {
    return share(flops / core::peak_flops(device, panel.types.sum));
  };
  const auto traffic = [&](double bytes) { return share(bytes / core::memory_bandwidth(device)); };
  const auto [m, n, k] = panel.shape;
  const Shape& tile = jobs.tile;
  const double step_bytes = real(tile.m + tile.n) * core::size_of(panel.types.operand);
  put("arithmetic_share", work(core::flops_of(panel)));
  put("memory_share", share(kernels::memory_seconds(panel, device)));
  put("cache_share", traffic(real(jobs.whole_tiles + jobs.cut_tiles) * real(k) * step_bytes));
  put("store_share",
      traffic(real(m) * real(n) * real(panel.batch.count) * core::size_of(panel.types.output)));

  const Index cores = core::core_count(device);
  const auto steps_in_each_of = [&](Index places) {
    return real(core::ceil_div(jobs.whole_tiles, places)) * real(core::round_up(k, tile.k)) +
           real(core::ceil_div(jobs.cut_tiles * jobs.slices, places)) * real(jobs.depth);
  };
  const double steps = steps_in_each_of(cores) * real(cores);
  put("core_arithmetic_share", work(2 * steps * real(tile.m * tile.n)));
  put("core_load_share", traffic(steps * step_bytes));
  put("stages_per_microsecond",
      share(1e-6 * steps_in_each_of(cores * footprint.resident) / real(tile.k)));
  put("groups_per_microsecond", share(1e-6 * real(core::ceil_div(jobs.groups(), cores))));
}

/// The first step does nearly all of a plan's work.
void describe_candidate(const Candidate& candidate, double least_seconds, const Problem& problem,
                        const DeviceTraits& device, const auto& put) {
  const Step& step = candidate.plan.steps.front();
  const auto& [family, config] = step.kernel;
  const Problem panel = panel_problem(step, problem);
  const Shape tile = family->granule(config);
  const kernels::Footprint footprint = family->footprint(config, panel, device);
  const kernels::Geometry geometry = family->geometry(config, panel, device);
  const kernels::Cuts cuts{.slices = value_of(step.kernel, kernels::slices_parameter),
                           .round = value_of(step.kernel, kernels::round_parameter)};
  const kernels::Jobs jobs = kernels::jobs_for(cuts, tile, 1, panel);
  const Index launches = std::ranges::count_if(geometry.groups, [](Index n) { return n > 0; });
  const Index strips = std::ssize(candidate.plan.steps) - 1;
  put("family", std::ranges::find(kernels::families(), family) - kernels::families().begin());
  put("precision", static_cast<Index>(family->precision(panel)));
  put("scratch", logarithm(geometry.scratch_bytes + 1));
  put("launches", launches);
  put("repair_launches", repair_launches(step));
  put("strips", strips);
  put("panels", logarithm(core::panel_count(step.region.size, step.panel)));
  describe_jobs(jobs, footprint, panel, device, put);
  describe_loads(tile, panel, put);
  describe_ceilings(candidate.seconds, jobs, footprint, panel, device, put);

  const auto share = [&](double seconds) { return logarithm(seconds / candidate.seconds); };
  put("estimate", logarithm(1e6 * candidate.seconds));
  put("least_estimate_share", share(least_seconds));
  put("launch_share",
      share(real(launches + repair_launches(step) + strips) * core::launch_seconds(device)));
  put("scratch_share", share(real(geometry.scratch_bytes) / core::memory_bandwidth(device)));
}

} // namespace

std::size_t weighed_count(std::span<const Candidate> candidates, std::size_t spare) {
  const bool ends_in_last_resort =
      candidates.size() > 1 &&
      candidates.back().plan.steps.front().kernel.family == kernels::families().back();
  std::size_t count =
      std::min(candidates.size() - (ends_in_last_resort ? 1 : 0), most_weighed + spare);
  while (count > least_weighed &&
         candidates[count - 1].seconds > most_slowdown * candidates.front().seconds) {
    --count;
  }
  return count;
}

std::vector<std::string> feature_names() {
  const Problem problem = core::dense_problem(Type::f32, {.m = 1, .n = 1, .k = 1});
  const DeviceTraits device;
  const kernels::Family* family = kernels::families().back();
  const Step step{.kernel = {.family = family, .config = family->defaults(problem, device).front()},
                  .region = {.start = {}, .size = problem.shape},
                  .panel = problem.shape};
  std::vector<std::string> names;
  const auto put = [&](const char* name, Index /*value*/) { names.emplace_back(name); };
  describe_problem(problem, device, put);
  describe_candidate({.plan = {{step}}, .seconds = 1}, 1, problem, device, put);
  return names;
}

std::vector<FeatureRow> features_of(std::span<const Candidate> candidates, const Problem& problem,
                                    const DeviceTraits& device) {
  // A tree's leaves rely on the largest value's never being reached.
  constexpr Index most = std::numeric_limits<std::int16_t>::max() - 1;
  FeatureRow row{};
  std::size_t next = 0;
  const auto put = [&](const char* /*name*/, Index value) {
    row.at(next++) = static_cast<std::int16_t>(std::clamp(value, -most, most));
  };
  describe_problem(problem, device, put);
  const std::size_t shared = next;

  const std::span weighed = candidates.first(weighed_count(candidates));
  std::vector<FeatureRow> rows;
  rows.reserve(weighed.size());
  for (const Candidate& candidate : weighed) {
    next = shared;
    describe_candidate(candidate, candidates.front().seconds, problem, device, put);
    rows.push_back(row);
  }
  return rows;
}

std::string kind_of(const Problem& problem) {
  std::string kind(core::name_of(problem.types.operand));
  if (problem.shortcut) {
    kind.append(" in ").append(core::name_of(*problem.shortcut));
  } else if (problem.accuracy == Accuracy::strict && problem.types.sum == Type::f32) {
    // With sums of f64 both modes have the same candidates.
    kind += " strict";
  }
  if (const int bits = std::max(problem.a.compression.bits, problem.b.compression.bits); bits > 0) {
    kind.append(" int").append(std::to_string(bits));
  }
  if (problem.a.prepacked || problem.b.prepacked) kind += " prepacked";
  if (problem.batch.kind == core::Batch::Kind::varied) kind += " varied";
  return kind;
}

Sizes sizes_of(const Problem& problem) {
  const auto m = static_cast<double>(problem.shape.m), n = static_cast<double>(problem.shape.n);
  const auto k = static_cast<double>(problem.shape.k);
  const auto batch = static_cast<double>(problem.batch.count);
  return {m, n, k, batch, m * n * k * batch};
}

} // namespace gemmsmith::plan
