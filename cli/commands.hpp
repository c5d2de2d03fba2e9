// The commands, each as its options and the function that runs it. grammar.cpp fills in the
// options. A command returns its exit status, or throws an Error for main to report.
#pragma once

#include "cli/product_options.hpp"
#include "cli/tuning_options.hpp"
#include "io/exit_status.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::cli {

using io::exit_bad_input;
using io::exit_done;
using io::exit_failed;
using io::exit_status;

struct CommonOptions {
  bool json = false;
  std::string device;
  bool reproducible = false;
};

/// Of explain and inspect.
struct PlanOptions {
  std::string shape;
  std::optional<std::string> kernel{}, target{};
};

struct ReportOptions {
  std::vector<std::string> shapes, peers{"clblast"};
  std::string output = "gemmsmith-report.html", time = "5m", patience = "10m";
};

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> accuracy, output;
};

int list_devices(const CommonOptions& common);
int multiply(const CommonOptions& common, const ProductOptions& product,
             const MultiplyOptions& options);
int run_bench(const CommonOptions& common, ProductOptions product, BenchOptions options);
int check(const CommonOptions& common);
int explain(const CommonOptions& common, const ProductOptions& product, const PlanOptions& options);
int inspect_plan(const CommonOptions& common, const ProductOptions& product,
                 const PlanOptions& options);
int run_tune(const CommonOptions& common, const ProductOptions& product,
             const TuneOptions& options);
int run_train(const CommonOptions& common, const ProductOptions& product,
              const TrainOptions& options);
int write_report(const CommonOptions& common, const ReportOptions& options);
int run_with_blas(const CommonOptions& common, const RunOptions& options);
int show_cache(const CommonOptions& common);
int clear_cache(const CommonOptions& common);

} // namespace gemmsmith::cli
