#include "execute/factoring.hpp"

#include "core/text.hpp"
#include "execute/algorithms/range_finder.hpp"
#include "execute/locator.hpp"

#include <cmath>

namespace gemmsmith::execute {
namespace {

void check_form(const Preparation& request, Index max_rank) {
  if (request.type != Type::f32 && request.type != Type::f64) {
    core::refuse("the matrix is {}, but only an f32 or f64 one can be factored",
                 core::name_of(request.type));
  }
  if (max_rank < 0) core::refuse("max_rank is {}, but must be 0 or more", max_rank);
}

/// With room for factors of that rank.
PreparedOperand allocate(Engine& engine, Type type, Index rows, Index cols, Index rank) {
  plan::Arena arena;
  const PreparedOperand::Factors factors{.left = arena.take(rows, rank, /*by_columns=*/true),
                                         .right = arena.take(rank, cols)};
  const Index bytes = std::max<Index>(arena.elements(), 1) * core::size_of(type);
  core::Layout layout = core::dense_rows(rows, cols);
  layout.row_stride = std::max<Index>(cols, 1);
  return {.type = type,
          .elements = engine.pool().allocate_outside(bytes),
          .layout = layout,
          .factors = factors,
          .bytes = bytes};
}

[[noreturn]] void refuse_rank(const RangeFinder& finder, Index max_rank, double tolerance) {
  if (finder.most_rank() < max_rank && finder.rank() >= finder.most_rank()) {
    core::fail(Status::out_of_memory,
               "the memory limit leaves room for factors of rank {}, and the matrix needs more",
               finder.most_rank());
  }
  core::refuse("the matrix has no factors of rank {} or less within a tolerance of {}, or is not "
               "finite; raise either, or pack it instead",
               max_rank, tolerance);
}

} // namespace

PreparedOperand factor_operand(Team& team, const Preparation& request, Index max_rank) {
  Engine& engine = team.engine();
  check_request(request, engine.device());
  check_form(request, max_rank);
  const Type type = request.type;
  const Index rows = request.matrix.layout.rows, cols = request.matrix.layout.cols;
  if (rows == 0 || cols == 0) return allocate(engine, type, rows, cols, 0);

  Call reading = copy_call(request, {});
  Locator(engine.queue()).locate(reading, Role::c);
  runtime::wait_for_earlier_work(engine.queue(), request.wait_list);
  Operand matrix = reading.c;
  PreparedOperand uploaded;
  if (matrix.host != nullptr) {
    uploaded = copy_of(team, request);
    matrix = {.buffer = uploaded.elements(), .layout = uploaded.layout};
  }

  if (max_rank == 0) {
    const double inverses = 1 / static_cast<double>(rows) + 1 / static_cast<double>(cols);
    max_rank = std::max<Index>(static_cast<Index>(0.5 / inverses), 1);
  }
  max_rank = std::min({max_rank, rows, cols});
  const double tolerance = request.accuracy.tolerance().value_or(0);
  PreparedOperand operand;
  Call product;
  engine.algorithms().with_workbench({}, [&](Workbench& bench) {
    // The first blocks tell the rank only roughly.
    const plan::RankLimits limits{.most = max_rank,
                                  .hopeless = 2 * max_rank + plan::few_samples,
                                  .patience = core::max_extent};
    RangeFinder finder(bench, type, matrix, std::nullopt, limits, 0);
    const auto basis = finder.find(tolerance / plan::tolerance_margin);
    if (!basis) refuse_rank(finder, max_rank, tolerance);

    operand = allocate(engine, type, rows, cols, finder.rank());
    const auto [left, right] = operand.factors.value_or(PreparedOperand::Factors{});
    product = product_call(type, Accuracy::full, {.buffer = operand.elements(), .layout = left},
                           {.buffer = operand.elements(), .layout = right}, matrix);
    if (finder.rank() == 0) return;
    bench.multiply(copy_call(*basis, type, transposed(product.a), type));
    runtime::wait_for(
        bench.multiply(product_call(type, Accuracy::full, *basis, matrix, product.b)).event);
  });

  // By probes that played no part in finding them.
  operand.error = engine.checker().estimate_error(product);
  if (!(operand.error <= tolerance)) {
    core::refuse("the tolerance is {}, but the factors' error is {:.1e}, from rounding in {}",
                 tolerance, operand.error, core::name_of(type));
  }
  return operand;
}

} // namespace gemmsmith::execute
