#pragma once

#include "core/layout.hpp"
#include "core/types.hpp"

#include <string>
#include <variant>
#include <vector>

namespace gemmsmith::io {

using core::Index;

/// A dense array in host memory.
struct Matrix {
  std::variant<std::vector<float>, std::vector<double>> values;
  core::Layout layout; ///< a vector is one column
  int dimensions = 2;  ///< 1 for a vector, 0 for a single number
};

/// What a reader skipped or assumed, for the user to know.
using Notices = std::vector<std::string>;

inline Type element_type(const Matrix& matrix) {
  return std::holds_alternative<std::vector<float>>(matrix.values) ? Type::f32 : Type::f64;
}

/// Zeros, row major. Refuses a size that this machine's memory cannot hold.
Matrix make_matrix(Type type, Index rows, Index cols);

/// Refuses a finite value that `type` cannot hold.
Matrix converted(Matrix matrix, Type type);

} // namespace gemmsmith::io
