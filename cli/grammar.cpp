#include "cli/grammar.hpp"

#include "bench/worker.hpp"
#include "cli/commands.hpp"
#include "cli/db.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "io/number_text.hpp"

#include <CLI/CLI.hpp>

#include <map>
#include <set>

namespace gemmsmith::cli {
namespace {

constexpr const char* several_accuracies =
    "full (the default), strict, a tolerance such as 1e-3, or several with commas";

template <class Target, class Value>
void add_choice(CLI::App& command, const std::string& flag, Target& target,
                const std::map<std::string, Value>& choices, const std::string& help) {
  command
      .add_option_function<std::string>(
          flag, [&target, choices](const std::string& name) { target = choices.at(name); }, help)
      ->check(CLI::IsMember(choices));
}

template <class Value, std::size_t Count>
std::map<std::string, Value> by_name(const std::array<Value, Count>& values) {
  std::map<std::string, Value> named;
  for (const Value value : values) named.emplace(core::name_of(value), value);
  return named;
}

/// Those that a product of files has too.
void add_arithmetic_options(CLI::App& command, ProductOptions& product,
                            const std::string& default_type) {
  command.add_flag("--trans-a", product.trans_a, "A is stored transposed");
  command.add_flag("--trans-b", product.trans_b, "B is stored transposed");
  add_choice(command, "--dtype", product.type, by_name(core::all_types),
             "The type of A and B (default: " + default_type + ")");
  add_choice(command, "--out-dtype", product.output_type, by_name(core::all_types),
             "The result's type: any, but complex only if A and B are (default: theirs)");
  command.add_option("--accuracy", product.accuracy,
                     "full (the default), strict, or a tolerance such as 1e-3");
  auto activations = by_name(core::all_activations);
  activations.emplace("gelu-tanh", Activation::gelu_tanh);
  add_choice(command, "--activation", product.activation, activations,
             "Applied last, to each element");
  command
      .add_option_function<std::vector<std::string>>(
          "--weights",
          [&product](const std::vector<std::string>& names) {
            for (const std::string& name : names)
              product.weight_bits.push_back(name == "int8" ? 8 : 4);
          },
          "B is compressed to these integers, with a scale for each block")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"int8", "int4"}));
  add_choice(command, "--block", product.block,
             std::map<std::string, int>{{"32", 32}, {"64", 64}, {"128", 128}, {"256", 256}},
             "Steps of k that share a scale of --weights (default: 32)");
}

void add_product_options(CLI::App& command, ProductOptions& product,
                         const std::string& default_type) {
  add_arithmetic_options(command, product, default_type);
  command.add_option("--batch", product.batch, "Products in one call (default: 1)")
      ->check(CLI::Range(core::Index{1}, core::max_extent));
  add_choice(command, "--bias", product.bias_is_column,
             std::map<std::string, bool>{{"row", false}, {"column", true}},
             "Add one row to every row, or one column to every column");
}

void add_measuring_options(CLI::App& command, ProductOptions& product, MeasuringOptions& options) {
  add_product_options(command, product, "f32");
  command.get_option("--accuracy")->description(several_accuracies);
  command.add_option("--shapes", options.shapes_file,
                     "A CSV file as for bench, or a log that GEMMSMITH_SHAPE_LOG recorded");
  command.add_option("--time", options.time, "For the whole run, as in 90s or 5m");
  command.add_option("--seed", options.seed, "Runs with the same one make the same draws")
      ->check(CLI::NonNegativeNumber);
  command
      .add_option("--jobs", options.jobs, "Processes that compile (default: one a core, up to 16)")
      ->check(CLI::Range(1, 256));
  command.add_option("--patience", options.patience,
                     "Before a plan that is compiling or running counts as hung (default: 20s)");
  command.add_flag("--fresh", options.fresh, "Measure again what the store has already");
}

