#include "execute/algorithms/algorithms.hpp"

#include "execute/algorithms/low_rank.hpp"
#include "execute/algorithms/strassen.hpp"
#include "execute/progress.hpp"
#include "plan/shortcut.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::execute {
namespace {

/// Elements from all over a matrix: a grid that leans, so that few share a row or a column.
core::Layout sample_of(const core::Layout& matrix) {
  constexpr Index side = 64;
  const Index rows = std::min(matrix.rows, side), cols = std::min(matrix.cols, side);
  const Index down = matrix.rows / rows, across = matrix.cols / cols;
  return {.offset = matrix.offset,
          .rows = rows,
          .cols = cols,
          .row_stride = down * matrix.row_stride + across / rows * matrix.col_stride,
          .col_stride = across * matrix.col_stride + down / cols * matrix.row_stride};
}

} // namespace

Algorithms::Algorithms(Executor& executor, Index budget_bytes, Services services)
    : device_(executor.queue().device.traits), services_(std::move(services)),
      bench_(executor, budget_bytes, services_.enqueue), setbacks_(device_.name) {}

Completion Algorithms::enqueue(const Call& call) {
  const bool has_factors = is_factored(call.a) || is_factored(call.b);
  const plan::Depth depth = has_factors ? plan::Depth{} : attempts_for(call, 1).strassen;
  const Call plain = as_classical(call);
  std::optional<Completion> done;
  with_workbench(call.wait_list, [&](Workbench& bench) {
    done = has_factors ? multiply_through_factors(bench, plain) : by_strassen(plain, depth);
    if (!done) done = bench.multiply(plain);
    try {
      done->event = bench.sequence().event();
    } catch (const Error& error) {
      throw PartlyDone(error, {{.start = {}, .size = shape_of(call)}}, call);
    }
    // Some drivers start nothing until then, and the time of the plan is that of one step only.
    bench.sequence().queue().commands.flush();
  });
  return done.value_or(Completion{});
}

plan::Attempts Algorithms::attempts_for(const Call& call, double shortcut_share) {
  const core::Problem problem = problem_of(as_classical(call));
  auto seconds = classical_seconds_.find(problem);
  if (!seconds) {
    seconds = std::make_shared<const double>(
        plan::best_seconds(problem, device_, services_.constraints()));
    classical_seconds_.put(problem, seconds);
  }
  return plan::attempts_for(problem, call.method, call.accuracy,
                            {.classical_seconds = *seconds, .shortcut_share = shortcut_share},
                            device_, services_.knowledge()->crossovers);
}

std::optional<Completion> Algorithms::attempt(const Call& call, const plan::Attempts& attempts,
                                              cl::Event& after) {
  std::optional<Completion> done;
  with_workbench(call.wait_list, [&](Workbench& bench) {
    try {
      done = first_that_applies(as_classical(call), attempts);
    } catch (const Error& error) {
      setbacks_.note("an algorithm with fewer multiplications", error);
      bench.recover(error);
    }
    after = bench.sequence().event();
  });
  if (done) done->event = after;
  return done;
}

void Algorithms::with_workbench(std::span<const cl_event> wait_list,
                                const std::function<void(Workbench&)>& work) {
  const std::scoped_lock lock(mutex_);
  bench_.sequence().follow_also(wait_list);
  try {
    work(bench_);
  } catch (const Error& error) {
    // Only the first failure can say what is done.
    setbacks_.attempt("recovering from a failure", [&] { bench_.recover(error); });
    throw;
  }
}

void Algorithms::trim() {
  const std::scoped_lock lock(mutex_);
  bench_.trim();
}

std::optional<Completion> Algorithms::first_that_applies(const Call& call,
                                                         const plan::Attempts& attempts) {
  if (attempts.sparse_below > 1 ||
      (attempts.sparse_below > 0 && density_of(call) < attempts.sparse_below)) {
    Call sparse = call;
    sparse.method.algorithm = Algorithm::sparse;
    return bench_.multiply(sparse);
  }
  if (attempts.low_rank.most > 0) {
    if (auto done = multiply_through_basis(bench_, call, attempts.low_rank)) return done;
  }
  return by_strassen(call, attempts.strassen);
}

/// Of A, by a sample; 1 if there is no room for that.
double Algorithms::density_of(const Call& call) {
  Operand sample = call.a;
  sample.layout = sample_of(call.a.layout);
  plan::Arena arena;
  const core::Layout copy = arena.take(sample.layout.rows, sample.layout.cols);
  const Index bytes = arena.elements() * core::size_of(call.types.sum);
  if (bytes > bench_.budget_bytes()) return 1;
  bench_.reserve(bytes);
  bench_.multiply(copy_call(sample, call.types.operand, bench_.at(copy), call.types.sum));
  const std::vector<double> values = bench_.download(call.types.sum, copy);
  return 1 -
         static_cast<double>(std::ranges::count(values, 0.0)) / static_cast<double>(values.size());
}

std::optional<Completion> Algorithms::by_strassen(const Call& call, const plan::Depth& depth) {
  const auto recursion = plan::recursion_for(problem_of(call), depth, bench_.budget_bytes());
  if (!recursion) return std::nullopt;
  Completion first;
  in_panels(call, recursion->panel, [&](const Call& part) {
    std::optional<Completion> done;
    try {
      done = multiply_by_strassen(bench_, part, *recursion);
    } catch (const Error& error) {
      setbacks_.note("strassen", error);
      bench_.recover(error);
    }
    // Outside the attempt, since this may fail with C partly updated, and must not be repeated.
    if (!done) done = bench_.multiply(part);
    if (first.algorithm != Algorithm::strassen) first = std::move(*done);
  });
  if (const double panels = core::panel_count(shape_of(call), recursion->panel); panels > 1) {
    first.summary = fmt::format("{}, in each of {:.0f} panels", summary_of(first), panels);
  }
  return first;
}

} // namespace gemmsmith::execute
