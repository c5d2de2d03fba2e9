// How arrays from files become the operands of one product, by the rules of numpy.matmul.
#pragma once

#include "cli/product_options.hpp"
#include "gemmsmith/view.hpp"
#include "io/matrix.hpp"

namespace gemmsmith::cli {

struct Operand {
  std::string source;
  io::Matrix matrix;
  /// As the product sees it: any axes of the batch, then the rows and the columns.
  io::Axes axes{};
  std::vector<core::Index> offsets{}; ///< for view_of() to keep
};

/// What the operands make together.
struct Arrangement {
  core::Shape shape;
  io::Sizes stack;
  bool has_rows = true, has_cols = true; ///< a vector's axis is not in the result
};

/// Each of these sets `axes`, or refuses an array that does not fit.
Arrangement arrange(Operand& a, Operand& b, const ProductOptions& product);
void arrange_addend(Operand& c, const Arrangement& arrangement);
void arrange_bias(Operand& bias, const Arrangement& arrangement);

io::Sizes result_sizes(const Arrangement& arrangement);

/// `array` has those sizes.
Operand as_result(io::Matrix array, const Arrangement& arrangement);

/// Valid until `operand` changes.
View view_of(Operand& operand);

} // namespace gemmsmith::cli