/// Makes `flag` refuse every other option but those `kept`, which would have no effect beside it.
void exclude_others(CLI::App& command, CLI::Option& flag, const std::set<std::string>& kept) {
  for (CLI::Option* other : command.get_options()) {
    if (other != &flag && other != command.get_help_ptr() && !kept.contains(other->get_name())) {
      flag.excludes(other);
    }
  }
}

CLI::IsMember one_of(std::span<const std::string_view> names) {
  return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()));
}

CLI::Option* add_algorithm_option(CLI::App& command, ProductOptions& product,
                                  const std::map<std::string, Algorithm>& choices,
                                  const std::string& help) {
  return command
      .add_option_function<std::vector<std::string>>(
          "--algorithm",
          [&product, choices](const std::vector<std::string>& names) {
            for (const std::string& name : names) product.algorithms.push_back(choices.at(name));
          },
          help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(choices));
}

/// CLI::Range lets NaN through.
std::string unless_fraction(const std::string& text) {
  const auto value = io::parse_number(text, '.');
  if (value && *value >= 0 && *value <= 1) return {};
  return "must be a number from 0 to 1, not " + core::excerpt(text);
}

void add_method_options(CLI::App& command, ProductOptions& product) {
  add_algorithm_option(
      command, product, by_name(core::all_algorithms),
      "Runs at any accuracy (default: auto, which only a tolerance lets be other than classical)");
  command
      .add_option("--levels", product.levels,
                  "How often strassen halves (default: as often as pays)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, int{GEMMSMITH_MAX_STRASSEN_LEVELS}));
}

void add_multiply_options(CLI::App& command, ProductOptions& product, MultiplyOptions& options) {
  command.add_option("A", options.a, "A .npy file, a text file or FILE.safetensors:NAME")
      ->required();
  command.add_option("B", options.b, "Likewise");
  command.add_option("-o,--output", options.output,
                     "A .npy or .csv file (default: print the result)");
  command.add_option("--c", options.c, "The matrix that beta scales");
  command.add_option("--alpha", options.alpha, "Real, or complex as in 1+2j (default: 1)");
  command.add_option("--beta", options.beta, "Likewise (default: 1 with --c, else 0)");
  command.add_option("--bias", options.bias,
                     "A row to add to every row, or a column to every column");
  command.add_flag("--conj-a", options.conj_a, "Use the complex conjugate of A");
  command.add_flag("--conj-b", options.conj_b, "Use the complex conjugate of B");
  add_arithmetic_options(command, product, "the widest of the inputs");
  add_method_options(command, product);
  add_choice(command, "--decimal", options.decimal,
             std::map<std::string, char>{{"point", '.'}, {"comma", ','}},
             "The decimal mark of text files that leave it in doubt");
  command.add_option("--memory-limit", options.memory_limit,
                     "The most memory to use on each device, as in 256M");
  command.add_option("--shares", options.shares,
                     "A fixed share for each device, as in 3,1 (default: as they become free)");
}

void add_peers_option(CLI::App& command, std::vector<std::string>& peers,
                      const std::string& usual) {
  command.add_option("--peers", peers, "Separated by commas (default: " + usual + ")")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"clblast", "openblas", "cublas", "none"}));
}

