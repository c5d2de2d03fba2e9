#include "core/problem.hpp"

#include <numeric>

namespace gemmsmith::core {
namespace {

/// What is left of an alignment, which is a power of two, after a move by `distance`.
int alignment_after(int alignment, Index distance) {
  const Index bits = distance | alignment;
  return static_cast<int>(bits & -bits);
}

void move(Access& access, Index lines, Index steps, Index depth) {
  if (access.prepacked) access.prepacked = narrowed(access.prepacked, lines, steps, depth);
  access.alignment =
      alignment_after(access.alignment, lines * access.line_stride + steps * access.k_stride);
}

void make_pass(Problem& problem, bool is_first, bool is_last) {
  problem.types = types_of_pass(problem.types, is_first, is_last);
  problem.reads_c = problem.reads_c || !is_first;
  if (!is_last) problem.epilogue = {};
  // A C that is not read should not make for another program.
  if (!problem.reads_c) problem.types.addend = problem.types.output;
}

} // namespace

std::optional<Prepacked> narrowed(std::optional<Prepacked> part, Index lines, Index steps,
                                  Index depth) {
  if (!part) return part;
  part->first_line += lines;
  part->first_k += steps;
  const Index end = part->first_k + depth;
  const bool is_whole_steps =
      steps % packed_step == 0 && (end % packed_step == 0 || end == part->k);
  return is_whole_steps ? part : std::nullopt;
}

bool is_k_contiguous(const Access& access) {
  if (access.k_stride == 1 || access.line_stride == 0) return true;
  return access.k_stride != 0 && std::abs(access.k_stride) < std::abs(access.line_stride);
}

std::size_t ProblemHash::operator()(const Problem& problem) const noexcept {
  std::size_t hash = 0;
  for (const Index part :
       {problem.shape.m, problem.shape.n, problem.shape.k, problem.a.line_stride,
        problem.a.k_stride, problem.b.line_stride, problem.b.k_stride, problem.batch.count}) {
    hash = (hash + static_cast<std::size_t>(part)) * 0x9e3779b97f4a7c15U;
  }
  return hash;
}

Access access_of(const Layout& lines, Type type, Index base, Index spacing,
                 const Compression& compression) {
  const Layout walked = canonical(lines);
  const int widest = 8 * widest_load_bytes / element_bits(type, compression);
  return {.line_stride = walked.row_stride,
          .k_stride = walked.col_stride,
          .alignment = static_cast<int>(std::gcd(std::gcd(base + walked.offset, spacing), widest)),
          .compression = compression};
}

int row_alignment_of(const Layout& layout, Type type, const Types& types, Index base,
                     Index spacing) {
  if (layout.col_stride != 1) return layout.cols > 1 ? 0 : 1;
  // Partial sums take the place of either matrix in some passes.
  const int widest = widest_load_bytes / std::max(size_of(type), size_of(total_type(types)));
  const Index starts =
      std::gcd(std::gcd(base + layout.offset, spacing), canonical(layout).row_stride);
  return static_cast<int>(std::gcd(std::gcd(starts, layout.cols), widest));
}

Problem dense_problem(const Types& types, const Shape& shape, bool trans_a, bool trans_b) {
  return {.types = types,
          .shape = shape,
          .a = access_of(dense_operand(shape.m, shape.k, trans_a), types.operand),
          .b = access_of(transposed(dense_operand(shape.k, shape.n, trans_b)), types.operand),
          .row_alignment = row_alignment_of(dense_rows(shape.m, shape.n), types.output, types)};
}

Problem with_shortcut(Problem problem, Precision precision) {
  problem.shortcut = precision;
  problem.types.sum = Type::f32;
  return problem;
}

Problem as_pass(Problem problem, bool is_first, bool is_last) {
  make_pass(problem, is_first, is_last);
  return problem;
}

Problem sub_problem(const Problem& problem, const Block& block) {
  const bool is_first = block.start.k == 0,
             is_last = block.start.k + block.size.k == problem.shape.k;
  Problem part = problem;
  make_pass(part, is_first, is_last);
  part.shape = block.size;
  if (problem.row_alignment > 0) {
    part.row_alignment = alignment_after(problem.row_alignment, block.start.n | block.size.n);
  }
  move(part.a, block.start.m, block.start.k, block.size.k);
  move(part.b, block.start.n, block.start.k, block.size.k);
  return part;
}

} // namespace gemmsmith::core
