#include "support/trial.hpp"

#include "core/text.hpp"

#include "api/arguments.hpp"
#include "io/element.hpp"
#include "support/trial_operand.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace gemmsmith::test {
namespace {

using Complex = std::complex<long double>;

core::Types types_of(const Trial& trial) {
  core::Types types = core::types_for(trial.type, trial.output_type.value_or(trial.type));
  if (trial.c_input && trial.c_input_type) types.addend = *trial.c_input_type;
  if (trial.shortcut) types.sum = Type::f32;
  return types;
}

std::string describe(const Placement& p) {
  return fmt::format("({}, offset {}, multiple {}, gap {}, step {}{})",
                     p.by_columns ? "columns" : "rows", p.offset, p.line_multiple, p.gap, p.step,
                     p.on_host ? ", host" : "");
}

std::string describe(const Trial& trial) {
  std::string text =
      fmt::format("{} {} alpha {}{:+}i beta {}{:+}i A {} B {} out {} C {} seed {}",
                  core::to_string(types_of(trial)), core::to_string(trial.shape),
                  trial.alpha.real(), trial.alpha.imag(), trial.beta.real(), trial.beta.imag(),
                  describe(trial.a), describe(trial.b), describe(trial.out),
                  trial.c_input ? describe(*trial.c_input) : "in place", trial.seed);
  for (const auto& [name, conjugate, compression] :
       {std::tuple{"A", trial.conjugate_a, trial.compress_a},
        {"B", trial.conjugate_b, trial.compress_b}}) {
    if (conjugate) text += fmt::format(", {} conjugated", name);
    if (compression.bits > 0)
      text += fmt::format(", {} in {} bits by {}", name, compression.bits, compression.block);
  }
  if (trial.bias) {
    text += fmt::format(", {} bias of stride {}", trial.bias->is_column ? "column" : "row",
                        trial.bias->stride);
  }
  if (trial.activation != Activation::none)
    text += fmt::format(", {}", core::name_of(trial.activation));
  if (const Batch& batch = trial.batch; batch.kind != Batch::Kind::single) {
    constexpr std::array kinds{"single", "strided", "listed", "varied"};
    text += fmt::format(", {} {} with gap {}{}{}", batch.count,
                        kinds.at(static_cast<std::size_t>(batch.kind)), batch.gap,
                        batch.shares_a ? " sharing A" : "", batch.shares_b ? " sharing B" : "");
  }
  return text;
}

std::vector<Shape> shapes_of(const Trial& trial, std::mt19937& random) {
  std::vector shapes(static_cast<std::size_t>(trial.batch.count), trial.shape);
  if (trial.batch.kind != Batch::Kind::varied) return shapes;
  for (Shape& shape : std::span{shapes}.subspan(1)) {
    for (const auto axis : core::axes) {
      if (shape.*axis > 0)
        shape.*axis -= static_cast<Index>(random()) % core::ceil_div(shape.*axis, 2);
    }
  }
  return shapes;
}

/// A trial's operands, filled and in place.
struct Operands {
  std::vector<Shape> shapes;
  TrialOperand a, b, c, out, bias;
};

Operands operands_of(const Trial& trial, const Context& context) {
  std::mt19937 random(trial.seed);
  const std::vector<Shape> shapes = shapes_of(trial, random);
  const auto make = [&](Type type, Index Shape::* rows, Index Shape::* cols,
                        const Placement& placement, bool is_shared) {
    std::vector<TrialOperand::Size> sizes;
    sizes.reserve(shapes.size());
    for (const Shape& shape : shapes) {
      sizes.emplace_back(rows != nullptr ? shape.*rows : 1, cols != nullptr ? shape.*cols : 1);
    }
    return TrialOperand(type, sizes, placement, trial.batch, is_shared, random);
  };
  const core::Types types = types_of(trial);
  const Batch& batch = trial.batch;
  const Bias bias = trial.bias.value_or(Bias{});
  Operands all{.shapes = shapes,
               .a = make(types.operand, &Shape::m, &Shape::k, trial.a,
                         batch.shares_a || trial.compress_a.bits > 0),
               .b = make(types.operand, &Shape::k, &Shape::n, trial.b,
                         batch.shares_b || trial.compress_b.bits > 0),
               .c = make(types.addend, &Shape::m, &Shape::n, trial.c_input.value_or(trial.out),
                         trial.c_input && batch.shares_c_input),
               .out = make(types.output, &Shape::m, &Shape::n, trial.out, false),
               .bias = make(bias.type.value_or(types.output), bias.is_column ? &Shape::m : nullptr,
                            bias.is_column ? nullptr : &Shape::n,
                            {.by_columns = bias.is_column,
                             .offset = bias.offset,
                             .step = bias.stride,
                             .on_host = bias.on_host},
                            batch.shares_bias)};

  const runtime::Queue& queue = engine_of(context).queue();
  const auto prepare = [&](TrialOperand& operand, Side side, core::Compression compression,
                           double density) {
    if (compression.bits > 0 && trial.exact) {
      operand.fill_compressibly(side, compression, random);
    } else if (compression.bits > 0 || trial.alpha != 0.0) {
      operand.fill(trial.exact, random, density);
    }
    operand.place(queue);
    if (compression.bits > 0) operand.compress(context, side, compression);
  };
  prepare(all.a, Side::left, trial.compress_a, trial.density);
  prepare(all.b, Side::right, trial.compress_b, 1);
  if (trial.beta != 0.0) all.c.fill(trial.exact, random);
  if (trial.c_input) {
    all.c.place(queue);
  } else {
    all.out = all.c;
  }
  all.out.place(queue);
  if (trial.bias) {
    all.bias.fill(trial.exact, random);
    all.bias.place(queue);
  }
  return all;
}

/// One of a group's products, or without an index the whole batch.
Product product_of(const Trial& trial, const Operands& all, std::optional<std::size_t> index) {
  const auto view = [&](const TrialOperand& operand, bool conjugate = false) {
    const View plain = index ? operand.view(*index) : operand.batched_view();
    return conjugate ? View{plain.conjugated().raw()} : plain;
  };
  Product product{
      .a = view(all.a, trial.conjugate_a), .b = view(all.b, trial.conjugate_b), .c = view(all.out)};
  if (trial.c_input) product.c_input = view(all.c);
  if (trial.bias) product.bias = view(all.bias);
  return product;
}

/// Runs a trial, by its own plans if it has any.
class Runner {
 public:
  Runner(const Trial& trial, const Context& context) : trial_(&trial), context_(&context) {}