void add_bench_options(CLI::App& command, ProductOptions& product, BenchOptions& options) {
  command.add_option("shape", options.shapes, "MxNxK: A is M by K, and B is K by N");
  command.add_option("--shapes", options.shapes_file,
                     "A CSV file with columns m, n, k, trans_a, trans_b, batch, group");
  command
      .add_option("--suite", options.suites,
                  "standard, groups of it such as skinny,deep, sizes or random")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_product_options(command, product, "f32");
  command.get_option("--accuracy")->description(several_accuracies);
  add_method_options(command, product);
  command.get_option("--algorithm")->description("Also time these, separated by commas");
  CLI::Option* const density = command
                                   .add_option("--density", options.fill.density,
                                               "The share of A that is not zero (default: 1)")
                                   ->check(unless_fraction);
  CLI::Option* const rank = command.add_option("--rank", options.fill.rank, "Give A this rank")
                                ->check(CLI::Range(core::Index{1}, core::max_extent))
                                ->excludes(density);
  command.add_option("--noise", options.fill.noise, "Add noise of this relative size to such an A")
      ->check(unless_fraction)
      ->needs(rank);
  add_peers_option(command, options.peers, "all that are present");
  command
      .add_option("--samples", options.samples, "For each library (default: 9, or 5 for a suite)")
      ->check(CLI::Range(2, 10000));
  command.add_option("--sample-time", options.sample_time, "The length of each (default: 50ms)");
  command.add_option("--report", options.report,
                     "A folder in which to write bench.json and bench.html");
  command.add_option("--compare", options.old_run, "Show what has changed since this bench.json");
  command
      .add_option("--kernel", options.kernels,
                  "Also time this one, as in tiled:tile_k=16; may repeat")
      ->allow_extra_args(false);
  command.add_flag("--packed", options.packed, "Also time calls whose B was packed beforehand");
  command.add_option("--plan", options.plan_file, "Also time the plan that explain --json saved");
  command.add_option("--clblast-parameters", options.clblast_file,
                     "The JSON of clblast_tuner_xgemm, as one more candidate for tuned CLBlast");
  CLI::Option* const host = command.add_flag(
      "--host", options.host, "Time calls from operands in host memory to a result there");
  host->excludes("--kernel", "--plan", "--packed", "--weights", "--bias", "--activation",
                 "--algorithm");
  command
      .add_option("--memory-limit", options.memory_limit,
                  "The most memory that streaming may use on each device, as in 256M")
      ->needs(host);
  command.add_option("--shares", options.shares, "A fixed share for each device, as in 3,1")
      ->needs(host);
}

void add_tune_options(CLI::App& command, ProductOptions& product, TuneOptions& options) {
  command.add_option("shape", options.shapes, "MxNxK (default: a spread that covers the device)");
  add_measuring_options(command, product, options.measuring);
  command.add_option("--strategy", options.search.strategy, "How to search (default: auto)")
      ->check(one_of(search::strategy_names()));
  command.add_option("--acquisition", options.search.acquisition, "For the Bayesian strategy")
      ->check(one_of(search::acquisition_names()));
  command
      .add_option("--evaluations", options.evaluations,
                  "For each shape (default: 240 within 55 s; 100 in a replay)")
      ->check(CLI::Range(1, 100000));
  command.add_option("--report", options.report, "A folder in which to write tune.html");
  exclude_others(command,
                 *add_algorithm_option(command, product, by_name(std::array{Algorithm::strassen}),
                                       "Find the size from which it pays, and tune no kernel"),
                 {"--json", "--device", "--dtype", "--accuracy", "--time"});
  exclude_others(
      command,
      *command.add_option("--replay", options.replay,
                          "Search a CSV file of parameters and time_ms, not a device"),
      {"--json", "--device", "--seed", "--strategy", "--acquisition", "--evaluations", "--report"});
}

void add_train_options(CLI::App& command, ProductOptions& product, TrainOptions& options) {
  add_measuring_options(command, product, options.measuring);
  command.get_option("--dtype")->description("The type of A and B (default: a mix)");
  command.add_option("--count", options.count, "Random shapes to measure (default: 200)")
      ->check(CLI::Range(1, 100000))
      ->excludes("--shapes");
  command.add_option("-o,--output", options.output,
                     "Where to write the model (default: where the library looks)");
  command.add_flag("--evaluate", options.evaluates, "Judge the model in use, and fit none")
      ->excludes("--output");
  const std::set<std::string> kept{"--json", "--device", "--seed", "--output", "--evaluate"};
  exclude_others(command,
                 *command.add_flag("--from-store", options.from_store,
                                   "Measure nothing, and use what the store has"),
                 kept);
  exclude_others(command,
                 *command.add_option("--from", options.from_file,
                                     "Use a file that db export wrote, and no device"),
                 kept);
}

