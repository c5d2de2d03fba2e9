#include "tune/case.hpp"

#include <fmt/format.h>

namespace gemmsmith::tune {

core::Subject subject_of(const Case& spec, const Variant& variant) {
  return {.types = spec.types,
          .shape = spec.shape,
          .trans_a = spec.trans_a,
          .trans_b = spec.trans_b,
          .batch = spec.batch,
          .epilogue = variant.epilogue,
          .weights = variant.weights};
}

Case case_of(const core::Subject& subject) {
  return {.types = subject.types,
          .shape = subject.shape,
          .trans_a = subject.trans_a,
          .trans_b = subject.trans_b,
          .batch = subject.batch};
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