  Result run(const Operands& all) {
    if (trial_->batch.kind != Batch::Kind::varied)
      return run(product_of(*trial_, all, std::nullopt));
    std::vector<Product> group;
    group.reserve(all.shapes.size());
    for (std::size_t i = 0; i < all.shapes.size(); ++i)
      group.push_back(product_of(*trial_, all, i));
    if (trial_->plan) {
      const auto read = [&](Index i) {
        return call_for(group[static_cast<std::size_t>(i)], nullptr);
      };
      force_plans(execute::series_of({.common = {}, .count = std::ssize(group), .product = read},
                                     engine().queue()));
    }
    return gemm(*context_, group, options_for(nullptr));
  }

  [[nodiscard]] const std::vector<std::string>& forced() const { return forced_; }

 private:
  [[nodiscard]] execute::Engine& engine() const { return engine_of(*context_); }

  [[nodiscard]] GemmOptions options_for(const Product* product) const {
    return {.alpha = trial_->alpha,
            .beta = trial_->beta,
            .c_input = product != nullptr ? product->c_input : std::nullopt,
            .bias = product != nullptr ? product->bias : std::nullopt,
            .activation = trial_->activation,
            .accuracy = trial_->accuracy,
            .algorithm = trial_->method.algorithm,
            .levels = trial_->method.levels};
  }

  /// As the engine gets it. The public interface cannot ask for a shortcut.
  execute::Call call_for(const Product& product, execute::Stacks* stacks) const {
    const GemmOptions options = options_for(&product);
    const gemmsmith_gemm_options raw = detail::raw_options(options);
    execute::Call call =
        api::read_call(&product.a.raw(), &product.b.raw(), &product.c.raw(), &raw, stacks);
    call.types = types_of(*trial_);
    call.shortcut = trial_->shortcut;
    return call;
  }

  void force_plans(const std::vector<execute::Series>& all) {
    for (const execute::Series& series : all) {
      const core::Problem problem = execute::problem_of(execute::envelope_of(series));
      const plan::Plan plan = trial_->plan(problem);
      engine().replay(problem, plan);
      forced_.push_back(plan::summary(plan));
    }
  }

  Result run(const Product& product) {
    execute::Stacks stacks;
    const execute::Call call = call_for(product, &stacks);
    if (trial_->plan) force_plans(execute::series_of(call, stacks, engine().queue()));
    if (!trial_->shortcut)
      return gemm(*context_, product.a, product.b, product.c, options_for(&product));
    return Result{new gemmsmith_result{.completion = context_->raw()->team.multiply(call, stacks),
                                       .queue = context_->raw()->queue}};
  }

