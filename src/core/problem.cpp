#include "core/problem.hpp"

#include <numeric>

namespace gemmsmith::core {
namespace {

Access moved(Access access, Index lines, Index steps) {
  const Index distance = lines * access.line_stride + steps * access.k_stride;
  access.alignment = static_cast<int>(std::gcd(distance, access.alignment));
  return access;
}

} // namespace

std::size_t ProblemHash::operator()(const Problem& problem) const noexcept {
  std::size_t hash = 0;
  for (const Index part : {problem.shape.m, problem.shape.n, problem.shape.k, problem.a.line_stride,
                           problem.a.k_stride, problem.b.line_stride, problem.b.k_stride}) {
    hash = (hash + static_cast<std::size_t>(part)) * 0x9e3779b97f4a7c15U;
  }
  return hash;
}

Access access_of(const Layout& lines, Type type, Index base) {
  const Layout walked = canonical(lines);
  const int widest = widest_load_bytes / size_of(type);
  return {.line_stride = walked.row_stride,
          .k_stride = walked.col_stride,
          .alignment = static_cast<int>(std::gcd(base + walked.offset, widest))};
}

Problem dense_problem(Type type, const Shape& shape, bool trans_a, bool trans_b) {
  return {.type = type,
          .shape = shape,
          .a = access_of(dense_operand(shape.m, shape.k, trans_a), type),
          .b = access_of(transposed(dense_operand(shape.k, shape.n, trans_b)), type)};
}

Problem sub_problem(const Problem& problem, const Block& block) {
  Problem part = problem;
  part.shape = block.size;
  part.a = moved(problem.a, block.start.m, block.start.k);
  part.b = moved(problem.b, block.start.n, block.start.k);
  // Later steps of k add to what the earlier ones stored.
  part.reads_c = problem.reads_c || block.start.k > 0;
  return part;
}

} // namespace gemmsmith::core