struct Options {
  CommonOptions common;
  ProductOptions product;
  MultiplyOptions multiply;
  BenchOptions bench;
  PlanOptions plan;
  DbOptions db;
  TuneOptions tune;
  TrainOptions train;
  RunOptions run;
  ReportOptions report;
};

void add_json(CLI::App& command, CommonOptions& common) {
  command.add_flag("--json", common.json, "JSON on standard output, all else on standard error");
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help, CommonOptions& common) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_json(command, common);
  command.add_option(
      "--device", common.device,
      "An index, gpu, cpu, gpu:1 or part of a name; to multiply on several, a list or all");
  return command;
}

void add_reproducible(CLI::App& command, CommonOptions& common) {
  command.add_flag("--reproducible", common.reproducible,
                   "Ignore what was tuned and trained on this machine");
}

CLI::App& add_plan_command(CLI::App& app, const char* name, const char* help, Options& all) {
  CLI::App& command = add_command(app, name, help, all.common);
  command.add_option("shape", all.plan.shape, "MxNxK: A is M by K, and B is K by N")->required();
  add_product_options(command, all.product, "f32");
  add_method_options(command, all.product);
  add_reproducible(command, all.common);
  command.add_option("--kernel", all.plan.kernel, "Plan with this one, as in tiled:tile_k=16");
  command
      .add_option(
          "--target", all.plan.target,
          "A card that need not be there: gfx803 (RX 580), gfx900 (Vega 64) or gfx1030 (RX 6800)")
      ->excludes("--device");
  return command;
}

CLI::App& add_db_command(CLI::App& app, Options& all) {
  CLI::App& command = *app.add_subcommand("db", "Show or share the store of measurements");
  add_json(command, all.common);
  command.require_subcommand(0, 1)->fallthrough();
  command.add_subcommand("list", "Show each device's tuned plans (the default)");
  CLI::App& exporting = *command.add_subcommand("export", "Write the store as JSON");
  exporting.add_option("file,-o,--output", all.db.output, "Standard output if left out");
  exporting.add_flag("--winners", all.db.winners_only, "Leave out the measurements");
  command.add_subcommand("import", "Add what others have exported, as hints")
      ->add_option("files", all.db.inputs, "Files that db export wrote")
      ->required();
  return command;
}

CLI::App& add_run_command(CLI::App& app, Options& all) {
  CLI::App& command =
      add_command(app, "run", "Run a program with its BLAS's products on the device", all.common);
  command.add_option("--accuracy", all.run.accuracy,
                     "strict (the default), full, or a tolerance such as 1e-3");
  command.add_option("-o,--output", all.run.output, "A file for the summary");
  command.footer("After the options: -- PROGRAM [ARGUMENT ...]");
  return command;
}

CLI::App& add_report_command(CLI::App& app, Options& all) {
  CLI::App& command = add_command(
      app, "report", "Check, time and tune a device, and write one file to send us", all.common);
  ReportOptions& options = all.report;
  command.add_option("shape", options.shapes, "MxNxK, to time and tune in the place of the usual");
  command.add_option("-o,--output", options.output, "The file (default: gemmsmith-report.html)");
  add_peers_option(command, options.peers, "clblast");
  command.add_option("--time", options.time, "For tuning (default: 5m)");
  command.add_option("--patience", options.patience,
                     "Before a stage that says nothing counts as hung (default: 10m)");
  return command;
}

/// Takes what follows `run ... --` from the arguments. CLI11 would read "[a,b]" there as a list.
std::vector<std::string> take_program(int& argc, const char* const* argv) {
  const std::vector<std::string> all(argv, argv + argc);
  const auto command = std::find_if_not(all.begin() + (argc > 0 ? 1 : 0), all.end(),
                                        [](const auto& word) { return word.starts_with('-'); });
  const auto dashes = std::find(command, all.end(), "--");
  if (dashes == all.end() || *command != "run") return {};
  argc = static_cast<int>(dashes - all.begin());
  return {dashes + 1, all.end()};
}

