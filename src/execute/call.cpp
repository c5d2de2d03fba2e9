#include "execute/call.hpp"

namespace gemmsmith::execute {

Call copy_call(const Operand& from, Type from_type, const Operand& to, Type to_type) {
  core::Types types = core::types_for(from_type);
  types.output = to_type;
  return {.types = types,
          .alpha = neutral_alpha,
          .beta = 1,
          .a = {.layout = {.rows = to.layout.rows}},
          .b = {.layout = {.cols = to.layout.cols}},
          .c = from,
          .out = to};
}

core::Problem problem_of(const Call& call) {
  const auto access = [&call](const Operand& operand, const core::Layout& lines) {
    const PreparedOperand* prepared = operand.prepared;
    core::Access walk =
        core::access_of(lines, call.types.operand, operand.misalignment, operand.batch_stride,
                        prepared != nullptr ? prepared->compression : core::Compression{});
    if (prepared != nullptr && call.batch == core::Batch{}) {
      walk.prepacked = packed_part(*prepared, lines);
    }
    walk.conjugate = operand.conjugate && core::is_complex(call.types.operand);
    return walk;
  };
  const auto row_alignment = [&call](const Operand& operand, Type type) {
    if (call.batch.kind == core::Batch::Kind::varied) return 0;
    return core::row_alignment_of(operand.layout, type, call.types, operand.misalignment,
                                  operand.batch_stride);
  };
  const int of_output = row_alignment(call.out, call.types.output);
  return {.types = call.types,
          .accuracy = call.accuracy.mode(),
          .shortcut = call.shortcut,
          .shape = shape_of(call),
          .a = access(call.a, call.a.layout),
          .b = access(call.b, core::transposed(call.b.layout)),
          .reads_c = reads_c(call),
          .row_alignment = reads_c(call)
                               ? std::min(of_output, row_alignment(call.c, call.types.addend))
                               : of_output,
          .epilogue = {.bias = call.bias_type,
                       .bias_is_column = call.bias_type && call.bias.layout.row_stride != 0,
                       .activation = call.activation},
          .batch = call.batch,
          .skips_zeros = call.method.algorithm == Algorithm::sparse};
}

Call sub_call(const Call& call, const core::Block& block, const Carry& carry) {
  const auto [start, size] = block;
  Call part = call;
  part.a.layout = core::sub_matrix(call.a.layout, start.m, start.k, size.m, size.k);
  part.b.layout = core::sub_matrix(call.b.layout, start.k, start.n, size.k, size.n);
  part.c.layout = core::sub_matrix(call.c.layout, start.m, start.n, size.m, size.n);
  part.out.layout = core::sub_matrix(call.out.layout, start.m, start.n, size.m, size.n);
  part.bias.layout = core::sub_matrix(call.bias.layout, start.m, start.n, size.m, size.n);
  if (size.k == shape_of(call).k) return part;

  const bool is_first = start.k == 0, is_last = start.k + size.k == shape_of(call).k;
  Operand partial = part.out;
  if (core::needs_carry(call.types)) {
    const Index offset = carry.start / core::size_of(core::total_type(call.types));
    partial = {.buffer = carry.buffer,
               .layout = core::canonical(core::dense_rows(size.m, size.n, offset))};
  }
  if (!is_first) {
    part.beta = 1;
    part.c = partial;
  }
  if (!is_last) {
    part.out = partial;
    part.bias = {};
    part.bias_type.reset();
    part.activation = Activation::none;
  }
  part.types = core::types_of_pass(call.types, is_first, is_last);
  if (!reads_c(part)) part.types.addend = part.types.output;
  return part;
}

} // namespace gemmsmith::execute
