#include "adapters/blas/dispatch.hpp"

#include "adapters/blas/cost_model.hpp"
#include "adapters/blas/device.hpp"
#include "adapters/blas/machine.hpp"
#include "adapters/blas/recorder.hpp"
#include "adapters/common/settings.hpp"

#include <chrono>
#include <pthread.h>

namespace gemmsmith::blas {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Drivers do not survive fork, and neither may the locks below.
std::atomic<bool> is_forked{false};

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

/// Netlib's cblas_dgemm calls dgemm_, which brings a forwarded call here again.
class Nesting {
 public:
  Nesting() { is_active = true; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { is_active = false; }

  static inline thread_local bool is_active = false;
};

std::optional<double> threshold_setting() {
  constexpr const char* name = "GEMMSMITH_BLAS_MIN_FLOPS";
  const std::string_view text = adapters::setting(name);
  if (text.empty()) return std::nullopt;
  if (const auto flops = adapters::number_in<double>(text); flops >= 0) return flops;
  adapters::complain(name, "a number, zero or more, such as 1e9", "using the cost model");
  return std::nullopt;
}

class Dispatcher {
 public:
  void run(const Gemm& gemm, Forward forward) {
    if (flops_of(gemm) < least_flops_ || is_forked || !device_.can_take(gemm.type)) {
      pass_on(gemm, forward);
    } else if (threshold_ || model_.choose(gemm) == Place::device) {
      send(gemm, forward);
    } else {
      const auto start = Clock::now();
      pass_on(gemm, forward);
      model_.learn(gemm, Place::host, seconds_since(start));
    }
  }

 private:
  void pass_on(const Gemm& gemm, Forward forward) {
    record::Row* const row = recorder_.row_for(gemm, Place::host);
    const int weight = row != nullptr ? count_call(*row, gemm) : 0;
    if (weight == 0) {
      forward(gemm);
      return;
    }
    const auto start = Clock::now();
    forward(gemm);
    add_time(*row, weight * seconds_since(start));
  }

  void send(const Gemm& gemm, Forward forward) {
    const auto start = Clock::now();
    const Device::Outcome outcome = device_.multiply(gemm);
    const double seconds = seconds_since(start);
    if (outcome.is_done && !outcome.had_setup) model_.learn(gemm, Place::device, seconds);

    if (outcome.is_done || !outcome.stored.empty()) {
      if (record::Row* const row = recorder_.row_for(gemm, Place::device))
        add_time(*row, count_call(*row, gemm) * seconds);
    }
    if (outcome.is_done) return;
    for (const Block& block : blocks_left(gemm, outcome.stored))
      pass_on(part_of(gemm, block), forward);
  }

  std::optional<double> threshold_ = threshold_setting();
  double least_flops_ = threshold_.value_or(CostModel::least_flops);
  Recorder recorder_{local_rank()};
  CostModel model_{this_machine()};
  Device device_{recorder_};
};

} // namespace

void dispatch(const Gemm& gemm, Forward forward) {
  // The host's BLAS tells xerbla of a bad argument, in its own words. That may not return.
  if (Nesting::is_active || first_bad_argument(gemm) != 0) {
    forward(gemm);
    return;
  }
  const Nesting nesting;
  // Never destroyed, since programs multiply in their own destructors.
  static auto* const dispatcher = new Dispatcher;
  dispatcher->run(gemm, forward);
}

} // namespace gemmsmith::blas
