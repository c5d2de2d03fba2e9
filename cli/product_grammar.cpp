#include "cli/product_grammar.hpp"

#include <map>

namespace gemmsmith::cli {
namespace {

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

} // namespace

void add_product_options(CLI::App& command, ProductOptions& product,
                         const std::string& default_type) {
  command.add_flag("--trans-a", product.trans_a, "A is stored transposed");
  command.add_flag("--trans-b", product.trans_b, "B is stored transposed");
  add_choice(command, "--dtype", product.type, by_name(core::all_types),
             "The type of A and B (default: " + default_type + ")");
  add_choice(command, "--out-dtype", product.output_type, by_name(core::all_types),
             "The result's type: that of A and B (the default), or f32 if they have 16 bits");
  command.add_option("--accuracy", product.accuracy,
                     "full (the default), strict, or a tolerance such as 1e-3");
}

void add_multiply_options(CLI::App& command, ProductOptions& product, MultiplyOptions& options) {
  command.add_option("A", options.a, "A .npy file, a text file or FILE.safetensors:NAME")
      ->required();
  command.add_option("B", options.b, "Likewise");
  command.add_option("-o,--output", options.output,
                     "A .npy or .csv file (default: print the result)");
  command.add_option("--c", options.c, "The matrix that beta scales");
  command.add_option("--alpha", options.alpha, "Default: 1");
  command.add_option("--beta", options.beta, "Default: 1 with --c, else 0");
  add_product_options(command, product, "the widest of the inputs");
  add_choice(command, "--decimal", options.decimal,
             std::map<std::string, char>{{"point", '.'}, {"comma", ','}},
             "The decimal mark of text files that leave it in doubt");
  command.add_option("--memory-limit", options.memory_limit,
                     "The most device memory to use, as in 256M");
}

void add_bench_options(CLI::App& command, ProductOptions& product, BenchOptions& options) {
  command.add_option("shape", options.shapes, "MxNxK: A is M by K, and B is K by N");
  command.add_option("--shapes", options.shapes_file,
                     "A CSV file with columns m, n, k, trans_a, trans_b");
  add_product_options(command, product, "f32");
  command.get_option("--accuracy")
      ->description("full (the default), strict, a tolerance such as 1e-3, or several with commas");
  command
      .add_option("--peers", options.peers, "Separated by commas (default: all that are present)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"clblast", "openblas", "cublas", "none"}));
  command.add_option("--samples", options.samples, "Timed batches for each library (default: 9)")
      ->check(CLI::Range(2, 10000));
  command
      .add_option("--kernel", options.kernels,
                  "Also time this one, as in tiled:tile_k=16; may repeat")
      ->allow_extra_args(false);
  command.add_flag("--packed", options.packed, "Also time calls whose B was packed beforehand");
  command.add_option("--plan", options.plan_file, "Also time the plan that explain --json saved");
  command.add_option("--clblast-parameters", options.clblast_file,
                     "The JSON of clblast_tuner_xgemm, as one more candidate for tuned CLBlast");
}

} // namespace gemmsmith::cli
