// The command line's grammar, and the one place where errors become exit statuses.
#include "bench/worker.hpp"
#include "cli/commands.hpp"
#include "cli/db.hpp"
#include "cli/output.hpp"
#include "cli/product_grammar.hpp"
#include "core/error.hpp"
#include "tune/interrupt.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace gemmsmith::cli {
namespace {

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

int run(int argc, const char* const* argv) {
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

int report(Status status, const char* message) {
  tell_failure(status, message);
  return exit_failed;
}

} // namespace
} // namespace gemmsmith::cli

int main(int argc, char** argv) {
  using namespace gemmsmith::cli;
  using gemmsmith::Status;
  ::setenv("GEMMSMITH_LOG", "warning", /*overwrite=*/0);
  try {
    const int status = run(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    return report(Status::system_error, "cannot write to standard output");
  } catch (const gemmsmith::Error& error) {
    tell_failure(error.status(), error.what());
    return exit_status(error);
  } catch (const gemmsmith::tune::Interrupted&) {
    return report(Status::cancelled,
                  "interrupted; every measurement is saved, and the same command resumes");
  } catch (const std::bad_alloc&) {
    return report(Status::out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    return report(Status::system_error, error.what());
  }
}
