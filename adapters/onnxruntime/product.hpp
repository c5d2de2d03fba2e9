// What the operator computes, in terms of dense tensors: activation(alpha * A @ B + beta * C).
// docs/onnx.md has its schema.
#pragma once

#include "gemmsmith/gemmsmith.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::onnx {

/// Before a run, a size may be negative: `unknown_size`, or a lower number that stands for a name.
using Shape = std::vector<std::int64_t>;
inline constexpr std::int64_t unknown_size = -1;

struct Transposes {
  bool a = false, b = false;
};

struct Attributes {
  float alpha = 1, beta = 1;
  Transposes transposes{};
  Activation activation = Activation::none;
};

struct Tensor {
  Shape shape;
  /// Its elements as one matrix, with a column for each step along the last axis.
  ConstView rows;
};

[[noreturn]] void refuse(const std::string& message);

Tensor host_tensor(Type type, const void* data, Shape shape);

/// Of A @ B, by the rules of numpy.matmul.
Shape result_shape(const Shape& a, const Shape& b, Transposes transposes);

struct Operands {
  Tensor a, b;
  std::optional<Tensor> c;
};

/// `y` has the result's shape, and at least one element.
void multiply(const Context& context, const Operands& operands, const Tensor& y,
              const Attributes& attributes, Accuracy accuracy);

} // namespace gemmsmith::onnx
