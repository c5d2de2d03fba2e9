#include "adapters/onnxruntime/product.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

namespace gemmsmith::onnx {
namespace {

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) {
    text += (text.empty() ? "" : ", ") + (size < 0 ? "?" : std::to_string(size));
  }
  return "(" + text + ")";
}

/// `axes` are the sizes or the strides of an operand. This makes them end in those of its rows and
/// columns: a vector is a row on the left, and a column on the right.
Shape as_matrices(Shape axes, Side side, bool transposed, std::int64_t for_new_axis) {
  if (axes.size() == 1) {
    axes.insert(side == Side::left ? axes.begin() : axes.end(), for_new_axis);
  } else if (transposed) {
    std::swap(axes[axes.size() - 2], axes.back());
  }
  return axes;
}

Shape with_rank(Shape axes, std::size_t rank, std::int64_t for_new_axis) {
  axes.insert(axes.begin(), rank - axes.size(), for_new_axis);
  return axes;
}

bool differ(std::int64_t a, std::int64_t b) { return a >= 0 && b >= 0 && a != b; }

std::optional<std::int64_t> broadcast(std::int64_t a, std::int64_t b) {
  if (a == 1 || a == b) return b;
  if (b == 1) return a;
  if (differ(a, b)) return std::nullopt;
  return std::max({a, b, unknown_size});
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

/// Zero along an axis of size 1, so that it broadcasts.
Shape strides_of(const Tensor& tensor) {
  const gemmsmith_view& rows = tensor.rows.raw();
  Shape strides(tensor.shape.size());
  std::int64_t stride = rows.col_stride;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    strides[axis] = tensor.shape[axis] == 1 ? 0 : stride;
    stride = axis + 1 == strides.size() ? rows.row_stride : stride * tensor.shape[axis];
  }
  return strides;
}

/// A batch of matrices with any number of axes.
struct Stack {
  gemmsmith_view matrix;
  Shape batch_strides;
};

/// `strides` has an entry for each batch axis of the result, and then two for the matrix.
Stack stack_of(const Tensor& tensor, std::int64_t rows, std::int64_t cols, Shape strides) {
  gemmsmith_view matrix = tensor.rows.raw();
  matrix.rows = rows;
  matrix.cols = cols;
  matrix.row_stride = strides[strides.size() - 2];
  matrix.col_stride = strides.back();
  strides.resize(strides.size() - 2);
  return {.matrix = matrix, .batch_strides = std::move(strides)};
}

/// A view has only so many batch axes. This one has the innermost, at that place, counted in row
/// major order, along the others.
View view_of(const Stack& stack, const Shape& batch, std::int64_t place) {
  gemmsmith_view matrix = stack.matrix;
  const std::size_t outer =
      batch.size() - std::min<std::size_t>(batch.size(), GEMMSMITH_MAX_BATCH_AXES);
  for (std::size_t axis = outer; axis-- > 0; place /= batch[axis]) {
    matrix.offset += static_cast<std::size_t>(place % batch[axis] * stack.batch_strides[axis]);
  }
  View view{matrix};
  for (std::size_t axis = batch.size(); axis-- > outer;) {
    view =
        view.batched(stack.batch_strides[axis] == 0 ? 1 : batch[axis], stack.batch_strides[axis]);
  }
  return view;
}

std::int64_t product_of_all_but_last(const Shape& shape, std::size_t count) {
  const auto leading = std::span{shape}.first(shape.size() - std::min(shape.size(), count));
  return std::reduce(leading.begin(), leading.end(), std::int64_t{1}, std::multiplies{});
}

/// A row or a column goes as a bias, which is not expanded on its way to the device.
void add_to(GemmOptions& options, const View& c, float beta) {
  gemmsmith_view line = c.raw();
  if (beta == 1 && (line.row_stride == 0 || line.col_stride == 0)) {
    (line.row_stride == 0 ? line.rows : line.cols) = 1;
    options.bias = ConstView{line};
  } else {
    options.beta = beta;
    options.c_input = c;
  }
}

} // namespace

