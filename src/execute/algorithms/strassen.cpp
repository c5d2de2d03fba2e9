#include "execute/algorithms/strassen.hpp"

#include <cmath>
#include <utility>

namespace gemmsmith::execute {
namespace {

using plan::Part;

/// The matrices that the moves of one level speak of.
class Parts {
 public:
  Parts(const Call& call, const Workbench& bench, plan::Arena& arena) {
    auto* next = parts_.begin();
    for (const Operand* whole : {&call.a, &call.b, &call.c, &call.out}) {
      const Index rows = whole->layout.rows / 2, cols = whole->layout.cols / 2;
      for (Index quadrant = 0; quadrant < 4; ++quadrant) {
        *next++ = part_of(*whole, quadrant / 2 * rows, quadrant % 2 * cols, rows, cols);
      }
    }
    // Sums keep their terms' order in memory, and leave conjugating to the product.
    const auto like = [&](Part part) {
      const Operand& model = (*this)[part];
      Operand temporary = bench.at(
          arena.take(model.layout.rows, model.layout.cols, core::is_column_major(model.layout)));
      temporary.conjugate = model.conjugate;
      return temporary;
    };
    *next++ = like(Part::a11);
    *next++ = like(Part::b11);
    if (reads_c(call)) *next = like(Part::out11);
  }

  const Operand& operator[](Part part) const { return parts_.at(static_cast<std::size_t>(part)); }

 private:
  std::array<Operand, static_cast<std::size_t>(Part::none) + 1> parts_;
};

/// For a bare product, or one with beta = 1, whose sides can be halved `levels` times.
// NOLINTNEXTLINE(misc-no-recursion): on ever fewer levels
Completion recurse(Workbench& bench, const Call& call, int levels, plan::Arena arena) {
  if (levels == 0) return bench.multiply(call);
  const Parts parts(call, bench, arena);
  Completion leaf;
  for (const auto& [to, sign, left, right, addend] : plan::winograd_moves(reads_c(call))) {
    Call step = product_call(call.types.operand, call.accuracy.mode(), parts[left], parts[right],
                             parts[to]);
    step.c = parts[addend];
    step.beta = addend == Part::none ? 0 : 1;
    step.alpha = sign;
    if (right == Part::none) {
      bench.add(step);
    } else {
      step.alpha = sign > 0 ? call.alpha : -call.alpha;
      leaf = recurse(bench, step, levels - 1, arena);
    }
  }
  return leaf;
}

/// For a bare product of any shape.
Completion peel_and_recurse(Workbench& bench, const Call& call, int levels, plan::Arena arena) {
  const auto [m, n, k] = shape_of(call);
  const core::Shape core = plan::core_of(shape_of(call), levels);
  Completion leaf = recurse(bench, sub_call(call, {.start = {}, .size = core}), levels, arena);
  for (const core::Block& rest : {
           core::Block{.start = {.k = core.k}, .size = {.m = core.m, .n = core.n, .k = k - core.k}},
           core::Block{.start = {.n = core.n}, .size = {.m = core.m, .n = n - core.n, .k = k}},
           core::Block{.start = {.m = core.m}, .size = {.m = m - core.m, .n = n, .k = k}},
       }) {
    if (core::flops_of(rest.size) > 0) bench.multiply(sub_call(call, rest));
  }
  return leaf;
}

} // namespace

std::optional<Completion> multiply_by_strassen(Workbench& bench, const Call& call,
                                               const plan::Recursion& recursion) {
  const core::Shape shape = shape_of(call);
  // One at the edge may be too narrow for them all.
  const int levels = plan::levels_for(shape, {.least = recursion.levels, .most = recursion.levels});
  if (levels == 0) return std::nullopt;

  bench.reserve(recursion.workspace_bytes);
  plan::Arena arena;
  const bool holds = plan::holds_product(problem_of(call));
  Call bare = product_call(call.types.operand, call.accuracy.mode(), call.a, call.b,
                           holds ? bench.at(arena.take(shape.m, shape.n)) : call.out);
  bare.alpha = holds ? 1 : call.alpha;
  bare.a.prepared = bare.b.prepared = nullptr;
  Completion done = peel_and_recurse(bench, bare, levels, arena);
  if (holds) {
    Call finish = call;
    finish.a = bare.out;
    finish.b = {};
    bench.add(finish);
  }
  done.algorithm = Algorithm::strassen;
  done.summary = fmt::format("strassen, {} {}: {} products of {} by {}", levels,
                             levels == 1 ? "level" : "levels", std::pow(7, levels),
                             core::to_string(plan::leaf_of(shape, levels)), done.plan->summary);
  return done;
}

} // namespace gemmsmith::execute
