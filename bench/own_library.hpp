#pragma once

#include "bench/opencl_contender.hpp"
#include "bench/weight_store.hpp"
#include "plan/plan.hpp"

namespace gemmsmith::bench {

/// A plan, and the problem that it solves, which may have a shortcut.
struct Replay {
  core::Problem problem;
  plan::Plan plan;
};

/// Gives what to replay for a problem, within a scratch budget.
using PlanSource = std::function<Replay(const core::Problem&, Index scratch_budget)>;

/// One way to call gemmsmith.
struct Usage {
  Accuracy accuracy;
  core::Method method{};
  tune::Variant variant{};
  bool packs_b = false;     ///< by pack(), before the timing
  PlanSource plan_source{}; ///< without one, the planner chooses
  bool reproducible = false;
};

/// gemmsmith through its public interface. The context and the usage must outlive it.
class OwnContender final : public OpenclContender {
 public:
  OwnContender(const Rotation& rotation, const Context& context, const Usage& usage);

  [[nodiscard]] std::string plan() const override { return latest_ ? latest_->plan() : ""; }
  [[nodiscard]] std::optional<SelfReport> report() const override;

  /// From now on its calls run what `source` gives for their problem, before any shortcut.
  void replay(const PlanSource& source);

 protected:
  [[nodiscard]] const tune::Reference& reference() const override;
  [[nodiscard]] double error_growth() const override;
  void enqueue(Place a, Place b, Place c) override;

 private:
  core::Problem problem();
  Product product_of(Place a, Place b, Place c);
  [[nodiscard]] View view(Place place, Type type, const core::Layout& layout) const;

  /// B itself, or the next of its prepared copies.
  ConstView in_its_form(const ConstView& b);

  const Context& context_;
  const Usage& usage_;
  int copies_;
  GemmOptions options_;
  cl::Buffer bias_;
  const WeightStore::Weights* weights_ = nullptr;
  std::optional<tune::Reference> fused_reference_;
  std::vector<PreparedOperand> packed_;
  std::size_t turn_ = 0;
  std::optional<Result> latest_;
};

std::unique_ptr<Library> own_library(std::string name, const runtime::Queue& queue, Usage usage);

} // namespace gemmsmith::bench
