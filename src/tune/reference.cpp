#include "tune/reference.hpp"

#include "io/element.hpp"
#include "tune/parallel.hpp"

#include <array>
#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

namespace gemmsmith::tune {
namespace {

using Value = Reference::Value;
using Vector = std::vector<Value>;

/// Rounding errors add up like a random walk. This is how far past its typical length one may go.
constexpr double error_allowance = 16;

constexpr Index most_samples = 4096, fewest_samples = 64;
constexpr Index multiplies_for_samples = Index{1} << 23;

constexpr std::size_t as_size(Index value) { return static_cast<std::size_t>(value); }

Matrices dense(Type type, std::span<const std::byte> bytes, const core::Layout& layout) {
  return {.layout = layout,
          .stride = layout.rows * layout.cols,
          .read = [type, bytes](Index position, std::span<double> values) {
            io::read_values(type, bytes.subspan(as_size(position * core::size_of(type))), values);
          }};
}

Value element(const Matrices& matrices, Index position, int parts = 1) {
  std::array<double, 2> value{};
  matrices.read(position, std::span{value}.first(as_size(parts)));
  return {value[0], value[1]};
}

/// Adds rows `first` to `end` of one matrix, times `factors`, to `sums`. It is read in the order in
/// which it is stored. `Element` is double or its complex form, and `run` has room for a run.
template <class Element, class Sum>
void add_products(const Matrices& matrices, Index index, Index first, Index end, const Sum* factors,
                  Sum* sums, std::span<Element> run) {
  const core::Layout& layout = matrices.layout;
  const bool by_columns = layout.cols > 1 && layout.col_stride != 1;
  for (Index row = first; row < end; row += by_columns ? run_length : 1) {
    for (Index col = 0; col < layout.cols; col += by_columns ? 1 : run_length) {
      const auto values =
          run.first(as_size(std::min(run_length, by_columns ? end - row : layout.cols - col)));
      matrices.read(
          index * matrices.stride + core::position(layout, row, col),
          {reinterpret_cast<double*>(values.data()), values.size_bytes() / sizeof(double)});
      if (by_columns) {
        std::transform(
            values.begin(), values.end(), sums + row, sums + row,
            [by = factors[col]](Element value, Sum sum) { return sum + Sum{value} * by; });
      } else {
        sums[row] = std::transform_reduce(values.begin(), values.end(), factors + col, sums[row],
                                          std::plus{},
                                          [](Element value, Sum by) { return Sum{value} * by; });
      }
    }
  }
}

template <class Element, class Sum>
Vector times_in(const Matrices& matrices, Index batch, const Vector& vectors) {
  const Index rows = matrices.layout.rows, cols = matrices.layout.cols;
  std::vector<Sum> factors(vectors.size());
  std::ranges::transform(vectors, factors.begin(), [](const Value& value) {
    if constexpr (std::is_floating_point_v<Sum>) {
      return static_cast<Sum>(value.real());
    } else {
      return static_cast<Sum>(value);
    }
  });
  const Index factor_stride = std::ssize(vectors) > cols ? cols : 0;
  std::vector<Sum> sums(as_size(batch * rows));
  in_parallel(batch * rows, threads_for(batch * rows * cols), [&](Index first, Index end) {
    std::vector<Element> run(run_length);
    for (Index index = first / rows; index * rows < end; ++index) {
      add_products(matrices, index, std::max<Index>(first - index * rows, 0),
                   std::min(end - index * rows, rows), factors.data() + index * factor_stride,
                   sums.data() + index * rows, std::span{run});
    }
  });
  return {sums.begin(), sums.end()};
}

/// Each matrix times its own vector, or all times one, in the fastest arithmetic that is far more
/// precise than the case's.
Vector times(const Case& spec, const Matrices& matrices, const Vector& vectors) {
  using Complex = std::complex<double>;
  const bool is_wide = spec.types.sum == Type::f64;
  if (core::is_complex(spec.types.operand)) {
    return is_wide ? times_in<Complex, Value>(matrices, spec.batch, vectors)
                   : times_in<Complex, Complex>(matrices, spec.batch, vectors);
  }
  return is_wide ? times_in<double, long double>(matrices, spec.batch, vectors)
                 : times_in<double, double>(matrices, spec.batch, vectors);
}

/// Relative to a typical element of the result.
double typical_error(const Case& spec) {
  const core::Types& types = spec.types;
  const auto k = static_cast<double>(spec.shape.k * core::parts_of(types.operand));
  double error = std::sqrt(k + 4) * core::unit_roundoff(types.sum);
  if (core::size_of(types.operand) == 2) error += k * core::matrix_unit_error_per_step;
  // The unit roundoff is the worst case of one rounding, not the typical one.
  if (core::needs_carry(types)) error += 0.4 * core::unit_roundoff(types.output);
  return error;
}

/// The first and the last element of the result, and others at random.
std::vector<Index> sampled_positions(const Case& spec) {
  const Index elements = spec.batch * spec.shape.m * spec.shape.n;
  const Index wanted =
      std::clamp(multiplies_for_samples / spec.shape.k, fewest_samples, most_samples);
  std::vector<Index> positions(as_size(std::min(elements, wanted)));
  std::iota(positions.begin(), positions.end(), 0);
  for (std::size_t i = 1; elements > wanted && i < positions.size(); ++i) {
    positions[i] = static_cast<Index>(random_bits(5, positions[i]) >> 1U) % elements;
  }
  positions.back() = elements - 1;
  return positions;
}

/// Of real matrices, for the element at `position` in the batch's results.
long double dot_product(const Matrices& a, const Matrices& b, Index position) {
  const Index m = a.layout.rows, n = b.layout.cols;
  const Index index = position / n / m, row = position / n % m, col = position % n;
  long double sum = 0;
  for (Index step = 0; step < a.layout.cols; ++step) {
    sum += element(a, index * a.stride + core::position(a.layout, row, step)).real() *
           element(b, index * b.stride + core::position(b.layout, step, col)).real();
  }
  return sum;
}

/// Whether the first `count` real elements are all within `limit` of zero.
bool are_within(const Matrices& matrices, Index count, double limit) {
  std::atomic<bool> within = true;
  in_parallel(count, threads_for(count), [&](Index first, Index end) {
    std::vector<double> run;
    for (Index at = first; at < end; at += run_length) {
      run.resize(as_size(std::min(run_length, end - at)));
      matrices.read(at, run);
      if (!std::ranges::all_of(run, [limit](double x) { return std::abs(x) <= limit; })) {
        within = false;
      }
    }
  });
  return within;
}

} // namespace

Matrices decompressed(std::span<const std::byte> buffer, Index integers_start,
                      const core::Layout& layout, const core::Compression& compression) {
  const Matrices scales = dense(Type::bf16, buffer, {});
  const auto read = [integers = buffer.subspan(as_size(integers_start)), scales,
                     compression](Index position, std::span<double> values) {
    const int bits = compression.bits;
    while (!values.empty()) {
      double scale = 0;
      scales.read(position / compression.block, {&scale, 1});
      const Index left_in_block = compression.block - position % compression.block;
      const auto run = values.first(std::min(values.size(), as_size(left_in_block)));
      for (double& value : run) {
        const Index bit = position++ * bits;
        // Up to the top of a byte and down again, which extends the sign.
        const auto top =
            static_cast<std::int8_t>(integers[as_size(bit / 8)] << (8 - bits - bit % 8));
        value = scale * (top >> (8 - bits));
      }
      values = values.subspan(run.size());
    }
  };
  return {.layout = layout, .read = read};
}

long double activated(Activation activation, long double x) {
  const auto sigmoid = [](long double y) { return 1 / (1 + std::exp(-y)); };
  constexpr long double root_2 = std::numbers::sqrt2_v<long double>;
  constexpr long double root_2_by_pi = root_2 * std::numbers::inv_sqrtpi_v<long double>;
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0L);
    case Activation::gelu: return x / 2 * std::erfc(-x / root_2);
    case Activation::gelu_tanh: return x * sigmoid(2 * root_2_by_pi * (x + 0.044715L * x * x * x));
    case Activation::silu: return x * sigmoid(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::tanh: return std::tanh(x);
    case Activation::none: break;
  }
  return x;
}

