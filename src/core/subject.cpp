#include "core/subject.hpp"

#include <fmt/format.h>

namespace gemmsmith::core {

Problem problem_of(const Subject& subject) {
  const auto [m, n, k] = subject.shape;
  const Type type = subject.types.operand;
  Problem problem = dense_problem(subject.types, subject.shape, subject.trans_a, subject.trans_b);
  problem.accuracy = subject.accuracy;
  problem.epilogue = subject.epilogue;
  if (subject.batch > 1) {
    problem.batch = {.kind = Batch::Kind::strided, .count = subject.batch};
    problem.a = access_of(dense_operand(m, k, subject.trans_a), type, 0, m * k);
    problem.b = access_of(dense_operand(n, k, !subject.trans_b), type, 0, n * k);
  }
  if (subject.weights.bits > 0) {
    Layout lines = dense_rows(n, k);
    lines.row_stride = round_up(k, subject.weights.block);
    problem.b = access_of(lines, type, 0, 0, subject.weights);
  }
  return subject.shortcut ? with_shortcut(problem, *subject.shortcut) : problem;
}

Subject subject_of(const Problem& problem) {
  return {.types = types_for(problem.types.operand, problem.types.output),
          .accuracy = problem.accuracy,
          .shortcut = problem.shortcut,
          .shape = problem.shape,
          .trans_a = !is_k_contiguous(problem.a),
          .trans_b = is_k_contiguous(problem.b),
          .batch = problem.batch.count,
          .epilogue = problem.epilogue,
          .weights = problem.b.compression};
}

std::string to_string(const Subject& subject) {
  std::string text = fmt::format("{} {} ", to_string(subject.types),
                                 subject.shortcut ? fmt::format("in {}", name_of(*subject.shortcut))
                                                  : std::string(name_of(subject.accuracy)));
  if (subject.batch > 1) text += fmt::format("{} of ", subject.batch);
  text += fmt::format("{} {}{}", to_string(subject.shape), subject.trans_a ? 'T' : 'N',
                      subject.trans_b ? 'T' : 'N');
  if (subject.weights.bits > 0) text += fmt::format(" int{}", subject.weights.bits);
  if (subject.epilogue.bias) text += " +bias";
  if (const Activation activation = subject.epilogue.activation; activation != Activation::none) {
    text += fmt::format(" {}", name_of(activation));
  }
  return text;
}

} // namespace gemmsmith::core
