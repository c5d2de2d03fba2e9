// The running of one check. self_check.cpp says which there are.
#include "execute/compression.hpp"
#include "execute/validate.hpp"
#include "io/element.hpp"
#include "io/number_text.hpp"
#include "tune/reference.hpp"
#include "tune/self_check.hpp"

#include <cmath>
#include <limits>
#include <random>
#include <utility>

namespace gemmsmith::tune {
namespace {

using core::Layout;
using Number = std::complex<double>;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The matrices of one operand, with NaN all around them.
struct Padded {
  Type type = Type::f32;
  Layout layout{};
  Index stride = 0;
  std::vector<Number> values{};
  cl::Buffer buffer{};
  std::vector<std::byte> host{}; ///< in the place of a buffer

  Number& at(Index matrix, Index row, Index col) {
    return values[static_cast<std::size_t>(matrix * stride + core::position(layout, row, col))];
  }

  [[nodiscard]] execute::Operand operand(bool conjugate = false) {
    return {.host = host.empty() ? nullptr : host.data(),
            .buffer = buffer(),
            .layout = layout,
            .conjugate = conjugate};
  }
};

/// One check, from its operands to its verdict.
class Trial {
 public:
  Trial(const Check& check, execute::Team& team)
      : check_(check), team_(team), engine_(team.engine()) {
    const Case& spec = check.spec;
    const auto [m, n, k] = spec.shape;
    const bool multiplies = check.alpha != 0.0;
    a_ = make(spec.types.operand, m, k, spec.trans_a, spec.batch, multiplies);
    b_ = make(spec.types.operand, k, n, spec.trans_b, spec.batch, multiplies);
    c_ = make(spec.types.output, m, n, false, spec.batch, check.beta != 0.0);
    if (const core::Epilogue& epilogue = check.variant.epilogue; epilogue.bias) {
      bias_ = make(*epilogue.bias, epilogue.bias_is_column ? m : 1, epilogue.bias_is_column ? 1 : n,
                   false, 1, true);
    }
  }

  std::optional<std::string> first_fault() {
    if (check_.variant.weights.bits > 0 && !compress_b()) return "the compressed B is far from B";
    const Ran ran = multiply();
    if (ran == Ran::nothing) return std::nullopt;
    if (ran == Ran::another_kernel) return "the kernel would not launch";
    const std::vector<Number> actual = read_back(c_);
    const std::vector<double> slack = replace_c_by_reference();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Number expected = c_.values[i];
      const bool is_outside = std::isnan(expected.real());
      const bool is_untouched = std::isnan(actual[i].real()) &&
                                (std::isnan(actual[i].imag()) || !core::is_complex(c_.type));
      if (is_outside ? is_untouched : std::abs(actual[i] - expected) <= slack[i]) continue;
      const Index at = static_cast<Index>(i) % c_.stride - c_.layout.offset;
      return fmt::format(
          "C[{}{}, {}] is {} but should be {}",
          check_.spec.batch > 1 ? fmt::format("{}, ", static_cast<Index>(i) / c_.stride) : "",
          at / c_.layout.row_stride, at % c_.layout.row_stride, io::number_text(actual[i]),
          is_outside ? "untouched" : io::number_text(expected));
    }
    return std::nullopt;
  }

 private:
  enum class Ran : std::uint8_t { as_asked, another_kernel, nothing };

  /// Small integers if `is_read`, and NaN otherwise.
  Padded make(Type type, Index rows, Index cols, bool by_columns, Index count, bool is_read) {
    const Index margin = check_.aligned ? 8 : 5;
    const Index pitch = core::round_up(by_columns ? rows : cols, 8) + margin;
    Padded made{.type = type,
                .layout = {.offset = margin,
                           .rows = rows,
                           .cols = cols,
                           .row_stride = by_columns ? 1 : pitch,
                           .col_stride = by_columns ? pitch : 1},
                .stride = 2 * margin + pitch * (by_columns ? cols : rows)};
    made.values.assign(static_cast<std::size_t>(count * made.stride), {nan, nan});
    const auto small_integer = [this] { return static_cast<double>(random_() % 9) - 4; };
    for (Index i = 0; is_read && i < count * rows * cols; ++i) {
      made.at(i / cols / rows, i / cols % rows,
              i % cols) = {small_integer(), core::is_complex(type) ? small_integer() : 0};
    }

    std::vector<double> parts;
    for (const Number value : made.values) {
      parts.push_back(value.real());
      if (core::is_complex(type)) parts.push_back(value.imag());
    }
    std::vector<std::byte> bytes(made.values.size() *
                                 static_cast<std::size_t>(core::size_of(type)));
    io::write_values(type, parts, bytes);
    if (check_.is_on_host) {
      made.host = std::move(bytes);
      return made;
    }
    made.buffer = runtime::allocate(engine_.queue(), std::ssize(bytes));
    runtime::upload(engine_.queue(), made.buffer, 0, bytes);
    return made;
  }

  [[nodiscard]] std::vector<std::byte> bytes_of(const cl::Buffer& buffer) const {
    std::vector<std::byte> bytes(runtime::query<CL_MEM_SIZE>(buffer));
    runtime::download(engine_.queue(), buffer, 0, bytes);
    return bytes;
  }

  [[nodiscard]] std::vector<Number> read_back(const Padded& padded) const {
    const bool is_complex = core::is_complex(padded.type);
    std::vector<double> parts(padded.values.size() * (is_complex ? 2 : 1));
    io::read_values(padded.type, check_.is_on_host ? padded.host : bytes_of(padded.buffer), parts);
    std::vector<Number> values(padded.values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = is_complex ? Number{parts[2 * i], parts[2 * i + 1]} : parts[i];
    }
    return values;
  }

