#include "plan/choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gemmsmith::plan {
namespace {

using Basis = Choice::Basis;

/// Distances are doublings of the extents, summed. Trust in a precedent falls to none at this one.
constexpr double farthest = 6;
constexpr double distance_of_an_epilogue = 0.5, distance_of_a_detail = 0.01;

/// Of the nearest precedents, those that are tried. The first may not be able to run the problem.
constexpr std::size_t most_tried = 3;

/// A neighbour's kernel is one more to compile, so it must promise at most this share of the time.
constexpr double worth_borrowing = 0.99;

/// Whether kernels load both the same way.
bool is_alike(const core::Access& one, const core::Access& other, Type type) {
  const auto is_aligned = [type](const core::Access& access) {
    const Index pitch = core::is_k_contiguous(access) ? access.line_stride : access.k_stride;
    return std::gcd(pitch, access.alignment) * core::element_bits(type, access.compression) >=
           Index{8} * core::widest_load_bytes;
  };
  return core::is_k_contiguous(one) == core::is_k_contiguous(other) &&
         one.compression == other.compression && is_aligned(one) == is_aligned(other);
}

double distance(const Problem& one, const Problem& other) {
  const Type type = one.types.operand;
  if (type != other.types.operand || one.shortcut != other.shortcut || one.shape.k == 0 ||
      core::is_batched(one) != core::is_batched(other) || !is_alike(one.a, other.a, type) ||
      !is_alike(one.b, other.b, type)) {
    return farthest;
  }
  const auto doublings = [](Index from, Index to) {
    return std::abs(std::log2(static_cast<double>(to) / static_cast<double>(from)));
  };
  double total = doublings(one.batch.count, other.batch.count);
  for (const auto axis : core::axes) total += doublings(one.shape.*axis, other.shape.*axis);
  if (one.epilogue != other.epilogue || one.types != other.types) total += distance_of_an_epilogue;
  if (one.accuracy != other.accuracy) total += distance_of_a_detail;
  return one == other ? total : total + distance_of_a_detail;
}

const kernels::Kernel& leader(const Plan& plan) { return plan.steps.front().kernel; }

bool needs_proof(const Precedent& precedent, const Problem& problem, const DeviceTraits& device) {
  if (precedent.origin == Precedent::Origin::here) return false;
  const kernels::Kernel kernel = kernels::basic_form(leader(precedent.plan));
  return std::ranges::none_of(kernel.family->defaults(problem, device), [&](const auto& config) {
    return kernels::basic_form({.family = kernel.family, .config = config}) == kernel;
  });
}

/// The precedent's plan made anew for `problem`, so that it meets the constraints like any other.
std::optional<Choice> adapted(const Precedent& precedent, const Problem& problem,
                              const DeviceTraits& device, const Constraints& constraints) {
  const bool is_unproven = needs_proof(precedent, problem, device);
  if (is_unproven && constraints.scratch_budget < probe_bytes) return std::nullopt;
  const bool was_peeled = precedent.plan.steps.size() > 1;
  const std::vector<Candidate> ways =
      candidates_led_by({&leader(precedent.plan), 1}, problem, device, constraints, was_peeled);
  if (ways.empty()) return std::nullopt;
  const Candidate& way = *std::ranges::min_element(ways, {}, [&](const Candidate& candidate) {
    return std::pair{candidate.plan != precedent.plan, candidate.seconds};
  });
  return Choice{.plan = way.plan,
                .seconds = way.seconds,
                .basis = Basis::neighbour,
                .precedent = &precedent,
                .needs_proof = is_unproven};
}

/// The time that a neighbour's kernel should take, as a share of the usual plan's.
double borrowed_share(const Choice& borrowed, const Plan& usual, const Problem& problem,
                      const DeviceTraits& device) {
  const auto& rival = borrowed.precedent->rival;
  // A precedent that merely confirmed the untuned plan says nothing of other problems.
  if (!rival) return 1;
  // The estimate's error fades with the distance. It may also have lain with the rival as much as
  // with the winner, so only half of it counts against another kernel.
  const bool meets_again = kernels::basic_form(leader(usual)) == kernels::basic_form(rival->kernel);
  const double trust =
      (1 - distance(problem, borrowed.precedent->problem) / farthest) * (meets_again ? 1 : 0.5);
  return borrowed.seconds / predicted_seconds(usual, problem, device) /
         std::pow(rival->surprise, trust);
}

std::optional<Choice> untuned(const Problem& problem, const DeviceTraits& device,
                              const Constraints& constraints, const Model* model) {
  Choice choice{.plan = {}, .candidates = candidates(problem, device, constraints)};
  if (choice.candidates.empty()) return std::nullopt;
  if (model != nullptr) choice.selection = select(*model, choice.candidates, problem, device);
  if (choice.selection && !choice.selection->defers) {
    const std::size_t fastest = choice.selection->fastest;
    choice.plan = choice.candidates.at(fastest).plan;
    choice.seconds = choice.selection->seconds.at(fastest);
    choice.basis = Basis::model;
  } else {
    choice.plan = choice.candidates.front().plan;
    choice.seconds = choice.candidates.front().seconds;
  }
  return choice;
}

} // namespace

std::vector<const Precedent*> precedents_near(const Problem& problem, const Knowledge& knowledge) {
  std::vector<std::pair<double, const Precedent*>> near;
  for (const Precedent& precedent : knowledge.precedents) {
    const double away = distance(problem, precedent.problem);
    if (away < farthest) near.emplace_back(away, &precedent);
  }
  std::ranges::sort(near);
  std::vector<const Precedent*> found(near.size());
  std::ranges::transform(near, found.begin(), [](const auto& entry) { return entry.second; });
  return found;
}

std::optional<Choice> choose(const Problem& problem, const DeviceTraits& device,
                             const Constraints& constraints, const Knowledge& knowledge) {
  require_support(problem.types.operand, device);
  if (problem.skips_zeros) return untuned(problem, device, constraints, nullptr);
  const std::vector<const Precedent*> near = precedents_near(problem, knowledge);
  std::optional<Choice> tuned;
  for (std::size_t i = 0; !tuned && i < std::min(near.size(), most_tried); ++i) {
    tuned = adapted(*near[i], problem, device, constraints);
  }
  if (tuned && tuned->precedent->problem == problem && tuned->precedent->plan == tuned->plan) {
    tuned->basis = Basis::measurement;
    tuned->seconds = tuned->precedent->seconds;
    return tuned;
  }

  std::optional<Choice> usual = untuned(problem, device, constraints, knowledge.model.get());
  if (!tuned || !usual || tuned->plan == usual->plan) return usual;
  const double share = borrowed_share(*tuned, usual->plan, problem, device);
  if (share > worth_borrowing) return usual;
  tuned->seconds = share * usual->seconds;
  tuned->candidates = std::move(usual->candidates);
  tuned->selection = std::move(usual->selection);
  return tuned;
}

} // namespace gemmsmith::plan