  const Trial* trial_;
  const Context* context_;
  std::vector<std::string> forced_;
};

/// A sum, and that of its terms' magnitudes.
struct Sum {
  Complex value{};
  long double magnitude = 0;
};

Sum dot_product(const Trial& trial, const Operands& all, std::size_t product, Index row,
                Index col) {
  const core::Layout &a = all.a.layout(product), &b = all.b.layout(product);
  Sum sum;
  if (all.a.parts() == 2) {
    for (Index step = 0; step < a.cols; ++step) {
      const Complex x = all.a.at(product, row, step), y = all.b.at(product, step, col);
      const Complex term =
          (trial.conjugate_a ? std::conj(x) : x) * (trial.conjugate_b ? std::conj(y) : y);
      sum.value += term;
      sum.magnitude += std::sqrt(term.real() * term.real() + term.imag() * term.imag());
    }
    return sum;
  }
  // The same, at the speed that large trials need.
  const double *const x = all.a.numbers(), *const y = all.b.numbers();
  const Index x_start = core::position(a, row, 0), y_start = core::position(b, 0, col);
  long double total = 0;
  for (Index step = 0; step < a.cols; ++step) {
    const long double term = static_cast<long double>(x[x_start + step * a.col_stride]) *
                             y[y_start + step * b.row_stride];
    total += term;
    sum.magnitude += std::abs(term);
  }
  sum.value = total;
  return sum;
}

Sum before_activation(const Trial& trial, const Operands& all, std::size_t product, Index row,
                      Index col) {
  Sum sum;
  const auto add = [&sum](Complex factor, Complex value, long double magnitude) {
    sum.value += factor * value;
    sum.magnitude += std::abs(factor) * magnitude;
  };
  if (trial.alpha != 0.0) {
    const Sum dot = dot_product(trial, all, product, row, col);
    add(trial.alpha, dot.value, dot.magnitude);
  }
  if (trial.beta != 0.0) {
    const Complex old = all.c.at(product, row, col);
    add(trial.beta, old, std::abs(old));
  }
  if (trial.bias) {
    const Complex bias =
        trial.bias->is_column ? all.bias.at(product, row, 0) : all.bias.at(product, 0, col);
    add(1, bias, std::abs(bias));
  }
  return sum;
}

/// Whether `actual` is the rounding of the activation of a number within the element bound of
/// `sum`.
bool is_close(const Trial& trial, Index k, long double actual, long double sum,
              long double magnitude) {
  constexpr long double steepest_slope = 1.13L;
  const core::Types types = types_of(trial);
  double relative =
      static_cast<double>(k * core::parts_of(types.operand) + 4) * core::unit_roundoff(types.sum);
  if (trial.shortcut) relative += 3 * core::unit_roundoff(*trial.shortcut);
  long double bound = trial.exact ? 0 : relative * magnitude;
  if (trial.activation != Activation::none) {
    bound = steepest_slope * bound + activation_allowance(trial.activation, sum, types.sum);
  }
  const long double expected = activated(trial.activation, sum);
  if (!core::needs_carry(types)) return std::abs(actual - expected) <= bound;
  const Type component = core::component_of(types.output);
  return io::rounded_to(component, static_cast<double>(expected - bound)) <= actual &&
         actual <= io::rounded_to(component, static_cast<double>(expected + bound));
}

std::string first_fault(const Trial& trial, const Context& context) {
  Operands all = operands_of(trial, context);
  Runner runner(trial, context);
  const Result result = runner.run(all);
  result.wait();
  const std::vector<std::string>& forced = runner.forced();
  if (!forced.empty() && std::ranges::find(forced, result.plan()) == forced.end()) {
    return "it ran " + result.plan() + ", not " + forced.front();
  }
  const Algorithm named = trial.method.algorithm;
  if (core::saves_work(named) && result.algorithm() != named && !trial.may_give_way) {
    return fmt::format("it ran {}, not {}", result.plan(), core::name_of(named));
  }
  all.out.fetch(engine_of(context).queue());

  for (std::size_t product = 0; product < all.shapes.size(); ++product) {
    const auto [m, n, k] = all.shapes[product];
    for (Index i = 0; i < m * n; ++i) {
      const Index row = i / n, col = i % n;
      const auto [sum, magnitude] = before_activation(trial, all, product, row, col);
      const Complex actual = all.out.at(product, row, col);
      all.out.erase(product, row, col);
      if (is_close(trial, k, actual.real(), sum.real(), magnitude) &&
          (all.out.parts() == 1 || is_close(trial, k, actual.imag(), sum.imag(), magnitude))) {
        continue;
      }
      return fmt::format("({}, {}) of product {} is {}{:+}i, not {}{:+}i, by {}", row, col, product,
                         actual.real(), actual.imag(), activated(trial.activation, sum.real()),
                         sum.imag(), result.plan());
    }
  }
  return all.out.is_all_nan() ? "" : "it wrote outside the output, by " + result.plan();
}

} // namespace

