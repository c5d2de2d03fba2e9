#include "tune/workload.hpp"

#include "io/element.hpp"
#include "tune/parallel.hpp"

#include <Eigen/Core>

#include <cmath>

namespace gemmsmith::tune {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// In [-1, 1).
double uniform(std::uint64_t seed, Index index) {
  return static_cast<double>(static_cast<Index>(random_bits(seed, index) >> 11U)) * 0x1p-52 - 1;
}

RawBytes random_elements(Type type, Index elements, std::uint64_t seed, double density = 1) {
  const Type part = core::component_of(type);
  const Index count = elements * core::parts_of(type);
  RawBytes made(static_cast<std::size_t>(count * core::size_of(part)));
  in_parallel(count, threads_for(count), [&](Index first, Index end) {
    std::vector<double> run;
    for (Index at = first; at < end; at += run_length) {
      run.resize(static_cast<std::size_t>(std::min(run_length, end - at)));
      for (Index index = at; double& value : run) {
        const bool is_kept =
            density == 1 || uniform(6, index / core::parts_of(type)) < 2 * density - 1;
        value = is_kept ? uniform(seed, index) : 0;
        ++index;
      }
      io::write_values(part, run,
                       made.bytes().subspan(static_cast<std::size_t>(at * core::size_of(part))));
    }
  });
  return made;
}

/// `count` rows, from `row` on, of an endless matrix of uniform numbers.
Matrix random_rows(Index row, Index count, Index cols, std::uint64_t seed) {
  Matrix matrix(count, cols);
  for (Index at = 0; at < count * cols; ++at) matrix.data()[at] = uniform(seed, row * cols + at);
  return matrix;
}

/// With the variance of uniform numbers.
RawBytes low_rank_elements(Type type, Index rows, Index cols, const Fill& fill) {
  constexpr Index band = 64;
  const Type part = core::component_of(type);
  const Index reals = cols * core::parts_of(type), rank = std::min({fill.rank, rows, cols});
  const Matrix right = random_rows(0, rank, reals, 7) * std::sqrt(3 / static_cast<double>(rank));
  RawBytes made(static_cast<std::size_t>(rows * reals * core::size_of(part)));
  in_parallel(rows, threads_for(rows * reals), [&](Index first, Index end) {
    for (Index row = first; row < end; row += band) {
      const Index count = std::min(band, end - row);
      Matrix values = fill.noise * random_rows(row, count, reals, 1);
      values.noalias() += random_rows(row, count, rank, 8) * right;
      io::write_values(
          part, {values.data(), static_cast<std::size_t>(values.size())},
          made.bytes().subspan(static_cast<std::size_t>(row * reals * core::size_of(part))));
    }
  });
  return made;
}

RawBytes elements_of_a(const Case& spec) {
  const auto [m, n, k] = spec.shape;
  const Type type = spec.types.operand;
  if (spec.fill.rank == 0) return random_elements(type, spec.batch * m * k, 1, spec.fill.density);
  return low_rank_elements(type, spec.batch * (spec.trans_a ? k : m), spec.trans_a ? m : k,
                           spec.fill);
}

} // namespace

std::uint64_t random_bits(std::uint64_t seed, Index index) {
  std::uint64_t bits = (seed << 56U) + static_cast<std::uint64_t>(index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

Workload::Workload(const Case& spec)
    : spec_(spec), a_(elements_of_a(spec)),
      b_(random_elements(spec.types.operand, spec.batch * spec.shape.k * spec.shape.n, 2)) {}

std::size_t Workload::c_bytes() const {
  return static_cast<std::size_t>(spec_.batch * spec_.shape.m * spec_.shape.n *
                                  core::size_of(spec_.types.output));
}

core::Layout Workload::a_layout() const {
  return core::dense_operand(spec_.shape.m, spec_.shape.k, spec_.trans_a);
}

core::Layout Workload::b_layout() const {
  return core::dense_operand(spec_.shape.k, spec_.shape.n, spec_.trans_b);
}

core::Layout Workload::c_layout() const { return core::dense_rows(spec_.shape.m, spec_.shape.n); }

RawBytes Workload::bias(const core::Epilogue& epilogue) const {
  const core::Layout layout = bias_layout(epilogue);
  return random_elements(epilogue.bias.value_or(Type::f32), layout.rows * layout.cols, 4);
}

core::Layout Workload::bias_layout(const core::Epilogue& epilogue) const {
  return epilogue.bias_is_column ? core::dense_rows(spec_.shape.m, 1)
                                 : core::dense_rows(1, spec_.shape.n);
}

} // namespace gemmsmith::tune
