#include "execute/validate.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace gemmsmith::execute {
namespace {

using core::refuse;

void check_shapes(const Call& call) {
  const core::Layout &a = call.a.layout, &b = call.b.layout, &c = call.c.layout;
  const core::Layout& out = call.out.layout;
  for (const auto& [name, layout] : {std::pair{"A", &a}, {"B", &b}, {"C", &out}}) {
    if (std::min(layout->rows, layout->cols) < 0 ||
        std::max(layout->rows, layout->cols) > core::max_extent) {
      refuse("{} is {} by {}, but each size must be from 0 to 2^40", name, layout->rows,
             layout->cols);
    }
  }
  if (a.cols != b.rows) refuse("A has {} columns but B has {} rows", a.cols, b.rows);
  if (out.rows != a.rows || out.cols != b.cols) {
    refuse("C is {} by {} but A times B is {} by {}", out.rows, out.cols, a.rows, b.cols);
  }
  if (c.rows != out.rows || c.cols != out.cols) {
    refuse("c_input is {} by {} but C is {} by {}", c.rows, c.cols, out.rows, out.cols);
  }
}

void check_epilogue(const Call& call) {
  if (call.activation != Activation::none && core::is_complex(call.types.operand)) {
    refuse("the activation is {}, but {} matrices can have none", core::name_of(call.activation),
           core::name_of(call.types.operand));
  }
  if (!call.bias_type) return;
  core::check_kind(call.types.operand, "the bias", *call.bias_type);
  const Index rows = call.bias.layout.rows, cols = call.bias.layout.cols;
  const auto [m, n, k] = shape_of(call);
  if ((rows != 1 || cols != n) && (rows != m || cols != 1)) {
    refuse("the bias is {} by {}, but must be 1 by {} or {} by 1, since C is {} by {}", rows, cols,
           n, m, m, n);
  }
}

void check_forms(const Call& call) {
  if (is_compressed(call.a) && is_compressed(call.b)) {
    refuse("A and B are both compressed, but only one of them can be");
  }
  for (const Role role : {Role::out, Role::c, Role::bias}) {
    const Operand& operand = operand_of(call, role);
    if (is_compressed(operand))
      refuse("{} is compressed, but only A or B can be", name_of(call, role));
    if (is_factored(operand)) refuse("{} is factored, but only A or B can be", name_of(call, role));
    if (operand.conjugate) refuse("{} is conjugated, but only A and B can be", name_of(call, role));
  }
}

void check_method(const Call& call) {
  core::check_method(call.method, call.types.operand, call.accuracy);
  const Algorithm algorithm = call.method.algorithm;
  if (!core::saves_work(algorithm)) return;
  for (const Role role : {Role::a, Role::b}) {
    const Operand& operand = operand_of(call, role);
    if (is_compressed(operand) && algorithm != Algorithm::sparse) {
      refuse("{} is compressed, which {} cannot take", name_of(call, role),
             core::name_of(algorithm));
    }
    if (is_factored(operand) && algorithm != Algorithm::low_rank) {
      refuse("{} is factored, which {} cannot take", name_of(call, role), core::name_of(algorithm));
    }
  }
}

double rounded(double scalar, std::string_view name, Type type) {
  if (type == Type::f64) return scalar;
  const auto narrow = static_cast<float>(scalar);
  if (std::isinf(narrow) && std::isfinite(scalar)) {
    refuse("{} is {}, but the largest f32 is {}", name, scalar, std::numeric_limits<float>::max());
  }
  return narrow;
}

std::complex<double> rounded(std::complex<double> scalar, std::string_view name, Type type) {
  return {rounded(scalar.real(), name, type), rounded(scalar.imag(), name, type)};
}

} // namespace

void normalise(Call& call) {
  core::check_types(call.types);
  core::check_accuracy(call.accuracy);
  check_shapes(call);
  check_epilogue(call);
  check_forms(call);
  check_method(call);
  call.alpha = rounded(call.alpha, "alpha", call.types.sum);
  call.beta = rounded(call.beta, "beta", call.types.sum);
  if (core::is_empty(call.out.layout)) return;

  const auto [m, n, k] = shape_of(call);
  if (call.alpha == 0.0 || k == 0) {
    call.a = {.layout = {.rows = m}};
    call.b = {.layout = {.cols = n}};
    call.alpha = reads_c(call) || call.bias_type ? neutral_alpha : 0.0;
  }
  if (!reads_c(call)) {
    call.c = {.layout = {.rows = m, .cols = n}};
    call.types.addend = call.types.output;
  }
  if (call.bias_type) {
    call.bias.layout = core::canonical(call.bias.layout);
    call.bias.layout.rows = m;
    call.bias.layout.cols = n;
  }
}

core::Footprint locate_output(Call& call, Locator& locator, core::Reach spread) {
  const core::Footprint out = locator.locate(call, Role::out, spread);
  if (core::overlaps_itself(out.layout)) {
    refuse("C ({}) shares elements with itself", describe(out.layout));
  }
  return out;
}

bool is_same_matrix(const core::Footprint& one, const core::Footprint& other) {
  const auto in_bytes = [](core::Footprint matrix) {
    matrix.start += std::exchange(matrix.layout.offset, 0) * matrix.element_bytes;
    return matrix;
  };
  return in_bytes(one) == in_bytes(other);
}

void refuse_overlap(const Call& call, Role input) {
  if (input == Role::c) refuse("C shares elements with c_input without being the same view");
  refuse("C shares elements with {}, and the product cannot overwrite its own input",
         name_of(call, input));
}

void transpose(Call& call) {
  std::swap(call.a, call.b);
  for (const Role role : all_roles) {
    core::Layout& layout = operand_of(call, role).layout;
    layout = core::transposed(layout);
  }
  call.transposed = !call.transposed;
}

void orient(Call& call) {
  // The sparse product lists A, whichever way the output lies.
  if (core::is_column_major(call.out.layout) && call.method.algorithm != Algorithm::sparse)
    transpose(call);
}

Call validated(Call call, const runtime::Queue& queue) {
  normalise(call);
  if (core::is_empty(call.out.layout)) return call;

  Locator locator(queue);
  const core::Footprint out = locate_output(call, locator);
  for (const Role role : input_roles) {
    if (!uses(call, role)) continue;
    const core::Footprint input = locator.locate(call, role);
    if (role == Role::c && is_same_matrix(input, out)) {
      call.c_is_output = true;
    } else if (core::provably_overlap(input, out)) {
      refuse_overlap(call, role);
    }
  }
  orient(call);
  return call;
}

} // namespace gemmsmith::execute