const Context& shared_context() {
  static const auto& context = *new Context;
  return context;
}

Context copying_context(const ContextOptions& options, int count) {
  // First, or the shared context might be made to copy too.
  const runtime::Device& device = engine_of(shared_context()).queue().device;
  const ScopedVariable copies("GEMMSMITH_DISABLE",
                              core::environment("GEMMSMITH_DISABLE").value_or("") + ",zero-copy");
  std::vector<runtime::Queue> queues;
  std::vector<cl_command_queue> handles;
  for (int i = 0; i < count; ++i) {
    queues.push_back(runtime::open_queue(device));
    handles.push_back(queues.back().commands());
  }
  return Context(handles, options);
}

std::vector<Type> supported_types() {
  if (tested_device().has_f64) return {Type::f32, Type::f64};
  return {Type::f32};
}

testing::AssertionResult passes(const Trial& trial, const Context& context) {
  const std::string fault = first_fault(trial, context);
  if (fault.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << describe(trial) << ": " << fault;
}

long double activated(Activation activation, long double x) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::gelu: return x * std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2;
    case Activation::gelu_tanh: {
      const long double inner =
          std::sqrt(2 / std::numbers::pi_v<long double>) * (x + 0.044715L * x * x * x);
      return x * (1 + std::tanh(inner)) / 2;
    }
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::tanh: return std::tanh(x);
    case Activation::none: break;
  }
  return x;
}

long double activation_allowance(Activation activation, long double x, Type sum) {
  const long double allowance = 10 * core::unit_roundoff(sum);
  switch (activation) {
    case Activation::none:
    case Activation::relu: return 0;
    case Activation::sigmoid: return allowance;
    case Activation::tanh: return allowance * std::abs(std::tanh(x));
    default: return allowance * std::abs(x);
  }
}

PlanMaker using_kernel(const kernels::Kernel& kernel, std::optional<Shape> panel) {
  return [=](const core::Problem& problem) {
    plan::Plan plan = plan::plan_with(kernel, problem, tested_device(), Index{1} << 24);
    for (const auto axis : core::axes) {
      Index& extent = plan.steps.front().panel.*axis;
      if (panel) extent = std::min(extent, (*panel).*axis);
    }
    return plan;
  };
}

kernels::Kernel kernel_named(const std::string& text, Type type) {
  const bool lacks_atomics = text.starts_with("cpu") && tested_device().platform == "Clover";
  const char* const separator = text == "cpu" ? ":" : ",";
  return kernels::parse_kernel(lacks_atomics ? text + separator + "dynamic=0" : text, type,
                               tested_device());
}

std::vector<kernels::Kernel> matrix_kernels(Type type, std::optional<Precision> shortcut) {
  core::Problem problem = core::dense_problem(type, {.m = 1024, .n = 1024, .k = 1024});
  if (shortcut) problem = core::with_shortcut(problem, *shortcut);
  std::vector<kernels::Kernel> found;
  for (const char* name : {"wgmma", "mma"}) {
    const kernels::Family& family = kernels::family_named(name);
    const std::vector<kernels::Config> configs = family.defaults(problem, tested_device());
    if (configs.empty()) continue;
    for (const kernels::Config& config : {configs.front(), configs.back()}) {
      const kernels::Kernel kernel{.family = &family, .config = config};
      if (!kernels::objection(kernel, problem, tested_device())) found.push_back(kernel);
    }
  }
  if (found.empty())
    found.push_back(kernels::parse_kernel("mma:emulated=1", problem, tested_device()));
  return found;
}

DeviceMatrix::DeviceMatrix(const Context& context, Index rows, Index cols, float value)
    : queue_(runtime::sibling_queue(engine_of(context).queue())), rows_(rows), cols_(cols),
      buffer_(runtime::allocate(queue_, rows * cols * Index{sizeof value})) {
  const std::vector values(static_cast<std::size_t>(rows * cols), value);
  runtime::upload(queue_, buffer_, 0, std::as_bytes(std::span{values}));
}

std::vector<float> DeviceMatrix::read() const {
  std::vector<float> values(static_cast<std::size_t>(rows_ * cols_));
  runtime::download(queue_, buffer_, 0, std::as_writable_bytes(std::span{values}));
  return values;
}

} // namespace gemmsmith::test
