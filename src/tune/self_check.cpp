#include "tune/self_check.hpp"

#include "execute/validate.hpp"
#include "io/element.hpp"

#include <cmath>
#include <limits>
#include <random>

namespace gemmsmith::tune {
namespace {

using core::Index;
using core::Layout;

struct Padded {
  Layout layout;
  std::vector<double> values;
  cl::Buffer buffer;

  double& at(Index row, Index col) {
    return values[static_cast<std::size_t>(core::position(layout, row, col))];
  }
};

/// Small integers if `is_read`, and NaN otherwise and all around.
Padded make_operand(Type type, Index rows, Index cols, bool by_columns, const Check& check,
                    bool is_read, std::mt19937& random, const runtime::Queue& queue) {
  const Index margin = check.aligned ? 4 : 5;
  const Index pitch = core::round_up(by_columns ? rows : cols, 4) + margin;
  Padded operand;
  operand.layout = {.offset = margin,
                    .rows = rows,
                    .cols = cols,
                    .row_stride = by_columns ? 1 : pitch,
                    .col_stride = by_columns ? pitch : 1};
  operand.values.assign(static_cast<std::size_t>(2 * margin + pitch * (by_columns ? cols : rows)),
                        std::numeric_limits<double>::quiet_NaN());
  for (Index i = 0; is_read && i < rows * cols; ++i) {
    operand.at(i / cols, i % cols) = static_cast<double>(random() % 9) - 4;
  }
  std::vector<std::byte> bytes(operand.values.size() *
                               static_cast<std::size_t>(core::size_of(type)));
  io::write_values(type, operand.values, bytes);
  operand.buffer = runtime::allocate(queue, std::ssize(bytes));
  runtime::upload(queue, operand.buffer, 0, bytes);
  return operand;
}

std::optional<std::string> first_fault(const Check& check, execute::Engine& engine) {
  const runtime::Queue& queue = engine.queue();
  const auto [m, n, k] = check.shape;
  const core::Types& types = check.types;
  std::mt19937 random(1); // NOLINT(*-random-generator-seed): a failure should repeat
  auto a = make_operand(types.operand, m, k, check.trans_a, check, check.alpha != 0, random, queue);
  auto b = make_operand(types.operand, k, n, check.trans_b, check, check.alpha != 0, random, queue);
  auto c = make_operand(types.output, m, n, false, check, check.beta != 0, random, queue);

  const execute::Operand out{.buffer = c.buffer(), .layout = c.layout};
  const execute::Call call{.types = types,
                           .alpha = check.alpha,
                           .beta = check.beta,
                           .a = {.buffer = a.buffer(), .layout = a.layout},
                           .b = {.buffer = b.buffer(), .layout = b.layout},
                           .c = out,
                           .out = out};
  std::string asked_for;
  if (check.kernel) {
    const core::Problem problem = execute::problem_of(execute::validated(call, queue));
    const plan::Plan plan =
        plan::plan_with(*check.kernel, problem, engine.device(), engine.budget().scratch);
    engine.replay(problem, plan);
    asked_for = plan::summary(plan);
  }
  const execute::Completion done = engine.multiply(call);
  runtime::wait_for(done.event);
  if (check.kernel && done.plan->summary != asked_for) return "the kernel would not launch";
  std::vector<double> actual(c.values.size());
  std::vector<std::byte> bytes(actual.size() *
                               static_cast<std::size_t>(core::size_of(types.output)));
  runtime::download(queue, c.buffer, 0, bytes);
  io::read_values(types.output, bytes, actual);

  for (Index i = 0; i < m * n; ++i) {
    double sum = 0;
    for (Index step = 0; check.alpha != 0 && step < k; ++step) {
      sum += a.at(i / n, step) * b.at(step, i % n);
    }
    double& expected = c.at(i / n, i % n);
    expected = io::rounded_to(types.output,
                              check.alpha * sum + (check.beta != 0 ? check.beta * expected : 0));
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == c.values[i] || (std::isnan(actual[i]) && std::isnan(c.values[i]))) continue;
    const Index at = static_cast<Index>(i) - c.layout.offset;
    return fmt::format("C[{}, {}] is {} but should be {}", at / c.layout.row_stride,
                       at % c.layout.row_stride, actual[i],
                       std::isnan(c.values[i]) ? "untouched" : fmt::format("{}", c.values[i]));
  }
  return std::nullopt;
}

void add_kernel_checks(const kernels::Kernel& kernel, const core::Types& types, int orders,
                       std::vector<Check>& checks) {
  const core::Shape tile = kernel.family->granule(kernel.config);
  // Deep enough for split operands.
  const core::Shape ragged{.m = 2 * tile.m + 5, .n = 2 * tile.n + 7, .k = 2 * tile.k + 131};
  for (int i = 0; i < orders; ++i) {
    const std::size_t turn = checks.size();
    checks.push_back({.types = types,
                      .shape = ragged,
                      .trans_a = turn % 4 >= 2,
                      .trans_b = turn % 2 == 1,
                      .aligned = (turn + turn / 4) % 2 == 0,
                      .alpha = i == 1 ? -2.0 : 1.0,
                      .beta = i == 1 ? 3.0 : 0.0,
                      .kernel = kernel});
  }
}

} // namespace

std::string describe(const Check& check) {
  return fmt::format("{} {} {}{} {} alpha={} beta={}, {}", core::to_string(check.types),
                     core::to_string(check.shape), check.trans_a ? 'T' : 'N',
                     check.trans_b ? 'T' : 'N', check.aligned ? "aligned" : "unaligned",
                     check.alpha, check.beta,
                     check.kernel ? kernels::label(*check.kernel) : "as planned");
}

std::vector<Check> checks_for(const core::DeviceTraits& device) {
  std::vector<Check> checks;
  for (const Type type : core::real_types) {
    if (!core::supports(device, type)) continue;
    const core::Types types = core::types_for(type);
    const bool is_narrow = core::needs_carry(types);
    const core::Problem aligned = core::dense_problem(type, {.m = 1024, .n = 1024, .k = 1024});
    for (const kernels::Family* family : kernels::families()) {
      std::vector<kernels::Config> configs = family->defaults(aligned, device);
      std::erase_if(configs, [&](const kernels::Config& config) {
        return kernels::objection({.family = family, .config = config}, aligned, device)
            .has_value();
      });
      for (const kernels::Config& config : configs) {
        // Each order is a program to compile, so most kernels get only some, in rotation.
        const bool takes_fewer = is_narrow || family->leaves_marks(aligned);
        const int orders = (config == configs.front() ? 4 : 2) / (takes_fewer ? 2 : 1);
        add_kernel_checks({.family = family, .config = config}, types, orders, checks);
      }
    }
    checks.push_back({.types = types, .shape = {.m = 520, .n = 516, .k = 300}});
    checks.push_back(
        {.types = core::types_for(type, types.sum), .shape = {.m = 3, .n = 5, .k = 100'000}});
    checks.push_back({.types = types, .shape = {.m = 9, .n = 7, .k = 5}, .alpha = 0, .beta = 2});
    checks.push_back({.types = types, .shape = {.m = 9, .n = 7, .k = 0}, .beta = 2});
  }
  return checks;
}

std::optional<std::string> run_check(const Check& check, execute::Engine& engine) {
  try {
    return first_fault(check, engine);
  } catch (const Error& error) {
    return error.what();
  }
}

} // namespace gemmsmith::tune
