#include "execute/algorithms/low_rank.hpp"

#include "core/log.hpp"
#include "core/text.hpp"
#include "execute/algorithms/range_finder.hpp"
#include "execute/progress.hpp"
#include "plan/shortcut.hpp"

namespace gemmsmith::execute {
namespace {

/// The check's estimate must then pass too, and both are random.
constexpr double finder_margin = 1.5 * plan::tolerance_margin;

/// `call` with `left` times `right` in the place of A times B.
Completion finish(Workbench& bench, Call call, const Operand& left, const Operand& right) {
  const Index rank = left.layout.cols;
  call.a = rank > 0 ? left : Operand{.layout = {.rows = left.layout.rows}};
  call.b = rank > 0 ? right : Operand{.layout = {.cols = right.layout.cols}};
  Completion done = bench.multiply(call);
  done.algorithm = Algorithm::low_rank;
  done.summary = fmt::format("low-rank, of rank {}: {}", rank, done.plan->summary);
  return done;
}

/// Of a validated view, or a block of one.
std::pair<Operand, Operand> factors_of(const Operand& operand) {
  const auto [left, right] =
      factor_layouts(*operand.prepared, operand.layout).value_or(PreparedOperand::Factors{});
  return {{.buffer = operand.buffer, .layout = left}, {.buffer = operand.buffer, .layout = right}};
}

Index rank_of(const Operand& operand) {
  return is_factored(operand) ? factors_of(operand).first.layout.cols : 0;
}

/// As through_factors takes them.
Index workspace_bytes(const Call& call, const core::Shape& panel) {
  plan::Arena arena;
  if (is_factored(call.a)) arena.take(rank_of(call.a), panel.n);
  arena.take(is_factored(call.a) ? rank_of(call.a) : panel.m, rank_of(call.b));
  return arena.elements() * core::size_of(call.types.operand);
}

// NOLINTNEXTLINE(misc-no-recursion): once more if both operands are factored
Completion through_factors(Workbench& bench, const Call& call, plan::Arena arena) {
  if (!is_factored(call.a) && !is_factored(call.b)) return bench.multiply(call);
  const bool on_left = is_factored(call.a);
  const auto [left, right] = factors_of(on_left ? call.a : call.b);
  const Operand &a = on_left ? right : call.a, &b = on_left ? call.b : left;
  const Operand inner = bench.at(arena.take(a.layout.rows, b.layout.cols));
  try {
    if (!core::is_empty(inner.layout)) {
      through_factors(bench, product_call(call.types.operand, call.accuracy.mode(), a, b, inner),
                      arena);
    }
  } catch (const PartlyDone& aside) {
    throw Error(aside.cause());
  }
  return on_left ? finish(bench, call, left, inner) : finish(bench, call, inner, right);
}

} // namespace

std::optional<Completion> multiply_through_basis(Workbench& bench, const Call& call,
                                                 const plan::RankLimits& limits) {
  const auto [m, n, k] = shape_of(call);
  const Type real = call.types.operand;
  RangeFinder finder(bench, real, call.a, call.b, limits,
                     plan::Arena::padded(k) + plan::Arena::padded(n));
  const auto basis = finder.find(call.accuracy.tolerance().value_or(0) / finder_margin);
  if (!basis) {
    core::log_info(fmt::format("low-rank gave up at rank {}", finder.rank()));
    return std::nullopt;
  }
  plan::Arena arena = finder.spare();
  const Operand of_a = bench.at(arena.take(finder.rank(), k));
  const Operand of_product = bench.at(arena.take(finder.rank(), n));
  if (finder.rank() > 0) {
    bench.multiply(product_call(real, Accuracy::full, *basis, call.a, of_a));
    bench.multiply(product_call(real, Accuracy::full, of_a, call.b, of_product));
  }
  return finish(bench, call, transposed(*basis), of_product);
}

Completion multiply_through_factors(Workbench& bench, const Call& call) {
  core::Shape panel = shape_of(call);
  Index& side = is_factored(call.a) ? panel.n : panel.m;
  while (workspace_bytes(call, panel) > bench.budget_bytes()) {
    if (side <= plan::Arena::padded(1)) {
      core::fail(Status::out_of_memory,
                 "the memory limit leaves {} for a product with factors, which needs {}",
                 core::format_byte_size(bench.budget_bytes()),
                 core::format_byte_size(workspace_bytes(call, panel)));
    }
    side = plan::Arena::padded(side / 2);
  }
  bench.reserve(workspace_bytes(call, panel));
  Completion done;
  in_panels(call, panel, [&](const Call& part) { done = through_factors(bench, part, {}); });
  return done;
}

} // namespace gemmsmith::execute