int run_db(const CLI::App& command, const Options& all) {
  if (command.got_subcommand("export")) return export_store(all.common, all.db);
  if (command.got_subcommand("import")) return import_to_store(all.common, all.db);
  return list_store(all.common);
}

} // namespace

int run_command_line(int argc, const char* const* argv) {
  CLI::App app{"Multiplies matrices fast on any OpenCL device.", "gemmsmith"};
  app.set_version_flag("--version", std::string("gemmsmith ") + gemmsmith_version());
  app.require_subcommand(0, 1);
  Options all;
  add_json(app, all.common);
  app.add_flag_callback("--json-messages", tell_as_json,
                        "Notices and errors as lines of JSON, for a program to read");

  const CLI::App& devices_command =
      add_command(app, "devices", "List the devices and what they can do", all.common);
  CLI::App& multiply_command =
      add_command(app, "multiply", "Compute alpha*A*B + beta*C from files", all.common);
  add_multiply_options(multiply_command, all.product, all.multiply);
  add_reproducible(multiply_command, all.common);
  CLI::App& bench_command =
      add_command(app, "bench", "Measure speed and error beside other libraries", all.common);
  add_bench_options(bench_command, all.product, all.bench);
  add_reproducible(bench_command, all.common);
  const CLI::App& check_command =
      add_command(app, "check", "Test a device and its driver against a reference", all.common);
  const CLI::App& explain_command =
      add_plan_command(app, "explain", "Show the plan for a shape, and why it won", all);
  const CLI::App& inspect_command =
      add_plan_command(app, "inspect", "Show what a plan's kernels compile to", all);
  const CLI::App& db_command = add_db_command(app, all);
  CLI::App& tune_command =
      add_command(app, "tune", "Find faster plans, which later calls then use", all.common);
  add_tune_options(tune_command, all.product, all.tune);
  CLI::App& train_command =
      add_command(app, "train", "Learn to choose plans for shapes that were not tuned", all.common);
  add_train_options(train_command, all.product, all.train);
  const CLI::App& report_command = add_report_command(app, all);
  const CLI::App& run_command = *add_run_command(app, all).allow_extras();
  const CLI::App& worker = *add_command(app, worker_command, "", all.common).group("");
  CLI::App& cache_command = *app.add_subcommand("cache", "Show or clear the compiled kernels");
  add_json(cache_command, all.common);
  cache_command.require_subcommand(0, 1)->fallthrough();
  cache_command.add_subcommand("info", "Show where they are and how large (the default)");
  const CLI::App& clear_command = *cache_command.add_subcommand("clear", "Remove them");

  all.run.command = take_program(argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_bad_input;
  }
  if (devices_command) return list_devices(all.common);
  if (multiply_command) return multiply(all.common, all.product, all.multiply);
  if (bench_command) return run_bench(all.common, all.product, all.bench);
  if (check_command) return check(all.common);
  if (explain_command) return explain(all.common, all.product, all.plan);
  if (inspect_command) return inspect_plan(all.common, all.product, all.plan);
  if (db_command) return run_db(db_command, all);
  if (tune_command) return run_tune(all.common, all.product, all.tune);
  if (train_command) return run_train(all.common, all.product, all.train);
  if (report_command) return write_report(all.common, all.report);
  if (run_command) {
    if (all.run.command.empty() || run_command.remaining_size() > 0)
      core::refuse("usage: gemmsmith run [OPTIONS] -- PROGRAM [ARGUMENT ...]");
    return run_with_blas(all.common, all.run);
  }
  if (worker) {
    bench::serve_tuner(all.common.device);
    return exit_done;
  }
  if (clear_command) return clear_cache(all.common);
  if (cache_command) return show_cache(all.common);
  std::fputs(app.help().c_str(), stderr);
  return exit_bad_input;
}

} // namespace gemmsmith::cli