Reference::Reference(const Workload& workload, const core::Epilogue& epilogue)
    : Reference(workload, epilogue,
                dense(workload.spec().types.operand, workload.b(), workload.b_layout())) {}

Reference::Reference(const Workload& workload, const core::Epilogue& epilogue, const Matrices& b)
    : spec_(workload.spec()), has_bias_(epilogue.bias.has_value()) {
  const Index m = spec_.shape.m, n = spec_.shape.n;
  const Matrices a = dense(spec_.types.operand, workload.a(), workload.a_layout());
  Vector bias(as_size(epilogue.bias_is_column ? m : n));
  if (epilogue.bias) {
    const RawBytes bytes = workload.bias(epilogue);
    const Matrices given = dense(*epilogue.bias, bytes.bytes(), {});
    for (Index at = 0; Value& value : bias)
      value = element(given, at++, core::parts_of(*epilogue.bias));
  }

  if (epilogue.activation != Activation::none) {
    samples_ = sampled_positions(spec_);
    expected_.resize(samples_.size());
    const Index count = std::ssize(samples_);
    in_parallel(count, threads_for(count * spec_.shape.k), [&](Index first, Index end) {
      for (std::size_t i = as_size(first); i < as_size(end); ++i) {
        const Index at = samples_[i];
        const Value added = bias[as_size(epilogue.bias_is_column ? at / n % m : at % n)];
        expected_[i] = activated(epilogue.activation, dot_product(a, b, at) + added.real());
      }
    });
    return;
  }

  signs_.resize(as_size(n));
  for (Index at = 0; Value& sign : signs_) sign = random_bits(3, at++) % 2 == 0 ? 1 : -1;
  expected_ = times(spec_, a, times(spec_, b, signs_));
  if (epilogue.bias_is_column) {
    const Value all_signs = std::reduce(signs_.begin(), signs_.end());
    for (Index row = 0; Value& sum : expected_) sum += bias[as_size(row++ % m)] * all_signs;
  } else if (epilogue.bias) {
    const Value added = std::inner_product(bias.begin(), bias.end(), signs_.begin(), Value{});
    for (Value& sum : expected_) sum += added;
  }
}

