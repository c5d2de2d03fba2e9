#include "adapters/mpi/options.hpp"

#include "adapters/mpi/world.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/option_text.hpp"

#include <CLI/CLI.hpp>

namespace gemmsmith::mpi {
namespace {

using core::refuse;

Type parse_type(const std::string& text) {
  for (const Type type : {Type::f32, Type::f64, Type::c64, Type::c128}) {
    if (text == core::name_of(type)) return type;
  }
  refuse("--dtype is '{}', but must be f32, f64, c64 or c128", core::excerpt(text));
}

Grid parse_grid(const std::string& text) {
  const auto sides = core::split(text, 'x');
  const Index rows = core::parse_count(sides.front()).value_or(0);
  const Index cols = core::parse_count(sides.back()).value_or(0);
  if (sides.size() != 2 || core::checked_multiply_add(rows, cols) != rank_count()) {
    refuse("--grid is '{}', but must be ROWSxCOLUMNS whose product is {}, the number of ranks",
           core::excerpt(text), rank_count());
  }
  return {.rows = static_cast<int>(rows), .cols = static_cast<int>(cols)};
}

void add_options(CLI::App& command, Options& options) {
  using Text = const std::string&;
  const auto add = [&command](const char* flag, const std::function<void(Text)>& take,
                              const char* help) {
    return command.add_option_function<std::string>(flag, take, help);
  };
  add("A", [&](Text path) { options.a = path; }, "A .npy file")->required();
  add("B", [&](Text path) { options.b = path; }, "Likewise")->required();
  add("-o,--output", [&](Text path) { options.output = path; }, "Likewise")->required();
  add("--c", [&](Text path) { options.c = path; }, "The matrix that beta scales");
  add(
      "--alpha", [&](Text text) { options.alpha = io::parse_scalar("--alpha", text); },
      "Real, or complex as in 1+2j (default: 1)");
  add(
      "--beta", [&](Text text) { options.beta = io::parse_scalar("--beta", text); },
      "Likewise (default: 1 with --c, else 0)");
  command.add_flag_callback("--trans-a", [&] { options.trans_a = true; }, "A is stored transposed");
  command.add_flag_callback("--trans-b", [&] { options.trans_b = true; }, "B is stored transposed");
  add(
      "--dtype", [&](Text text) { options.type = parse_type(text); },
      "f32, f64, c64 or c128 (default: the widest of the inputs)");
  add(
      "--accuracy", [&](Text text) { options.accuracy = io::parse_accuracy("--accuracy", text); },
      "Of each local product: full (the default), strict, or a tolerance such as 1e-3");
  add(
      "--device", [&](Text text) { options.device = text; },
      "Those that each machine's ranks take in turn, as in 0,2 or all (default: its GPUs)");
  add(
      "--grid", [&](Text text) { options.grid = parse_grid(text); },
      "The ranks as rows by columns, as in 2x4 (default: to suit the result's shape)");
  command.add_flag_callback(
      "--json", [&] { options.json = true; },
      "JSON on standard output, all else on standard error");
}

} // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  CLI::App app{"Multiplies matrices on a cluster's OpenCL devices. Start it with mpirun.",
               "gemmsmith-mpi"};
  app.set_version_flag("--version", std::string("gemmsmith-mpi ") + gemmsmith_version());
  app.require_subcommand(1);
  CLI::App& command = *app.add_subcommand("multiply", "Compute alpha*A*B + beta*C from files");
  Options options;
  add_options(command, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (own_rank() == 0) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{}; see --help", error.what());
  }

  if (options.c && command.count("--beta") == 0) options.beta = 1;
  if (!options.c && options.beta != 0.0) refuse("--beta needs --c, the matrix that it scales");
  return options;
}

} // namespace gemmsmith::mpi
