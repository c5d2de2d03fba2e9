#include "cli/commands.hpp"
#include "cli/operands.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "cli/signals.hpp"
#include "core/text.hpp"
#include "gemmsmith/gemmsmith.hpp"
#include "io/matrix_file.hpp"
#include "io/option_text.hpp"
#include "runtime/devices.hpp"
#include "tune/timing.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

namespace gemmsmith::cli {
namespace {

using core::Index;
using core::promoted;
using core::refuse;
using Number = std::complex<double>;

/// JSON is made whole in memory, at about 50 bytes a value.
constexpr Index most_json_values = 100'000'000;

/// A product, with the types in which it runs.
struct Job {
  std::string folder; ///< for temporary files
  Operand a, b;
  std::optional<Operand> c{}, bias{};
  Arrangement arrangement{};
  core::Types types{};
  Number alpha = 1, beta = 0;
};

struct Outcome {
  std::string plan = "nothing to do";
  Precision precision = Precision::f32;
  Algorithm algorithm = Algorithm::classical;
  std::optional<double> error_estimate{}, weights_error{};
  std::vector<double> shares{}; ///< of each device
};

/// Not /tmp, which is often in memory.
std::string temporary_folder() { return core::environment("TMPDIR").value_or("/var/tmp"); }

/// The bar ends with the last copy of this.
io::Progress progress_bar(std::string label) {
  return [bar = std::make_shared<ProgressBar>(std::move(label))](double done) { bar->show(done); };
}

Operand read_operand(const std::string& source, const MultiplyOptions& options,
                     const std::string& folder) {
  io::Notices notices;
  io::Matrix matrix =
      io::read_matrix(source, options.decimal,
                      {.folder = folder, .progress = progress_bar("reading " + source)}, notices);
  for (const std::string& notice : notices) tell(notice);
  return {.source = source, .matrix = std::move(matrix)};
}

Type result_type(const core::Types& types, const ProductOptions& product,
                 const MultiplyOptions& options) {
  if (!options.output || io::can_hold(*options.output, types.output)) return types.output;
  if (product.output_type) {
    refuse("{}: .npy has no bf16; give --out-dtype f32, or write a .csv", *options.output);
  }
  tell(fmt::format("{}: .npy has no bf16, so the result is f32", *options.output));
  return Type::f32;
}

void convert(Operand& operand, Type type, const std::string& folder) {
  operand.matrix = io::about_file(operand.source, [&] {
    return io::converted(
        std::move(operand.matrix), type,
        {.folder = folder, .progress = progress_bar("converting " + operand.source)});
  });
}

bool has_f64(const std::string& device_spec) {
  const std::vector<std::size_t> devices = runtime::find_devices(device_spec);
  handle_signals(); // in place of the driver's
  return std::ranges::any_of(
      devices, [](std::size_t index) { return runtime::all_devices().at(index).traits.has_f64; });
}

void settle_types(Job& job, const std::string& device_spec, const ProductOptions& product,
                  const MultiplyOptions& options) {
  Type common = promoted(job.a.matrix.type, job.b.matrix.type);
  bool is_all_text = job.a.matrix.is_text && job.b.matrix.is_text;
  for (const auto* addend : {&job.c, &job.bias}) {
    if (!*addend) continue;
    common = promoted(common, (*addend)->matrix.type);
    is_all_text = is_all_text && (*addend)->matrix.is_text;
  }
  if (is_all_text && !product.type && !has_f64(device_spec)) {
    common = core::is_complex(common) ? Type::c64 : Type::f32;
    tell(fmt::format("the device has no f64, so the text is read as {}", core::name_of(common)));
  }
  const bool scales_by_complex = job.alpha.imag() != 0 || job.beta.imag() != 0;
  job.types = types_of(product, scales_by_complex ? promoted(common, Type::c64) : common);
  const Type type = job.types.operand;
  if (scales_by_complex && !core::is_complex(type)) {
    refuse("--alpha or --beta is complex, so --dtype must be c64 or c128, not {}",
           core::name_of(type));
  }
  job.types.output = result_type(job.types, product, options);
}

void convert_operands(Job& job) {
  const Type type = job.types.operand;
  convert(job.a, type, job.folder);
  convert(job.b, type, job.folder);
  // What is added need not be rounded to 16 bits along with A and B.
  for (auto* addend : {&job.c, &job.bias}) {
    if (*addend && (*addend)->matrix.type != type) {
      convert(**addend, core::total_type(job.types), job.folder);
    }
  }
}

Job read_job(const CommonOptions& common, const ProductOptions& product,
             const MultiplyOptions& options, const std::string& folder) {
  const Number alpha = io::parse_scalar("--alpha", options.alpha);
  const Number beta = io::parse_scalar("--beta", options.beta.value_or(options.c ? "1" : "0"));
  if (beta != 0.0 && !options.c) refuse("--beta needs --c, the matrix that it scales");

  const auto read = [&](const std::string& source) {
    return read_operand(source, options, folder);
  };
  // A is read first so that `multiply model.safetensors` lists the tensors.
  Operand a = read(options.a);
  if (!options.b) refuse("multiply needs two matrices, A and B");
  Job job{.folder = folder, .a = std::move(a), .b = read(*options.b), .alpha = alpha, .beta = beta};
  job.arrangement = arrange(job.a, job.b, product);
  if (options.c) arrange_addend(job.c.emplace(read(*options.c)), job.arrangement);
  if (options.bias) arrange_bias(job.bias.emplace(read(*options.bias)), job.arrangement);
  settle_types(job, common.device, product, options);
  return job;
}

Operand make_result(const Job& job, std::optional<io::OutputFile>& file, bool is_json) {
  const Type type = job.types.output;
  const io::Sizes sizes = result_sizes(job.arrangement);
  const Index bytes = io::about_file("the result", [&] { return io::byte_size(type, sizes); });
  if (!file && is_json && bytes / core::size_of(type) > most_json_values) {
    refuse("the result has the shape {}, past the limit of {} values in JSON; give -o FILE.npy",
           io::to_string(sizes), most_json_values);
  }
  return as_result(file ? file->make_array(type, sizes) : io::make_array(type, sizes, job.folder),
                   job.arrangement);
}

PreparedOperand compress_b(const Context& context, Operand& b, const core::Compression& weights) {
  if (io::count_of(b.matrix.stack) != 1) {
    refuse("--weights needs one matrix as B, but {} is a stack of {}", b.source,
           io::to_string(b.matrix.stack));
  }
  b.axes.erase(b.axes.begin(), b.axes.end() - 2);
  return io::about_file(b.source, [&] {
    return compress(context, view_of(b), Side::right,
                    {.bits = weights.bits, .block = weights.block});
  });
}

Outcome run(const Context& context, Job& job, Operand& result, const ProductOptions& product,
            const MultiplyOptions& options) {
  const core::Compression weights = compression_of(product, job.types);
  const core::Method method = method_of(product);
  GemmOptions gemm_options{.alpha = job.alpha,
                           .beta = job.beta,
                           .activation = epilogue_of(product, job.types).activation,
                           .accuracy = accuracy_of(product),
                           .algorithm = method.algorithm,
                           .levels = method.levels,
                           .progress = progress_bar("multiplying")};
  std::vector<double> shares(context.device_count());
  // A stack of empty matrices may be too long to list.
  if (io::element_count(result.matrix) == 0)
    return {.precision = core::precision_of(job.types.sum), .shares = shares};
  if (job.c) gemm_options.c_input = view_of(*job.c);
  if (job.bias) gemm_options.bias = view_of(*job.bias);
  std::optional<PreparedOperand> compressed;
  if (weights.bits > 0) compressed = compress_b(context, job.b, weights);

  ConstView a = view_of(job.a);
  ConstView b = compressed ? compressed->view() : view_of(job.b);
  if (options.conj_a) a = a.conjugated();
  if (options.conj_b) b = b.conjugated();
  const Result done = gemm(context, a, b, view_of(result), gemm_options);
  gemm_options.progress(1);
  for (std::size_t device = 0; device < shares.size(); ++device)
    shares[device] = done.share(device);
  return {.plan = done.plan(),
          .precision = done.precision(),
          .algorithm = done.algorithm(),
          .error_estimate = done.error_estimate(),
          .weights_error = compressed ? std::optional{compressed->error()} : std::nullopt,
          .shares = shares};
}

/// JSON has no number for these. Python's float() and JavaScript's Number() read the words.
Json spelt(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

/// A list for each axis, as NumPy's tolist() gives them. A complex number is a list of two.
Json values_of(const io::Matrix& matrix) {
  const bool is_complex = core::is_complex(matrix.type);
  Json items = Json::array();
  const Index count = io::element_count(matrix);
  for (Index position = 0; position < count; ++position) {
    const Number value = io::value_at(matrix, position);
    items.push_back(is_complex ? Json::array({spelt(value.real()), spelt(value.imag())})
                               : spelt(value.real()));
  }
  io::Sizes sizes = io::shape_of(matrix);
  if (sizes.empty()) return items.front();
  for (; count > 0 && sizes.size() > 1; sizes.pop_back()) {
    Json lists = Json::array();
    for (Index at = 0; Json& item : items) {
      if (at++ % sizes.back() == 0) lists.push_back(Json::array());
      lists.back().push_back(std::move(item));
    }
    items = std::move(lists);
  }
  return items;
}

Json report_of(const Job& job, const io::Matrix& result, const Outcome& outcome,
               Accuracy accuracy) {
  const auto [m, n, k] = job.arrangement.shape;
  return {{"m", m},
          {"n", n},
          {"k", k},
          {"shape", io::shape_of(result)},
          {"dtype", core::name_of(job.types.operand)},
          {"out_dtype", core::name_of(job.types.output)},
          {"accuracy", to_json(accuracy)},
          {"precision", core::name_of(outcome.precision)},
          {"algorithm", core::name_of(outcome.algorithm)},
          {"error_estimate", to_json(outcome.error_estimate)},
          {"weights_error", to_json(outcome.weights_error)},
          {"plan", outcome.plan}};
}

Json devices_of(const Context& context, const Outcome& outcome) {
  Json devices = Json::array();
  for (std::size_t device = 0; device < context.device_count(); ++device) {
    devices.push_back({{"name", context.device_name(device)},
                       {"share", outcome.shares[device]},
                       {"peak_bytes", context.memory_use(device).peak_bytes}});
  }
  return devices;
}

/// One by its name, and several as in "Radeon RX 580 (75%), Radeon RX 570 (25%)".
std::string describe_devices(const Context& context, const Outcome& outcome) {
  if (context.device_count() == 1) return context.device_name();
  std::vector<std::string> parts(context.device_count());
  for (std::size_t device = 0; device < parts.size(); ++device) {
    parts[device] =
        fmt::format("{} ({:.0f}%)", context.device_name(device), 100 * outcome.shares[device]);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace

int multiply(const CommonOptions& common, const ProductOptions& product,
             const MultiplyOptions& options) {
  const Accuracy accuracy = accuracy_of(product);
  const core::Method method = method_of(product);
  const ContextOptions settings =
      context_options(options.memory_limit, options.shares, common.reproducible);
  handle_signals();
  std::optional<io::OutputFile> file;
  if (options.output) remove_on_signal([&] { return file.emplace(*options.output).unfinished(); });
  const auto watcher = io::limit_resident_pages();

  Job job = read_job(common, product, options, file ? file->folder() : temporary_folder());
  core::check_method(method, job.types.operand, accuracy);
  Operand result = make_result(job, file, common.json);
  convert_operands(job);
  const Context context(common.device, settings);
  handle_signals(); // in place of the driver's
  Outcome outcome;
  const double seconds = tune::seconds_taken([&] {
    try {
      outcome = run(context, job, result, product, options);
    } catch (const Error& error) {
      if (error.status() != Status::unsupported || job.types.sum != Type::f64) throw;
      core::fail(error.status(), "{}; --dtype {} computes in single precision", error.what(),
                 core::is_complex(job.types.operand) ? "c64" : "f32");
    }
  });

  if (file) file->commit(result.matrix, progress_bar("writing " + file->path()));
  if (common.json) {
    Json report = report_of(job, result.matrix, outcome, accuracy);
    report["device"] = context.device_name();
    report["devices"] = devices_of(context, outcome);
    report["seconds"] = seconds;
    report[options.output ? "output" : "values"] =
        options.output ? Json(*options.output) : values_of(result.matrix);
    print_json(report);
    return exit_done;
  }
  if (options.output) {
    tell(fmt::format("wrote {}: shape {}, {}, in {:.3g} s on {} ({})", *options.output,
                     io::to_string(io::shape_of(result.matrix)), core::name_of(job.types.output),
                     seconds, describe_devices(context, outcome), outcome.plan));
  } else {
    io::write_csv(result.matrix, [](std::string_view piece) { fmt::print("{}", piece); });
  }
  if (outcome.weights_error) {
    tell(fmt::format("compressed B with a relative error of {:.1e}", *outcome.weights_error));
  }
  if (core::saves_work(method.algorithm) && outcome.algorithm != method.algorithm) {
    tell(fmt::format("{} did not suit these operands, so the product is classical",
                     core::name_of(method.algorithm)));
  }
  if (accuracy.tolerance())
    tell("multiplied " + describe(outcome.precision, outcome.error_estimate));
  return exit_done;
}

} // namespace gemmsmith::cli
