#include "cli/operands.hpp"

#include "core/error.hpp"

#include <algorithm>
#include <utility>

namespace gemmsmith::cli {
namespace {

using core::Index;
using core::refuse;
using io::Axes;
using io::Axis;

bool is_vector(const Operand& operand) { return operand.matrix.dimensions == 1; }

const Axis& rows(const Operand& operand) { return operand.axes[operand.axes.size() - 2]; }
const Axis& cols(const Operand& operand) { return operand.axes.back(); }

std::string shape_text(const Operand& operand) {
  return io::to_string(io::shape_of(operand.matrix));
}

/// As in "A (a.npy, of shape (7, 5), transposed)".
std::string describe(char name, const Operand& operand, bool is_transposed = false) {
  return fmt::format("{} ({}, of shape {}{})", name, operand.source, shape_text(operand),
                     is_transposed && !is_vector(operand) ? ", transposed" : "");
}

/// The flag whose change would make the shapes fit, as a question.
std::string hint(const Operand& a, const Operand& b, const ProductOptions& product) {
  const auto toggle = [](const char* flag, bool is_set) {
    return fmt::format("; did you mean {}{}?", is_set ? "to leave out " : "", flag);
  };
  if (!is_vector(b) && cols(a).size == cols(b).size) return toggle("--trans-b", product.trans_b);
  if (!is_vector(a) && rows(a).size == rows(b).size) return toggle("--trans-a", product.trans_a);
  return "";
}

/// A vector is one column before that.
void set_axes(Operand& operand, bool transposes) {
  Axes& axes = operand.axes = io::axes_of(operand.matrix);
  if (is_vector(operand)) axes.emplace_back();
  if (transposes) std::swap(axes.back(), axes[axes.size() - 2]);
}

void repeat_over(const io::Sizes& stack, Operand& operand) {
  io::Sizes sizes = stack;
  sizes.insert(sizes.end(), {rows(operand).size, cols(operand).size});
  if (auto axes = io::broadcast_to(operand.axes, sizes)) operand.axes = std::move(*axes);
}

/// Axes like the result's, with those put back that vectors took out of it.
Axes as_matrices(Axes axes, const Arrangement& arrangement) {
  if (!arrangement.has_cols) axes.emplace_back();
  if (!arrangement.has_rows) axes.emplace(axes.end() - 1);
  return axes;
}

/// Whether at most one axis is longer than 1.
bool is_a_line(const io::Sizes& sizes) {
  return std::ranges::count(sizes, 1) + 1 >= std::ssize(sizes);
}

} // namespace

Arrangement arrange(Operand& a, Operand& b, const ProductOptions& product) {
  // A vector is a row on the left and a column on the right.
  set_axes(a, is_vector(a) || product.trans_a);
  set_axes(b, !is_vector(b) && product.trans_b);
  if (cols(a).size != rows(b).size) {
    refuse("{} has {} columns but {} has {} rows{}", describe('A', a, product.trans_a),
           cols(a).size, describe('B', b, product.trans_b), rows(b).size, hint(a, b, product));
  }
  const auto stack = io::broadcast(a.matrix.stack, b.matrix.stack);
  if (!stack) {
    refuse("{} and {} do not broadcast: before the last two axes, their sizes must be equal or 1",
           describe('A', a), describe('B', b));
  }
  repeat_over(*stack, a);
  repeat_over(*stack, b);
  return {.shape = {.m = rows(a).size, .n = cols(b).size, .k = cols(a).size},
          .stack = *stack,
          .has_rows = !is_vector(a),
          .has_cols = !is_vector(b)};
}

void arrange_addend(Operand& c, const Arrangement& arrangement) {
  const io::Sizes wanted = result_sizes(arrangement);
  Axes axes = io::axes_of(c.matrix);
  // Text has no vectors, so where the result is one, a row and a column serve alike.
  if (const io::Sizes given = io::sizes_of(axes);
      is_a_line(given) && is_a_line(wanted) && io::count_of(given) == io::count_of(wanted)) {
    axes = io::dense_axes(wanted);
  }
  const auto repeated = io::broadcast_to(axes, wanted);
  if (!repeated) {
    refuse("{} does not broadcast to {}, the shape of A times B", describe('C', c),
           io::to_string(wanted));
  }
  c.axes = as_matrices(*repeated, arrangement);
}

void arrange_bias(Operand& bias, const Arrangement& arrangement) {
  const Index m = arrangement.shape.m, n = arrangement.shape.n;
  const io::Sizes given = io::shape_of(bias.matrix);
  const bool is_row = given == io::Sizes{n} || given == io::Sizes{1, n};
  const bool is_column = given == io::Sizes{m, 1} || (n == 1 && given == io::Sizes{m});
  if (!is_row && !is_column) {
    refuse("the bias ({0}) has the shape {1}, but must be a row, ({3},) or (1, {3}), or a column, "
           "({2}, 1)",
           bias.source, shape_text(bias), m, n);
  }
  bias.axes = io::dense_axes(is_row ? io::Sizes{1, n} : io::Sizes{m, 1});
}

io::Sizes result_sizes(const Arrangement& arrangement) {
  io::Sizes sizes = arrangement.stack;
  if (arrangement.has_rows) sizes.push_back(arrangement.shape.m);
  if (arrangement.has_cols) sizes.push_back(arrangement.shape.n);
  return sizes;
}

Operand as_result(io::Matrix array, const Arrangement& arrangement) {
  Operand result{.source = "the result",
                 .matrix = std::move(array),
                 .axes = as_matrices(io::dense_axes(result_sizes(arrangement)), arrangement)};
  // As text, a vector stays the row or the column that it was.
  if (arrangement.stack.empty()) {
    result.matrix.layout = core::dense_rows(arrangement.shape.m, arrangement.shape.n);
  }
  return result;
}

View view_of(Operand& operand) {
  View view{gemmsmith_host_view(static_cast<gemmsmith_type>(operand.matrix.type),
                                operand.matrix.values.bytes.data(), rows(operand).size,
                                cols(operand).size, rows(operand).stride, cols(operand).stride)};
  Axes batch(operand.axes.begin(), operand.axes.end() - 2);
  std::erase_if(batch, [](const Axis& axis) { return axis.size == 1; });
  if (batch.size() > GEMMSMITH_MAX_BATCH_AXES) {
    operand.offsets = io::offsets_of(batch);
    return view.batched(operand.offsets);
  }
  for (; !batch.empty(); batch.pop_back())
    view = view.batched(batch.back().size, batch.back().stride);
  return view;
}

} // namespace gemmsmith::cli
