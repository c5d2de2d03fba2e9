// Copies between host matrices of any strides and dense ones in a buffer. Only the matrices' own
// elements are touched, never the gaps between them.
#pragma once

#include "execute/call.hpp"
#include "runtime/queue.hpp"

#include <vector>

namespace gemmsmith::execute {

/// Earlier commands may still be filling the host's memory, or reading it.
void wait_for_earlier_work(const runtime::Queue& queue, std::span<const cl_event> wait_list);

/// What is worth copying: only one row or column, where a stride of zero repeats it.
constexpr core::Layout without_repeats(core::Layout layout) {
  if (layout.row_stride == 0) layout.rows = 1;
  if (layout.col_stride == 0) layout.cols = 1;
  return layout;
}

/// Host matrices whose rows lie one after another in a buffer, so that they travel together.
class HostMatrices {
 public:
  explicit HostMatrices(Type type) : element_bytes_(core::size_of(type)) {}

  void add(std::byte* host, core::Layout layout);

  /// `start` is in bytes.
  void upload(const runtime::Queue& queue, cl_mem to, Index start) const;
  void download(const runtime::Queue& queue, cl_mem from, Index start) const;

  /// A dense one is a single row, together with any that follow it without a gap.
  struct Matrix {
    std::byte* first;
    Index rows, cols, row_stride, col_stride;
  };

 private:
  int element_bytes_;
  std::vector<Matrix> matrices_;
};

/// `to` is dense, by rows or by columns, and has the shape of `from`.
void copy_to_device(const runtime::Queue& queue, const Operand& from, const Operand& to, Type type);

/// `from` is dense, by rows or by columns, and has the shape of `to`.
void copy_to_host(const runtime::Queue& queue, const Operand& from, const Operand& to, Type type);

} // namespace gemmsmith::execute
