#include "adapters/mpi/multiply.hpp"

#include "adapters/mpi/device.hpp"
#include "adapters/mpi/input.hpp"
#include "adapters/mpi/output.hpp"
#include "adapters/mpi/pblas.hpp"
#include "adapters/mpi/world.hpp"
#include "core/error.hpp"
#include "core/stopwatch.hpp"

#include <utility>

namespace gemmsmith::mpi {
namespace {

using core::refuse;

struct Inputs {
  Input a, b;
  std::optional<Input> c{};
};

/// As in "A (a.npy, of shape (7, 5), transposed)".
std::string describe(char name, const Input& input) {
  return fmt::format("{} ({}, of shape {}{})", name, input.path, io::to_string(input.array.shape),
                     input.is_transposed ? ", transposed" : "");
}

/// The flag whose change would make the shapes fit, as a question.
std::string hint(const Input& a, const Input& b) {
  const auto toggle = [](const char* flag, const Input& input) {
    return fmt::format("; did you mean {}{}?", input.is_transposed ? "to leave out " : "", flag);
  };
  if (a.cols() == b.cols()) return toggle("--trans-b", b);
  return a.rows() == b.rows() ? toggle("--trans-a", a) : "";
}

core::Shape shape_of(const Inputs& inputs) {
  const auto& [a, b, c] = inputs;
  if (a.cols() != b.rows()) {
    refuse("{} has {} columns but {} has {} rows{}", describe('A', a), a.cols(), describe('B', b),
           b.rows(), hint(a, b));
  }
  if (c && (c->rows() != a.rows() || c->cols() != b.cols()))
    refuse("{} must have the shape of A times B, ({}, {})", describe('C', *c), a.rows(), b.cols());
  return {.m = a.rows(), .n = b.cols(), .k = a.cols()};
}

/// Without --dtype, the narrowest of ScaLAPACK's that holds every value.
Type type_of(const Inputs& inputs, const Options& options) {
  Type widest = options.alpha.imag() != 0 || options.beta.imag() != 0 ? Type::c64 : Type::f32;
  for (const Input* input : {&inputs.a, &inputs.b, inputs.c ? &*inputs.c : &inputs.a})
    widest = core::promoted(widest, io::decoded_type(input->array.encoding));
  const Type type = options.type.value_or(widest);
  if (core::is_complex(widest) && !core::is_complex(type)) {
    refuse("a matrix or a scalar is complex, so --dtype must be c64 or c128, not {}",
           core::name_of(type));
  }
  return type;
}

} // namespace

Report multiply(const Options& options) {
  core::Stopwatch stopwatch;
  const auto lap = [&stopwatch] { return std::exchange(stopwatch, {}).seconds(); };

  Inputs inputs{.a = open_input(options.a, options.trans_a),
                .b = open_input(options.b, options.trans_b)};
  if (options.c) inputs.c = open_input(*options.c, false);
  Report report;
  Part a, b, c;
  together([&] {
    const auto [m, n, k] = report.shape = shape_of(inputs);
    report.type = type_of(inputs, options);
    report.grid = options.grid.value_or(best_grid(rank_count(), report.shape));
    a = part_of("A", report.type, m, k, report.grid, own_rank());
    b = part_of("B", report.type, k, n, report.grid, own_rank());
    c = part_of("the result", report.type, m, n, report.grid, own_rank());
  });
  Output output(options.output, c);
  report.hosts = gather(host_name());
  report.devices = gather(set_up_device(options.device, report.type, options.accuracy));
  report.start_seconds = lap();

  together([&] {
    for (Part* part : {&a, &b, &c}) allocate(*part);
  });
  read(inputs.a, a);
  read(inputs.b, b);
  if (inputs.c && options.beta != 0.0) read(*inputs.c, c);
  report.read_seconds = lap();

  together([&] { pblas_gemm(report.grid, options.alpha, a, b, options.beta, c); });
  report.multiply_seconds = lap();

  output.commit(c);
  report.write_seconds = lap();
  return report;
}

} // namespace gemmsmith::mpi
