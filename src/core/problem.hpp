#pragma once

#include "core/layout.hpp"
#include "core/shape.hpp"
#include "core/types.hpp"

#include <cstddef>
#include <optional>

namespace gemmsmith::core {

/// No kernel loads more bytes than this at once, so no greater alignment matters.
inline constexpr int widest_load_bytes = 16;

/// Packed lines are padded to multiples of this along k, and can be cut only there.
inline constexpr int packed_step = 16;

/// An operand that was packed ahead of time, and where in it a part begins.
struct Prepacked {
  Precision precision = Precision::f16;
  Index lines = 0, k = 0; ///< of the whole
  Index first_line = 0, first_k = 0;

  bool operator==(const Prepacked&) const = default;
};

/// The part of `part` that starts `lines` and `steps` in and is `depth` deep, if it can be cut so.
std::optional<Prepacked> narrowed(std::optional<Prepacked> part, Index lines, Index steps,
                                  Index depth);

/// Elements that are held as small signed integers, each times the bf16 scale of its block. A
/// buffer begins with the scales: that of the element at position p is number p / block. Later come
/// the integers, in two's complement; of two in a byte, the first is the low half.
struct Compression {
  int bits = 0; ///< 8 or 4; 0 for an operand that is not compressed
  int block = 0;

  bool operator==(const Compression&) const = default;
};

/// How to walk an operand, seen as lines that run along k: the rows of A, or the columns of B.
struct Access {
  Index line_stride = 0, k_stride = 0;
  int alignment = 1; ///< of every matrix's first element, in elements: a power of two
  std::optional<Prepacked> prepacked{};
  Compression compression{};
  bool conjugate = false;

  bool operator==(const Access&) const = default;
};

/// What an element takes in memory.
constexpr int element_bits(Type type, const Compression& compression) {
  return compression.bits > 0 ? compression.bits : 8 * size_of(type);
}

/// What follows alpha * A * B + beta * C, in the same kernel.
struct Epilogue {
  std::optional<Type> bias{};
  bool bias_is_column = false; ///< with an element for each row, else for each column
  Activation activation = Activation::none;

  bool operator==(const Epilogue&) const = default;
};

/// The products of one launch.
struct Batch {
  enum class Kind : std::uint8_t {
    single,
    strided,
    listed, ///< a table gives each one's offsets
    varied, ///< and its sizes and strides, of which the problem has the largest
  };

  Kind kind = Kind::single;
  Index count = 1;

  bool operator==(const Batch&) const = default;
};

constexpr bool has_table(const Batch& batch) { return batch.kind >= Batch::Kind::listed; }

/// Whether neighbours along k are closer in memory than neighbouring lines.
bool is_k_contiguous(const Access& access);

/// All that a plan may depend on. The product is oriented so that its output is not column major,
/// and k is 0 when A and B are not read.
struct Problem {
  Types types{};
  Accuracy::Mode accuracy = Accuracy::full;
  /// If set, A and B are rounded to exactly this, sums are f32, and the caller checks the result.
  std::optional<Precision> shortcut{};
  Shape shape{};
  Access a{}, b{};
  bool reads_c = false;
  /// Each row of the output, and of a C that is read, is whole aligned vectors of so many elements.
  /// It is 0 if the elements of a row may not be adjacent.
  int row_alignment = 1;
  /// Only the cells that another kernel has marked are to be stored; see kernels/common/marks.cl.
  bool repairs = false;
  Epilogue epilogue{};
  Batch batch{};
  /// The rows of B that meet a zero of A need not be read. The output may then be column major.
  bool skips_zeros = false;

  bool operator==(const Problem&) const = default;
};

constexpr bool is_batched(const Problem& problem) {
  return problem.batch.kind != Batch::Kind::single;
}

constexpr bool is_compressed(const Problem& problem) {
  return problem.a.compression.bits > 0 || problem.b.compression.bits > 0;
}

/// Of all its products, in real operations.
constexpr double flops_of(const Problem& problem) {
  const int parts = parts_of(problem.types.operand);
  return flops_of(problem.shape) * parts * parts * static_cast<double>(problem.batch.count);
}

struct ProblemHash {
  std::size_t operator()(const Problem& problem) const noexcept;
};

/// For an operand whose rows are its lines, in memory that starts `base` elements past an address
/// that is aligned for any load, and whose further matrices lie multiples of `spacing` away.
Access access_of(const Layout& lines, Type type, Index base = 0, Index spacing = 0,
                 const Compression& compression = {});

/// Problem::row_alignment, as far as one matrix of `type` decides it.
int row_alignment_of(const Layout& layout, Type type, const Types& types, Index base = 0,
                     Index spacing = 0);

/// A product of whole, dense, row-major arrays, with beta = 0.
Problem dense_problem(const Types& types, const Shape& shape, bool trans_a = false,
                      bool trans_b = false);

inline Problem dense_problem(Type type, const Shape& shape, bool trans_a = false,
                             bool trans_b = false) {
  return dense_problem(types_for(type), shape, trans_a, trans_b);
}

/// `problem` with its operands rounded to `precision`.
Problem with_shortcut(Problem problem, Precision precision);

/// `problem` with the types, the epilogue and the use of C of one of several passes over k.
Problem as_pass(Problem problem, bool is_first, bool is_last);

/// `block` of `problem`, as a problem of its own: a pass, if it has only part of k.
Problem sub_problem(const Problem& problem, const Block& block);

} // namespace gemmsmith::core