  /// B becomes what its compressed form holds. False if that is off by a whole step of int4.
  bool compress_b() {
    const core::Compression& compression = check_.variant.weights;
    weights_ = execute::compress_operand(
        team_, {.type = b_.type, .matrix = b_.operand(), .side = Side::right}, compression);
    const std::vector<std::byte> bytes = bytes_of(weights_.elements);
    const Matrices held =
        decompressed(bytes, weights_.integers_start, weights_.layout, compression);
    const Index n = b_.layout.cols;
    for (Index i = 0; i < b_.layout.rows * n; ++i) {
      double value = 0;
      held.read(core::position(held.layout, i / n, i % n), {&value, 1});
      if (std::abs(std::exchange(b_.at(0, i / n, i % n), value) - value) > 4.0 / 7) return false;
    }
    return true;
  }

  [[nodiscard]] execute::Stacks stacks() const {
    const auto of = [this](const Padded& padded) {
      return execute::Stack{.axes = 1, .sizes = {check_.spec.batch}, .strides = {padded.stride}};
    };
    execute::Stacks stacks;
    stacks[execute::Role::a] = of(a_);
    stacks[execute::Role::b] = of(b_);
    stacks[execute::Role::c] = stacks[execute::Role::out] = of(c_);
    return stacks;
  }

  Ran multiply() {
    const auto& [epilogue, compression] = check_.variant;
    execute::Call call{.types = check_.spec.types,
                       .method = check_.method,
                       .shortcut = check_.shortcut,
                       .alpha = check_.alpha,
                       .beta = check_.beta,
                       .a = a_.operand(check_.conjugate_a),
                       .b = b_.operand(check_.conjugate_b),
                       .c = c_.operand(),
                       .out = c_.operand(),
                       .bias = bias_.operand(),
                       .bias_type = epilogue.bias,
                       .activation = epilogue.activation};
    if (compression.bits > 0) {
      call.b = {.buffer = weights_.elements(), .layout = weights_.layout, .prepared = &weights_};
    }
    if (call.shortcut) call.types.sum = Type::f32;
    std::string asked_for;
    if (check_.kernel) {
      const core::Problem problem = execute::problem_of(execute::validated(call, engine_.queue()));
      if (check_.may_object && kernels::objection(*check_.kernel, problem, engine_.device())) {
        return Ran::nothing;
      }
      const plan::Plan plan =
          plan::plan_with(*check_.kernel, problem, engine_.device(), engine_.budget().scratch);
      engine_.replay(problem, plan);
      asked_for = plan::summary(plan);
    }
    const execute::Completion done =
        check_.spec.batch > 1 ? team_.multiply(call, stacks()) : team_.multiply(call);
    runtime::wait_for(done.event);
    if (core::saves_work(check_.method.algorithm) && done.algorithm != check_.method.algorithm)
      return Ran::another_kernel;
    return !check_.kernel || done.plan->summary == asked_for ? Ran::as_asked : Ran::another_kernel;
  }

  /// An element before its activation, and the sum of the sizes of its terms.
  std::pair<Number, double> sum_at(Index matrix, Index row, Index col) {
    Number sum = 0;
    double size = 0;
    const auto add = [&](Number term) {
      sum += term;
      size += std::abs(term.real()) + std::abs(term.imag());
    };
    for (Index step = 0; check_.alpha != 0.0 && step < check_.spec.shape.k; ++step) {
      const Number a = a_.at(matrix, row, step), b = b_.at(matrix, step, col);
      add(check_.alpha * (check_.conjugate_a ? std::conj(a) : a) *
          (check_.conjugate_b ? std::conj(b) : b));
    }
    if (check_.beta != 0.0) add(check_.beta * c_.at(matrix, row, col));
    if (const core::Epilogue& epilogue = check_.variant.epilogue; epilogue.bias) {
      add(epilogue.bias_is_column ? bias_.at(0, row, 0) : bias_.at(0, 0, col));
    }
    return {sum, size};
  }

  /// Gives how far each element may be from it.
  std::vector<double> replace_c_by_reference() {
    const auto [m, n, k] = check_.spec.shape;
    const Activation activation = check_.variant.epilogue.activation;
    const bool is_exact = check_.variant.weights.bits == 0 &&
                          (activation == Activation::none || activation == Activation::relu);
    // The element bound, with room for an activation's slope and its own error.
    const double relative =
        2 * static_cast<double>(k + 8) * core::unit_roundoff(check_.spec.types.sum);
    std::vector<double> slack(c_.values.size());
    for (Index i = 0; i < check_.spec.batch * m * n; ++i) {
      const auto [sum, size] = sum_at(i / n / m, i / n % m, i % n);
      const auto real = static_cast<double>(activated(activation, sum.real()));
      Number& element = c_.at(i / n / m, i / n % m, i % n);
      element = {io::rounded_to(c_.type, real), io::rounded_to(c_.type, sum.imag())};
      if (is_exact) continue;
      slack[static_cast<std::size_t>(&element - c_.values.data())] =
          relative * (size + 1) + 2 * core::unit_roundoff(c_.type) * std::abs(real);
    }
    return slack;
  }

  const Check& check_;
  execute::Team& team_;
  execute::Engine& engine_;
  std::mt19937 random_{1}; // NOLINT(*-random-generator-seed): a failure should repeat
  Padded a_, b_, c_, bias_;
  execute::PreparedOperand weights_;
};

} // namespace

std::optional<std::string> run_check(const Check& check, execute::Team& team) {
  try {
    return Trial(check, team).first_fault();
  } catch (const Error& error) {
    return error.what();
  }
}

} // namespace gemmsmith::tune