Verdict Reference::judge(std::span<const std::byte> c, Accuracy accuracy,
                         double error_growth) const {
  const auto [m, n, k] = spec_.shape;
  const Matrices result = dense(spec_.types.output, c, core::dense_rows(m, n));
  // A product of two uniform values has a variance of a ninth, and one such value of a third.
  double typical =
      core::parts_of(spec_.types.operand) *
      std::sqrt(std::max(spec_.fill.density * static_cast<double>(k), 1.0) + (has_bias_ ? 3 : 0)) /
      3;
  bool correct = true;
  Vector actual;
  if (samples_.empty()) {
    actual = times(spec_, result, signs_);
    typical *= std::sqrt(static_cast<double>(n));
  } else {
    for (const Index position : samples_) actual.push_back(element(result, position));
    typical = std::max(typical, 1.0); // the range of the activations that have one
    correct = are_within(result, spec_.batch * m * n, error_allowance * typical);
  }

  const double usual = error_allowance * error_growth * typical_error(spec_);
  const double tolerance = accuracy.tolerance().value_or(0);
  const long double limit = std::max(usual, error_allowance * tolerance) * typical;
  long double error_squares = 0;
  long double squares = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const long double error_square = std::norm(actual[i] - expected_[i]);
    correct = correct && error_square <= limit * limit;
    error_squares += error_square;
    squares += std::norm(expected_[i]);
  }
  const double error =
      error_squares == 0 ? 0 : static_cast<double>(std::sqrt(error_squares / squares));
  // A tolerance holds before the activation. One below the reach of the full result gets that.
  if (accuracy.tolerance() && samples_.empty() && error > std::max(tolerance, usual))
    correct = false;
  return {.correct = correct, .error = error};
}

} // namespace gemmsmith::tune
