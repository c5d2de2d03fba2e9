// The flags that fill in product_options.hpp and tuning_options.hpp. CLI11 is slow to compile: only
// main.cpp includes this.
#pragma once

#include "cli/product_options.hpp"
#include "cli/tuning_options.hpp"

#include <CLI/CLI.hpp>

namespace gemmsmith::cli {

/// `default_type` is for the help text.
void add_product_options(CLI::App& command, ProductOptions& product,
                         const std::string& default_type);

/// Each adds the product's options too.
/// --algorithm and --levels.
void add_method_options(CLI::App& command, ProductOptions& product);

void add_multiply_options(CLI::App& command, ProductOptions& product, MultiplyOptions& options);
void add_bench_options(CLI::App& command, ProductOptions& product, BenchOptions& options);
void add_tune_options(CLI::App& command, ProductOptions& product, TuneOptions& options);
void add_train_options(CLI::App& command, ProductOptions& product, TrainOptions& options);

} // namespace gemmsmith::cli
