#pragma once

#include "core/layout.hpp"
#include "core/types.hpp"
#include "io/axes.hpp"

#include <complex>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace gemmsmith::io {

/// A dense array in host memory: a vector, a matrix, or a stack of matrices one after another.
struct Matrix {
  std::variant<std::vector<float>, std::vector<double>, std::vector<Float16>, std::vector<BFloat16>,
               std::vector<std::complex<float>>, std::vector<std::complex<double>>>
      values;
  core::Layout layout; ///< a vector is one column
  int dimensions = 2;  ///< 1 for a vector, 0 for a single number
  Sizes stack{};       ///< of the axes before those two
};

/// What a reader skipped or assumed, for the user to know.
using Notices = std::vector<std::string>;

Type element_type(const Matrix& matrix);
Index element_count(const Matrix& matrix);

/// As NumPy would see the array.
Axes axes_of(const Matrix& matrix);
inline Sizes shape_of(const Matrix& matrix) { return sizes_of(axes_of(matrix)); }

std::span<const std::byte> bytes_of(const Matrix& matrix);
std::span<std::byte> bytes_of(Matrix& matrix);

/// The value of the element at `position` in the array.
std::complex<double> value_at(const Matrix& matrix, Index position);

/// Zeros, in C order. Refuses a size that this machine's memory cannot hold.
Matrix make_array(Type type, const Sizes& shape);

/// Refuses a finite value that `type` cannot hold, and a real type for complex values.
Matrix converted(Matrix matrix, Type type);

} // namespace gemmsmith::io
