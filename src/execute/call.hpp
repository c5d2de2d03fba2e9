// One product on real memory.
#pragma once

#include "core/problem.hpp"
#include "runtime/opencl.hpp"

#include <cstddef>
#include <span>

namespace gemmsmith::execute {

using core::Index;

/// A matrix in a buffer or on the host. One that the call does not read may have neither.
struct Operand {
  std::byte* host = nullptr;
  cl_mem buffer = nullptr;
  core::Layout layout{};
  /// Elements by which a buffer over the caller's own memory starts past an aligned address.
  Index misalignment = 0;
};

/// out = alpha * a * b + beta * c, after `wait_list`.
struct Call {
  Type type = Type::f32;
  Accuracy accuracy = Accuracy::full;
  double alpha = 1, beta = 0;
  Operand a{}, b{}, c{}, out{};
  std::span<const cl_event> wait_list{};
  /// Whether this is the transpose of the product that the caller asked for.
  bool transposed = false;
};

inline core::Shape shape_of(const Call& call) {
  return {.m = call.out.layout.rows, .n = call.out.layout.cols, .k = call.a.layout.cols};
}

inline bool touches_host(const Call& call) {
  return call.a.host != nullptr || call.b.host != nullptr || call.c.host != nullptr ||
         call.out.host != nullptr;
}

core::Problem problem_of(const Call& call);

/// The call that computes `block`, adding to the output if earlier steps of k came before it.
Call sub_call(const Call& call, const core::Block& block);

} // namespace gemmsmith::execute
