#include "bench/simulator.hpp"

#include "core/error.hpp"
#include "plan/budget.hpp"
#include "plan/panel_cache.hpp"
#include "plan/route_time.hpp"
#include "plan/scheduler.hpp"

#include <algorithm>
#include <deque>
#include <map>

namespace gemmsmith::bench {
namespace {

using core::Index;
using core::Shape;
using plan::Tile;

/// After which a device that was refused a tile asks again, if nothing else has happened.
constexpr double patience_seconds = 0.02;

/// The rate after `done` more in `seconds`.
double updated(plan::Rate& rate, double done, double seconds) {
  rate.add(done, seconds);
  return rate.done / rate.seconds;
}

double area_of(Index rows, Index cols) {
  return static_cast<double>(rows) * static_cast<double>(cols);
}

/// What a stage is doing: it spends `seconds`, and then moves `bytes`.
struct Task {
  double seconds = 0, bytes = 0;
};

bool is_moving(const Task& task) { return task.seconds <= 0 && task.bytes > 0; }

/// One device's upload, multiply and download stages.
class Pipeline {
 public:
  Pipeline(const plan::HostProduct& product, SimulatedDevice& device, std::size_t index,
           const plan::Route& route, SimulatedCall& call, plan::Scheduler& scheduler)
      : product_(&product), device_(&device), index_(index), route_(route), call_(&call),
        scheduler_(&scheduler), a_panels_(route.a_slots), b_panels_(route.b_slots) {}

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] const SimulatedDevice& device() const { return *device_; }
  [[nodiscard]] std::array<std::optional<Task>*, 3> tasks() {
    return {&upload_, &multiply_, &download_};
  }

  /// Ends the tasks that are done and begins the next. Says whether anything changed.
  bool advance(double now) {
    if (has_failed_) return false;
    if (now >= device_->fails_at) {
      has_failed_ = true;
      upload_ = multiply_ = download_ = std::nullopt;
      scheduler_->drop(index_);
      return true;
    }
    const bool stored = advance_download(now), multiplied = advance_multiply();
    return advance_upload(now) || multiplied || stored;
  }

 private:
  struct Transfer {
    double bytes = 0;
    Index after_step = -1; ///< which must have been multiplied
    bool ends_pass = false;
  };

  static bool is_done(const Task& task) { return task.seconds <= 0 && task.bytes <= 0; }

  [[nodiscard]] const Tile& tile_at(Index step) const {
    return taken_[static_cast<std::size_t>(step / route_.passes)];
  }

  [[nodiscard]] core::Block block_at(Index step) const {
    const plan::Tiling& tiling = call_->tiling;
    const auto [m, n, k] = product_->problem.shape;
    const Shape start{.m = tile_at(step).row * tiling.tile_rows,
                      .n = tile_at(step).col * tiling.tile_cols,
                      .k = step % route_.passes * route_.depth};
    return {.start = start,
            .size = {.m = std::min(tiling.tile_rows, m - start.m),
                     .n = std::min(tiling.tile_cols, n - start.n),
                     .k = std::min(route_.depth, k - start.k)}};
  }

  /// The size of the step's tile, over that of a whole one.
  [[nodiscard]] double fullness_at(Index step) const {
    const Shape size = block_at(step).size;
    return area_of(size.m, size.n) / area_of(call_->tiling.tile_rows, call_->tiling.tile_cols);
  }

  void queue_transfers(Index step) {
    const Index pass = step % route_.passes;
    const Shape size = block_at(step).size;
    const auto fetch = [&](plan::PanelCache& cache, Index line, Index lines) {
      const plan::PanelCache::Use use = cache.use({.line = line, .pass = pass}, step);
      if (use.is_held) return;
      const int element = core::size_of(product_->problem.types.operand);
      transfers_.push_back(
          {.bytes = area_of(lines, size.k) * element, .after_step = use.previous_step});
    };
    if (pass == 0) transfers_.push_back({.bytes = route_.input_bytes * fullness_at(step)});
    if (route_.a_slots > 0) fetch(a_panels_, tile_at(step).row, size.m);
    if (route_.b_slots > 0) fetch(b_panels_, tile_at(step).col, size.n);
    transfers_.push_back({.ends_pass = true});
  }

  bool advance_upload(double now) {
    if (upload_) {
      if (!is_done(*upload_)) return false;
      const Transfer& transfer = transfers_.front();
      if (transfer.ends_pass) ++uploaded_;
      if (transfer.bytes > 0) {
        call_->work[index_].uploaded_bytes += transfer.bytes;
        plan::Pace& pace = device_->member.pace;
        pace.bytes_per_second = updated(device_->seen_link, transfer.bytes, now - upload_began_);
        scheduler_->note_pace(index_, pace);
      }
      transfers_.pop_front();
      upload_.reset();
      return true;
    }
    if (!transfers_.empty()) {
      const Transfer& transfer = transfers_.front();
      if (transfer.after_step >= multiplied_) return false;
      upload_ = transfer_of(transfer.bytes);
      upload_began_ = now;
      return true;
    }
    if (uploaded_ == std::ssize(taken_) * route_.passes) {
      if (std::ssize(taken_) - stored_ == route_.tile_slots) return false;
      const std::optional<Tile> tile = scheduler_->next(index_, now);
      if (!tile) return false;
      taken_.push_back(*tile);
    }
    queue_transfers(uploaded_);
    return true;
  }

  /// By the best plan for that very block, which the tiling never asks for.
  double pass_seconds(const core::Block& block) {
    const auto [known, is_new] = passes_.try_emplace({block.size.m, block.size.n, block.size.k});
    if (is_new) {
      known->second = plan::pass_overhead +
                      resident_seconds(core::sub_problem(product_->problem, block), *device_);
    }
    return known->second;
  }

