#include "tune/case.hpp"

#include <fmt/core.h>

namespace gemmsmith::tune {

core::Problem problem_of(const Case& spec, const Variant& variant) {
  const auto [m, n, k] = spec.shape;
  const Type type = spec.types.operand;
  core::Problem problem = core::dense_problem(spec.types, spec.shape, spec.trans_a, spec.trans_b);
  problem.epilogue = variant.epilogue;
  if (spec.batch > 1) {
    problem.batch = {.kind = core::Batch::Kind::strided, .count = spec.batch};
    problem.a = core::access_of(core::dense_operand(m, k, spec.trans_a), type, 0, m * k);
    problem.b = core::access_of(core::dense_operand(n, k, !spec.trans_b), type, 0, n * k);
  }
  if (variant.weights.bits > 0) {
    core::Layout lines = core::dense_rows(n, k);
    lines.row_stride = core::round_up(k, variant.weights.block);
    problem.b = core::access_of(lines, type, 0, 0, variant.weights);
  }
  return problem;
}

double least_traffic(const Case& spec, const Variant& variant) {
  const auto m = static_cast<double>(spec.shape.m), n = static_cast<double>(spec.shape.n),
             k = static_cast<double>(spec.shape.k);
  const auto& [epilogue, weights] = variant;
  const double element = core::size_of(spec.types.operand);
  const double scale = core::size_of(Type::bf16);
  const double weight = weights.bits > 0 ? weights.bits / 8.0 + scale / weights.block : element;
  const double bias =
      epilogue.bias ? core::size_of(*epilogue.bias) * (epilogue.bias_is_column ? m : n) : 0;
  const double each = m * k * element + k * n * weight + m * n * core::size_of(spec.types.output);
  return static_cast<double>(spec.batch) * each + bias;
}

std::string to_string(const Case& spec) {
  return fmt::format("{}{} {}{}", spec.batch > 1 ? fmt::format("{} of ", spec.batch) : "",
                     core::to_string(spec.shape), spec.trans_a ? 'T' : 'N',
                     spec.trans_b ? 'T' : 'N');
}

std::string name_of(const core::Compression& weights) { return fmt::format("int{}", weights.bits); }

} // namespace gemmsmith::tune
