// The time and the error of `full` beside `strict`, on f32 inputs that split operands find hard.
// usage: hard_inputs [MxNxK ...]
#include "tune/hard_inputs.hpp"

#include "api/handles.hpp"
#include "gemmsmith/gemmsmith.hpp"
#include "tune/timing.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace {

using namespace gemmsmith;
using core::Index;
using tune::Matrix;

constexpr Index sampled_elements = 2000;
constexpr std::array modes{Accuracy::full, Accuracy::strict};

struct OnDevice {
  OnDevice(const runtime::Queue& queue, const Matrix& matrix)
      : buffer(runtime::allocate(queue, std::ssize(std::as_bytes(std::span{matrix.values})))),
        view(row_major(DevicePointer<float>{.buffer = buffer()}, matrix.rows, matrix.cols)) {
    runtime::upload(queue, buffer, 0, std::as_bytes(std::span{matrix.values}));
  }

  cl::Buffer buffer;
  View view;
};

/// Returns whether both modes keep the element bound.
bool report(const Context& context, std::string_view name, const tune::Operands& operands) {
  const runtime::Queue& queue = context.raw()->engine.queue();
  const Matrix zeros = tune::filled(operands.a.rows, operands.b.cols, 0);
  const OnDevice a(queue, operands.a), b(queue, operands.b), c(queue, zeros);
  const tune::Schedule schedule{.samples = 3, .sample_seconds = 0.02, .lead_in = 3};

  std::vector<tune::Contestant> contestants;
  std::vector<tune::Errors> errors;
  for (const Accuracy::Mode mode : modes) {
    const tune::Batch batch = [&, mode](int calls) {
      for (int call = 0; call < calls; ++call)
        gemm(context, a.view, b.view, c.view, {.accuracy = mode});
      runtime::check(queue.commands.finish(), "waiting for the queue");
    };
    contestants.push_back(
        {.batch = batch, .calls = tune::calls_per_sample(batch, schedule.sample_seconds)});
    Matrix result = zeros;
    runtime::download(queue, c.buffer, 0, std::as_writable_bytes(std::span{result.values}));
    // An odd spacing visits every part of a tile.
    const Index spacing = std::ssize(result.values) / sampled_elements / 2 * 2 + 1;
    errors.push_back(tune::errors_of(operands, zeros, result, spacing));
  }
  const std::vector<tune::Timing> times = tune::race(contestants, schedule);
  fmt::print("{:<36} {:>6.2f} {:>9.1e} {:>9.1e} {:>9.3f}\n", name,
             times[0].seconds / times[1].seconds, errors[0].norm_wise, errors[1].norm_wise,
             errors[0].share_of_bound);
  std::fflush(stdout);
  return errors[0].share_of_bound <= 1 && errors[1].share_of_bound <= 1;
}

bool report_all(const Context& context, const core::Shape& shape) {
  if (std::min({shape.m, shape.n, shape.k}) < tune::least_hard_extent) {
    core::refuse("each size must be at least {}", tune::least_hard_extent);
  }
  fmt::print("\n{:<36} {:>6} {:>9} {:>9} {:>9}\n", core::to_string(shape), "time", "error",
             "strict's", "of bound");
  bool holds = report(context, "uniform", tune::random_operands(shape, -1, 1));
  holds = report(context, "positive", tune::random_operands(shape, 0, 1)) && holds;
  for (const tune::HardInput& input : tune::hard_inputs()) {
    holds = report(context, input.name, input.make(shape)) && holds;
  }
  return holds;
}

} // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> shapes(argv + 1, argv + argc);
  if (shapes.empty()) shapes.emplace_back("2048x2048x2048");
  const Context context;
  fmt::print("On {}: full's time over strict's, and errors in sampled elements\n",
             context.device_name());
  bool holds = true;
  for (const std::string& shape : shapes)
    holds = report_all(context, core::parse_shape(shape)) && holds;
  return holds ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "hard_inputs: %s\n", error.what());
  return 1;
}