  bool advance_multiply() {
    if (!multiply_) {
      if (multiplied_ == uploaded_) return false;
      multiply_ = {.seconds = pass_seconds(block_at(multiplied_))};
      return true;
    }
    if (!is_done(*multiply_)) return false;
    const core::Block block = block_at(multiplied_);
    const Index k = product_->problem.shape.k;
    const double part_of_k = k > 0 ? static_cast<double>(block.size.k) / static_cast<double>(k) : 1;
    plan::Pace& pace = device_->member.pace;
    pace.slowness = 1 / updated(device_->seen_kernels,
                                route_.kernel_seconds * fullness_at(multiplied_) * part_of_k,
                                pass_seconds(block));
    pace.is_measured = true;
    scheduler_->note_pace(index_, pace);
    ++multiplied_;
    multiply_.reset();
    return true;
  }

  bool advance_download(double now) {
    const Index step = stored_ * route_.passes;
    if (!download_) {
      if (multiplied_ < step + route_.passes) return false;
      download_ = transfer_of(route_.output_bytes * fullness_at(step));
      return true;
    }
    if (!is_done(*download_)) return false;
    call_->work[index_].stored.push_back(tile_at(step));
    scheduler_->note_stored(index_, now);
    ++stored_;
    download_.reset();
    return true;
  }

  static Task transfer_of(double bytes) {
    return {.seconds = bytes > 0 ? plan::transfer_overhead : 0, .bytes = bytes};
  }

  const plan::HostProduct* product_;
  SimulatedDevice* device_;
  std::size_t index_;
  plan::Route route_;
  SimulatedCall* call_;
  plan::Scheduler* scheduler_;
  plan::PanelCache a_panels_, b_panels_;
  std::map<std::array<Index, 3>, double> passes_;

  std::vector<Tile> taken_;
  std::deque<Transfer> transfers_;      ///< of the step that is being uploaded
  Index uploaded_ = 0, multiplied_ = 0; ///< steps
  Index stored_ = 0;                    ///< tiles
  std::optional<Task> upload_, multiply_, download_;
  double upload_began_ = 0;
  bool has_failed_ = false;
};

/// Lets time pass until something happens, and says how much did.
double wait(std::span<Pipeline> pipelines, double now, double host_bytes_per_second) {
  struct Running {
    Task* task;
    double link;
  };
  std::vector<Running> running;
  double demand = 0, seconds = patience_seconds;
  for (Pipeline& pipeline : pipelines) {
    const SimulatedDevice& device = pipeline.device();
    if (!pipeline.has_failed()) seconds = std::min(seconds, device.fails_at - now);
    for (std::optional<Task>* task : pipeline.tasks()) {
      if (!*task) continue;
      running.push_back({.task = &**task, .link = device.bytes_per_second});
      if (is_moving(**task)) demand += device.bytes_per_second;
    }
  }
  if (running.empty()) core::fail(Status::device_error, "tiles are left, and no device takes one");

  const double throttle = demand > host_bytes_per_second ? host_bytes_per_second / demand : 1;
  const auto seconds_left = [throttle](const Running& one) {
    return is_moving(*one.task) ? one.task->bytes / (one.link * throttle) : one.task->seconds;
  };
  for (const Running& one : running) seconds = std::min(seconds, seconds_left(one));
  for (const Running& one : running) {
    const double kept = 1 - seconds / seconds_left(one);
    (is_moving(*one.task) ? one.task->bytes : one.task->seconds) *= kept;
  }
  return seconds;
}

} // namespace

SimulatedDevice simulated_device(const core::DeviceTraits& device, Index memory_limit) {
  const plan::Budget budget =
      plan::budget_for(device, memory_limit > 0 ? memory_limit : device.global_bytes);
  return {.member = {.device = &device,
                     .constraints = {.scratch_budget = budget.scratch},
                     .staging_bytes = budget.staging,
                     .works_in_place = device.is_cpu}};
}

plan::HostProduct host_product(const core::Problem& problem) {
  const auto [m, n, k] = problem.shape;
  plan::HostProduct product{.problem = problem, .on_host = {.out = core::dense_rows(m, n)}};
  if (k > 0) {
    product.on_host.a = core::dense_rows(m, k);
    product.on_host.b = core::dense_rows(k, n);
  }
  return product;
}

SimulatedCall simulate(const plan::HostProduct& product, std::span<SimulatedDevice> devices,
                       double host_bytes_per_second) {
  std::vector<plan::Member> members(devices.size());
  std::ranges::transform(devices, members.begin(), &SimulatedDevice::member);
  SimulatedCall call{.tiling = plan::tiling_for(product, members),
                     .work = std::vector<SimulatedCall::Work>(devices.size())};
  plan::Scheduler scheduler(call.tiling, members);
  std::vector<Pipeline> pipelines;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (const std::optional<plan::Route>& route = call.tiling.routes[i]) {
      pipelines.emplace_back(product, devices[i], i, *route, call, scheduler);
      call.seconds = std::max(call.seconds, plan::seconds_to_start(call.tiling, *route));
    }
  }

  for (double& now = call.seconds;; now += wait(pipelines, now, host_bytes_per_second)) {
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (Pipeline& pipeline : pipelines) has_changed = pipeline.advance(now) || has_changed;
    }
    if (scheduler.is_finished()) return call;
    if (std::ranges::all_of(pipelines, &Pipeline::has_failed)) break;
  }
  call.seconds = HUGE_VAL;
  return call;
}

double resident_seconds(const core::Problem& problem, const SimulatedDevice& device) {
  const plan::Member& member = device.member;
  return device.slowness *
         plan::candidates(problem, *member.device, member.constraints).at(0).seconds;
}

} // namespace gemmsmith::bench