void refuse(const std::string& message) { throw Error(Status::invalid_argument, message); }

Tensor host_tensor(Type type, const void* data, Shape shape) {
  const std::int64_t cols = shape.empty() ? 1 : shape.back();
  const ConstView rows{gemmsmith_host_view(static_cast<gemmsmith_type>(type), data,
                                           product_of_all_but_last(shape, 1), cols, cols, 1)};
  return {.shape = std::move(shape), .rows = rows};
}

Shape result_shape(const Shape& a, const Shape& b, Transposes transposes) {
  const auto refuse_shapes = [&](const std::string& reason) {
    refuse("cannot multiply A of shape " + to_string(a) + (transposes.a ? ", transposed," : "") +
           " by B of shape " + to_string(b) + (transposes.b ? ", transposed" : "") + ": " + reason);
  };
  if (a.empty() || b.empty()) refuse_shapes("each needs at least one axis");

  const std::size_t rank = std::max({a.size(), b.size(), std::size_t{2}});
  const Shape left = with_rank(as_matrices(a, Side::left, transposes.a, 1), rank, 1);
  const Shape right = with_rank(as_matrices(b, Side::right, transposes.b, 1), rank, 1);
  if (differ(left[rank - 1], right[rank - 2])) {
    refuse_shapes("A has " + std::to_string(left[rank - 1]) + " columns but B has " +
                  std::to_string(right[rank - 2]) + " rows");
  }

  Shape result(rank - 2);
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    const std::optional<std::int64_t> size = broadcast(left[axis], right[axis]);
    if (!size) refuse_shapes("their batch axes do not broadcast");
    result[axis] = size.value_or(0);
  }
  if (a.size() > 1) result.push_back(left[rank - 2]);
  if (b.size() > 1) result.push_back(right[rank - 1]);
  return result;
}

void multiply(const Context& context, const Operands& operands, const Tensor& y,
              const Attributes& attributes, Accuracy accuracy) {
  const auto& [a, b, c] = operands;
  if (c && !broadcasts_to(c->shape, y.shape)) {
    refuse("C of shape " + to_string(c->shape) + " does not broadcast to the product's, " +
           to_string(y.shape));
  }

  // The result lacks the axis of m or n where A or B is a vector. This puts them back.
  const auto restored = [&](Shape axes, std::int64_t for_new_axis) {
    axes = with_rank(std::move(axes), y.shape.size(), for_new_axis);
    if (operands.b.shape.size() == 1) axes.push_back(for_new_axis);
    if (operands.a.shape.size() == 1) axes.insert(axes.end() - 1, for_new_axis);
    return axes;
  };
  const Shape sizes = restored(y.shape, 1);
  const Shape batch(sizes.begin(), sizes.end() - 2);
  const auto like_result = [&](const Tensor& tensor) {
    return stack_of(tensor, sizes[batch.size()], sizes.back(), restored(strides_of(tensor), 0));
  };
  const auto factor = [&](const Tensor& tensor, Side side, bool transposed) {
    const Shape own = as_matrices(tensor.shape, side, transposed, 1);
    return stack_of(
        tensor, own[own.size() - 2], own.back(),
        with_rank(as_matrices(strides_of(tensor), side, transposed, 0), sizes.size(), 0));
  };
  const Stack left = factor(a, Side::left, attributes.transposes.a);
  const Stack right = factor(b, Side::right, attributes.transposes.b);
  const Stack result = like_result(y);

  const std::int64_t places = product_of_all_but_last(batch, GEMMSMITH_MAX_BATCH_AXES);
  for (std::int64_t place = 0; place < places; ++place) {
    GemmOptions options{
        .alpha = attributes.alpha, .activation = attributes.activation, .accuracy = accuracy};
    if (c) add_to(options, view_of(like_result(*c), batch, place), attributes.beta);
    gemm(context, view_of(left, batch, place), view_of(right, batch, place),
         view_of(result, batch, place), options);
  }
}

} // namespace gemmsmith::onnx
