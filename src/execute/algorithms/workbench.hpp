#pragma once

#include "execute/completion.hpp"
#include "execute/helper_kernels.hpp"
#include "plan/arena.hpp"

#include <functional>

namespace gemmsmith::execute {

/// What an algorithm of many steps works with: a workspace, and commands that follow one another
/// from call to call, so that none finds it in use. Not thread-safe.
class Workbench {
 public:
  /// Queues a classical or sparse product, and gives its event.
  using Enqueue = std::function<Completion(const Call&)>;

  Workbench(Executor& executor, Index budget_bytes, Enqueue enqueue);

  [[nodiscard]] Index budget_bytes() const { return budget_bytes_; }
  [[nodiscard]] Sequence& sequence() { return sequence_; }

  /// What the workspace held is lost.
  void reserve(Index bytes);

  /// In the workspace.
  [[nodiscard]] Operand at(const core::Layout& layout) const {
    return {.buffer = workspace_, .layout = layout};
  }

  /// Its wait list and its layouts' idle strides play no part. Its output must not be empty.
  Completion multiply(Call call);

  /// out = activation(alpha * a + beta * c + bias).
  void add(Call call);

  /// Fills `count` elements of the workspace, a multiple of 256, with those of one endless sequence
  /// from `first` on. It is unrelated to the signs of a check.
  void draw_signs(Type real, Index offset, Index count, Index first);

  /// Of a real matrix in the workspace that lies by rows. The host's copy has no gaps.
  std::vector<double> download(Type real, const core::Layout& layout);
  void upload(Type real, const core::Layout& layout, std::span<const double> values);

  /// After a failure, which may have left commands that nothing follows.
  void recover(const Error& cause);

  /// Frees the workspace, once the commands that use it are complete.
  void trim();

 private:
  Index budget_bytes_;
  Enqueue enqueue_;
  Sequence sequence_;
  HelperKernels kernels_;
  Scratch memory_;
  cl_mem workspace_ = nullptr;
};

/// out = a * b, for operands of one type.
inline Call product_call(Type type, Accuracy::Mode accuracy, const Operand& a, const Operand& b,
                         const Operand& out) {
  return {.types = core::types_for(type), .accuracy = accuracy, .a = a, .b = b, .out = out};
}

inline Operand transposed(Operand operand) {
  operand.layout = core::transposed(operand.layout);
  return operand;
}

inline Operand part_of(Operand operand, Index row, Index col, Index rows, Index cols) {
  operand.layout = core::sub_matrix(operand.layout, row, col, rows, cols);
  return operand;
}

} // namespace gemmsmith::execute
