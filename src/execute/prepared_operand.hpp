#pragma once

#include "core/problem.hpp"
#include "runtime/opencl.hpp"

namespace gemmsmith::execute {

/// A matrix that many products will use, kept on the device in the forms that they read.
struct PreparedOperand {
  Type type = Type::f32;
  /// An aligned copy, for repairs and for every plan that packs otherwise or not at all.
  cl::Buffer elements;
  core::Layout layout;

  struct Packed {
    cl::Buffer buffer;
    Precision precision;
    core::Layout lines; ///< `layout` or its transpose: the one whose rows were packed
  };
  std::optional<Packed> packed{};

  /// If it has bits, `elements` holds scales, and integers from `integers_start` bytes on.
  core::Compression compression{};
  core::Index integers_start = 0; ///< a multiple of core::widest_load_bytes

  /// If it has these, `elements` holds them, and `layout` is that of their product, which lies
  /// nowhere.
  struct Factors {
    core::Layout left, right;
  };
  std::optional<Factors> factors{};

  double error = 0; ///< norm-wise and relative

  bool conjugate = false; ///< whether it stands for the conjugate of its elements
  core::Index bytes = 0;  ///< of all its buffers
};

/// The elements that a compressed or factored operand stands for, padding included.
inline core::Index implied_count(const PreparedOperand& operand) {
  const core::Layout& layout = operand.layout;
  if (core::is_empty(layout)) return 0;
  return layout.col_stride == 1 ? layout.rows * layout.row_stride : layout.cols * layout.col_stride;
}

/// The layout for a copy of `source`: the same way round, with rows that any load can start at.
core::Layout aligned_copy_of(const core::Layout& source, Type type);

/// Those of a view of a factored operand. Nothing unless the view's rows are parts of its rows, or
/// of its columns.
std::optional<PreparedOperand::Factors> factor_layouts(const PreparedOperand& operand,
                                                       const core::Layout& view);

/// Where in the packed form to find `lines`, a view of the elements whose rows are its lines.
/// Nothing if the view runs the other way, skips elements or cuts a step.
std::optional<core::Prepacked> packed_part(const PreparedOperand& operand,
                                           const core::Layout& lines);

} // namespace gemmsmith::execute
