#pragma once

#include "core/layout.hpp"
#include "core/types.hpp"
#include "io/axes.hpp"
#include "io/storage.hpp"

#include <complex>
#include <string>
#include <vector>

namespace gemmsmith::io {

/// A dense array: a vector, a matrix, or a stack of matrices one after another. Its copies share
/// their values.
struct Matrix {
  Type type = Type::f64;
  Storage values{};
  core::Layout layout{}; ///< a vector is one column
  int dimensions = 2;    ///< 1 for a vector, 0 for a single number
  Sizes stack{};         ///< of the axes before those two
  bool is_text = false;  ///< so that its type is our choice, and not its author's
};

/// What a reader skipped or assumed, for the user to know.
using Notices = std::vector<std::string>;

Index element_count(const Matrix& matrix);

/// As NumPy would see the array.
Axes axes_of(const Matrix& matrix);
inline Sizes shape_of(const Matrix& matrix) { return sizes_of(axes_of(matrix)); }

/// The value of the element at `position` in the array.
std::complex<double> value_at(const Matrix& matrix, Index position);

/// Refuses an array that is too large to be mapped.
Index byte_size(Type type, const Sizes& shape);

/// In C order, at the start of `values`.
Matrix array_in(Storage values, Type type, const Sizes& shape);

/// In C order, with values that are not yet set. A large one lies in a temporary file in `folder`.
Matrix make_array(Type type, const Sizes& shape, const std::string& folder);

/// Refuses a finite value that `type` cannot hold, and a real type for complex values.
Matrix converted(Matrix matrix, Type type, const Workspace& workspace);

} // namespace gemmsmith::io
