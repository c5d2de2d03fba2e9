#include "tune/workload.hpp"

#include <cmath>
#include <cstring>
#include <random>

namespace gemmsmith::tune {
namespace {

using Vector = std::vector<long double>;

/// Rounding errors add up like a random walk. This is how far past its typical length one may go.
constexpr double error_allowance = 16;

std::vector<std::byte> random_values(Type type, Index count, std::mt19937_64& random) {
  std::vector<std::byte> bytes(static_cast<std::size_t>(count * core::size_of(type)));
  core::with_type(type, [&]<class Real>(Real) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Real)) {
      const auto value = static_cast<Real>(static_cast<double>(random() >> 11U) * 0x1p-52 - 1);
      std::memcpy(&bytes[at], &value, sizeof value);
    }
  });
  return bytes;
}

/// For a dense matrix, which is read in the order in which it is stored.
Vector times(Type type, std::span<const std::byte> matrix, const core::Layout& layout,
             const Vector& vector) {
  Vector product(static_cast<std::size_t>(layout.rows));
  const bool by_columns = core::is_column_major(layout);
  core::with_type(type, [&]<class Real>(Real) {
    const std::byte* next = matrix.data();
    const auto take = [&next] {
      Real value = 0;
      std::memcpy(&value, next, sizeof value);
      next += sizeof value;
      return value;
    };
    if (by_columns) {
      for (const long double factor : vector) {
        for (long double& sum : product) sum += take() * factor;
      }
      return;
    }
    for (long double& result : product) {
      long double sum = 0;
      for (const long double factor : vector) sum += take() * factor;
      result = sum;
    }
  });
  return product;
}

} // namespace

Workload::Workload(const Case& spec) : spec_(spec) {
  const auto [m, n, k] = spec.shape;
  std::mt19937_64 random(1); // NOLINT(*-random-generator-seed): every run times the same operands
  a_ = random_values(spec.type, m * k, random);
  b_ = random_values(spec.type, k * n, random);
  signs_.resize(static_cast<std::size_t>(n));
  for (long double& sign : signs_) sign = random() % 2 == 0 ? 1 : -1;
  expected_ = times(spec.type, a_, a_layout(), times(spec.type, b_, b_layout(), signs_));
}

core::Layout Workload::a_layout() const {
  return core::dense_operand(spec_.shape.m, spec_.shape.k, spec_.trans_a);
}

core::Layout Workload::b_layout() const {
  return core::dense_operand(spec_.shape.k, spec_.shape.n, spec_.trans_b);
}

std::size_t Workload::c_bytes() const {
  return static_cast<std::size_t>(spec_.shape.m * spec_.shape.n * core::size_of(spec_.type));
}

Verdict Workload::judge(std::span<const std::byte> c) const {
  const auto [m, n, k] = spec_.shape;
  const Vector actual = times(spec_.type, c, core::dense_rows(m, n), signs_);
  // A product of two uniform values has a standard deviation of a third.
  const double typical_row = std::sqrt(static_cast<double>(n) * static_cast<double>(k)) / 3;
  const double tolerance = error_allowance * std::sqrt(static_cast<double>(k + 4)) *
                           core::unit_roundoff(spec_.type) * typical_row;
  bool correct = true;
  long double error_squares = 0;
  long double squares = 0;
  for (std::size_t row = 0; row < actual.size(); ++row) {
    const long double error = actual[row] - expected_[row];
    correct = correct && std::abs(error) <= tolerance;
    error_squares += error * error;
    squares += expected_[row] * expected_[row];
  }
  return {.correct = correct, .error = static_cast<double>(std::sqrt(error_squares / squares))};
}

} // namespace gemmsmith::tune
