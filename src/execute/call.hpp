// One product, or the batch of one launch, on real memory.
#pragma once

#include "core/problem.hpp"
#include "execute/prepared_operand.hpp"
#include "runtime/opencl.hpp"

#include <complex>
#include <cstddef>
#include <span>
#include <utility>

namespace gemmsmith::execute {

using core::Index;

/// A matrix in a buffer or on the host. One that the call does not read may have neither.
struct Operand {
  std::byte* host = nullptr;
  cl_mem buffer = nullptr;
  core::Layout layout{};
  /// Elements by which a buffer over the caller's own memory starts past an aligned address.
  Index misalignment = 0;
  const PreparedOperand* prepared = nullptr; ///< if `buffer` holds the elements of one
  /// From one matrix of a strided batch to the next. With a table: any number that divides the
  /// distances between the matrices, and the larger stride of each.
  Index batch_stride = 0;
  bool conjugate = false;
};

struct StoredHandler {
  gemmsmith_stored_handler tell = nullptr;
  void* user = nullptr;
};

/// out = activation(alpha * a * b + beta * c + bias), after `wait_list`.
struct Call {
  core::Types types{};
  Accuracy accuracy = Accuracy::full;
  core::Method method{};
  std::optional<Precision> shortcut{}; ///< as in core::Problem
  std::complex<double> alpha = 1, beta = 0;
  Operand a{}, b{}, c{}, out{};
  /// Once validated it has the output's shape, and a stride of zero along which it repeats.
  Operand bias{};
  std::optional<Type> bias_type{}; ///< if there is a bias
  Activation activation = Activation::none;
  core::Batch batch{};
  cl_mem table = nullptr; ///< if the batch has one: a TableRow of launch.hpp for each product
  std::span<const cl_event> wait_list{};
  /// Whether this is the transpose of the product that the caller asked for.
  bool transposed = false;
  /// Whether C is the output, though it may be reached through another buffer.
  bool c_is_output = false;
  std::string_view c_name = "c_input"; ///< in messages, where it is not the output
  /// With one, the caller may redo what a failure leaves undone.
  StoredHandler stored{};
};

inline core::Shape shape_of(const Call& call) {
  return {.m = call.out.layout.rows, .n = call.out.layout.cols, .k = call.a.layout.cols};
}

/// A block of the call, in the product that the caller asked for.
inline core::Block as_given(core::Block block, const Call& call) {
  if (call.transposed) {
    std::swap(block.start.m, block.start.n);
    std::swap(block.size.m, block.size.n);
  }
  return block;
}

inline bool touches_host(const Call& call) {
  return call.a.host != nullptr || call.b.host != nullptr || call.c.host != nullptr ||
         call.out.host != nullptr || call.bias.host != nullptr;
}

/// Whether any device could compute it.
inline bool is_all_on_host(const Call& call) {
  return call.a.buffer == nullptr && call.b.buffer == nullptr && call.c.buffer == nullptr &&
         call.out.buffer == nullptr && call.bias.buffer == nullptr;
}

inline bool reads_c(const Call& call) { return call.beta != 0.0; }

/// Whether writing the output destroys a C that the call reads.
inline bool overwrites_c(const Call& call) {
  const bool is_same_operand = call.c.host == call.out.host && call.c.buffer == call.out.buffer &&
                               call.c.layout == call.out.layout;
  return reads_c(call) && (call.c_is_output || is_same_operand);
}

/// Of a validated call.
inline bool changes_nothing(const Call& call) {
  return core::is_empty(call.out.layout) ||
         (shape_of(call).k == 0 && call.beta == 1.0 && call.c_is_output && !call.bias_type &&
          call.activation == Activation::none && call.types.addend == call.types.output);
}

inline bool is_compressed(const Operand& operand) {
  return operand.prepared != nullptr && operand.prepared->compression.bits > 0;
}

inline bool is_factored(const Operand& operand) {
  return operand.prepared != nullptr && operand.prepared->factors;
}

/// Whether it surely goes by another algorithm than the classical one, if that applies.
inline bool saves_work(const Call& call) {
  return core::saves_work(call.method.algorithm) || is_factored(call.a) || is_factored(call.b);
}

inline Call as_classical(Call call) {
  call.method = {.algorithm = Algorithm::classical};
  return call;
}

/// With k = 0, kernels still add alpha * 0, and only -0 leaves every value as it is.
inline constexpr double neutral_alpha = -0.0;

/// A product with k = 0, which only copies C, from wherever and however it lies. Between matrices
/// of one type it keeps every value.
Call copy_call(const Operand& from, Type from_type, const Operand& to, Type to_type);

core::Problem problem_of(const Call& call);

/// Room for the partial sums of one panel, from `start` bytes into a buffer.
struct Carry {
  cl_mem buffer = nullptr;
  Index start = 0;
};

/// The call that computes `block`. If that has only part of k, it adds to the sums that earlier
/// steps left and leaves its own: in `carry` if the types need one, else in the output.
Call sub_call(const Call& call, const core::Block& block, const Carry& carry = {});

} // namespace gemmsmith::execute
