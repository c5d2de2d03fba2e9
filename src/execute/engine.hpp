#pragma once

#include "execute/batcher.hpp"
#include "execute/checker.hpp"
#include "execute/completion.hpp"
#include "execute/executor.hpp"
#include "execute/known_answers.hpp"
#include "plan/budget.hpp"
#include "store/knowledge.hpp"
#include "store/shape_log.hpp"

#include <memory>
#include <set>

namespace gemmsmith::execute {

/// Computes validated calls whose operands are in one device's buffers: it finds a plan that works
/// and runs it. Thread-safe.
class Engine {
 public:
  /// `data_folder` holds what was tuned and trained. Without one, only what ships counts.
  Engine(const runtime::Queue& queue, Index memory_limit, std::filesystem::path data_folder = {},
         runtime::DiskCache disk_cache = runtime::DiskCache::from_environment());

  [[nodiscard]] const runtime::Queue& queue() const { return executor_.queue(); }
  [[nodiscard]] const core::DeviceTraits& device() const { return queue().device.traits; }
  [[nodiscard]] const plan::Budget& budget() const { return budget_; }
  [[nodiscard]] runtime::ProgramCache& programs() { return executor_.programs(); }
  [[nodiscard]] runtime::Pool& pool() { return executor_.pool(); }
  [[nodiscard]] Algorithms& algorithms() { return algorithms_; }
  [[nodiscard]] Checker& checker() { return checker_; }

  /// The budget, and the kernels that have failed so far.
  plan::Constraints constraints();

  /// Queues a call, and checks no tolerance. Unless `wants_event`, the event may be null.
  Completion enqueue(const Call& call, bool wants_event);

  /// At any accuracy.
  void run(const Call& call, Checker::Pass pass, Tally& tally);
  void run(const Series& series, Outcome& outcome) { batcher_.run(series, outcome); }

  /// What its calls have spent so far on building and probing kernels.
  [[nodiscard]] double seconds_preparing();

  /// Waits for the queue, and frees all memory that no call is using.
  void trim();

  /// From now on `problem` runs by `plan`, for as long as the engine remembers it. A plan that
  /// cannot be built is an error here, not a reason to fall back. Under a tolerance, the problem's
  /// shortcut or its lack of one is then the first attempt. A batch then goes in one launch. The
  /// engine no longer looks for new results of tuning.
  void replay(const core::Problem& problem, const plan::Plan& plan);

 private:
  static constexpr std::size_t remembered_plans = 1024;

  void look_for_news();
  std::shared_ptr<const PreparedPlan> prepare(const plan::Plan& plan, const core::Problem& problem);
  Completion plan_and_enqueue(const Call& call, const core::Problem& problem, bool wants_event,
                              std::optional<KernelFailure> failure);
  void note_fallback(const KernelFailure& failure, const plan::Constraints& constraints,
                     const PreparedPlan& substitute);

  plan::Budget budget_;
  store::LiveKnowledge knowledge_;
  std::atomic<bool> has_replayed_ = false;
  store::ShapeLog shape_log_ = store::ShapeLog::from_environment();
  KnownAnswers known_answers_;
  Executor executor_;
  Algorithms algorithms_;
  Checker checker_;
  Batcher batcher_;
  core::LruCache<core::Problem, const PreparedPlan, core::ProblemHash> plans_{remembered_plans};

  std::mutex failures_mutex_;
  std::vector<kernels::Kernel> failed_kernels_;
  std::set<const kernels::Family*> warned_of_;
};

} // namespace gemmsmith::execute
