#include "tune/shapes.hpp"

#include "plan/batches.hpp"
#include "tune/workload.hpp"

#include <cmath>
#include <utility>

namespace gemmsmith::tune {
namespace {

using core::DeviceTraits;
using core::Shape;
using core::Subject;

struct Form {
  Shape shape;
  bool trans_a, trans_b;
  Index batch;
};

// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr std::array<Form, 10> spread_forms{{
    {{3072, 3072, 3072}, false, false, 1},
    {{2560, 3584, 2048}, false, true, 1},
    {{2048, 1536, 3072}, true, false, 1},
    {{768, 768, 768}, false, false, 1},
    {{384, 2048, 1024}, false, true, 1},
    {{1901, 1503, 1205}, false, false, 1},
    {{1, 6144, 3072}, false, true, 1},
    {{12, 6144, 3072}, false, false, 1},
    {{96, 96, 49152}, true, false, 1},
    {{256, 256, 96}, false, true, 128},
}};
// NOLINTEND(modernize-use-designated-initializers)

/// Whether hundreds of plans can be timed and checked on it in seconds.
bool is_quick(const Subject& subject, const DeviceTraits& device) {
  const double most_seconds = device.is_cpu ? 0.02 : 0.005;
  const Index most_bytes = std::min<Index>(Index{320} << 20, device.max_allocation_bytes / 2);
  if (least_traffic(case_of(subject)) > static_cast<double>(most_bytes)) return false;
  const auto found =
      plan::candidates(core::problem_of(subject), device, plan::usual_constraints(device));
  // On a device that is slow at everything, the launch itself may take that long.
  return found.empty() || found.front().seconds <= most_seconds + 4 * core::launch_seconds(device);
}

Subject in_form(Subject like, const Form& form) {
  like.shape = form.shape;
  like.trans_a = form.trans_a;
  like.trans_b = form.trans_b;
  // Compressed weights are one matrix.
  like.batch = like.weights.bits > 0 ? 1 : form.batch;
  return like;
}

/// Halves its largest extent until it is quick. An odd one stays odd.
Subject shrunk(Subject subject, const DeviceTraits& device) {
  while (!is_quick(subject, device)) {
    Index* largest = &subject.batch;
    for (const auto axis : core::axes) {
      if (subject.shape.*axis > *largest) largest = &(subject.shape.*axis);
    }
    if (*largest == 1) break;
    *largest = *largest / 2 | *largest % 2;
  }
  return as_launched(subject, device);
}

/// Its own generator, since the standard's distributions differ among libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : start_(static_cast<Index>(random_bits(0, 0) * seed >> 2U)) {}

  double share() { return static_cast<double>(random_bits(0, start_++) >> 11U) * 0x1p-53; }

  /// As likely in each doubling, and a multiple of `step` unless it is smaller.
  Index extent(double least, double most, Index step) {
    const auto value = static_cast<Index>(least * std::pow((most + 1) / least, share()));
    return value > step ? value / step * step : value;
  }

 private:
  Index start_;
};

Form random_form(Dice& dice) {
  const double roundness = dice.share(), kind = dice.share();
  Index step = roundness < 0.75 ? 8 : 1;
  if (roundness < 0.45) step = 64;
  const auto extent = [&](double least, double most) { return dice.extent(least, most, step); };
  const auto cuboid = [&](double least, double most, double least_k, double most_k) {
    return Shape{.m = extent(least, most), .n = extent(least, most), .k = extent(least_k, most_k)};
  };

  Form form{.shape = {}, .trans_a = dice.share() < 0.2, .trans_b = dice.share() < 0.5, .batch = 1};
  if (kind < 0.35) {
    form.shape = cuboid(64, 8192, 64, 8192);
  } else if (kind < 0.55) {
    form.shape = cuboid(512, 8192, 512, 8192);
  } else if (kind < 0.72) {
    form.shape = cuboid(256, 16384, 256, 16384);
    (dice.share() < 0.6 ? form.shape.m : form.shape.n) = dice.extent(1, 48, 1);
  } else if (kind < 0.78) {
    form.shape = cuboid(32, 1024, 128, 4096);
    (dice.share() < 0.5 ? form.shape.m : form.shape.n) = extent(4096, 131072);
  } else if (kind < 0.85) {
    form.shape = cuboid(16, 512, 4096, 262144);
  } else if (kind < 0.9) {
    form.shape = cuboid(256, 8192, 8, 128);
  } else {
    form.shape = cuboid(8, 768, 8, 768);
    form.batch = dice.extent(4, 65536, 4);
  }
  return form;
}

} // namespace

Subject as_launched(const Subject& subject, const DeviceTraits& device) {
  const core::Problem problem = core::problem_of(subject);
  if (!core::is_batched(problem)) return core::subject_of(problem);
  const Index count = plan::items_per_launch(problem, device, plan::usual_constraints(device));
  return core::subject_of(plan::part_of_batch(problem, count));
}

std::vector<Subject> spread(const Subject& like, const DeviceTraits& device) {
  std::vector<Subject> subjects;
  subjects.reserve(spread_forms.size());
  for (const Form& form : spread_forms) subjects.push_back(shrunk(in_form(like, form), device));
  return subjects;
}

std::vector<Subject> random_subjects(std::span<const Subject> kinds, int count, std::uint64_t seed,
                                     const DeviceTraits& device) {
  Dice dice(seed);
  std::vector<Subject> subjects;
  subjects.reserve(static_cast<std::size_t>(count));
  for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
    subjects.push_back(shrunk(in_form(kinds[i % kinds.size()], random_form(dice)), device));
  }
  return subjects;
}

} // namespace gemmsmith::tune
