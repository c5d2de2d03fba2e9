#include "execute/call.hpp"

namespace gemmsmith::execute {

core::Problem problem_of(const Call& call) {
  return {.type = call.type,
          .accuracy = call.accuracy,
          .shape = shape_of(call),
          .a = core::access_of(call.a.layout, call.type, call.a.misalignment),
          .b = core::access_of(core::transposed(call.b.layout), call.type, call.b.misalignment),
          .reads_c = call.beta != 0};
}

Call sub_call(const Call& call, const core::Block& block) {
  const auto [start, size] = block;
  Call part = call;
  part.a.layout = core::sub_matrix(call.a.layout, start.m, start.k, size.m, size.k);
  part.b.layout = core::sub_matrix(call.b.layout, start.k, start.n, size.k, size.n);
  part.c.layout = core::sub_matrix(call.c.layout, start.m, start.n, size.m, size.n);
  part.out.layout = core::sub_matrix(call.out.layout, start.m, start.n, size.m, size.n);
  if (start.k > 0) {
    part.beta = 1;
    part.c = part.out;
  }
  return part;
}

} // namespace gemmsmith::execute
