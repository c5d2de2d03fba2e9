#include "io/matrix.hpp"

#include "core/error.hpp"
#include "core/shape.hpp"
#include "core/text.hpp"

#include <unistd.h>

#include <cmath>

namespace gemmsmith::io {

Matrix make_matrix(Type type, Index rows, Index cols) {
  const Index memory = Index{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  const auto count = core::checked_multiply_add(rows, cols);
  if (std::max(rows, cols) > core::max_extent) {
    core::refuse("a matrix of {} by {} is past the limit of 2^40 for each size", rows, cols);
  }
  if (!count || *count > memory / core::size_of(type)) {
    core::refuse("a matrix of {} by {} in {} does not fit this machine's {} of memory", rows, cols,
                 core::name_of(type), core::format_byte_size(memory));
  }
  return core::with_type(type, [&]<class Real>(Real) {
    return Matrix{.values = std::vector<Real>(static_cast<std::size_t>(*count)),
                  .layout = core::dense_rows(rows, cols)};
  });
}

Matrix converted(Matrix matrix, Type type) {
  if (element_type(matrix) == type) return matrix;
  auto values = make_matrix(type, matrix.layout.rows, matrix.layout.cols).values;
  std::visit(
      []<class To>(const auto& from, std::vector<To>& to) {
        std::ranges::transform(from, to.begin(), [](double value) {
          const auto narrow = static_cast<To>(value);
          if (std::isinf(narrow) && std::isfinite(value))
            core::refuse("{} is too large for f32", value);
          return narrow;
        });
      },
      matrix.values, values);
  matrix.values = std::move(values);
  return matrix;
}

} // namespace gemmsmith::io
