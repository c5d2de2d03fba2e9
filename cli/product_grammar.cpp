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

} // namespace

void add_product_options(CLI::App& command, ProductOptions& product,
                         const std::string& default_type) {
  add_arithmetic_options(command, product, default_type);
  command.add_option("--batch", product.batch, "Products in one call (default: 1)")
      ->check(CLI::Range(core::Index{1}, core::max_extent));
  add_choice(command, "--bias", product.bias_is_column,
             std::map<std::string, bool>{{"row", false}, {"column", true}},
             "Add one row to every row, or one column to every column");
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
  add_choice(command, "--decimal", options.decimal,
             std::map<std::string, char>{{"point", '.'}, {"comma", ','}},
             "The decimal mark of text files that leave it in doubt");
  command.add_option("--memory-limit", options.memory_limit,
                     "The most device memory to use, as in 256M");
}

void add_bench_options(CLI::App& command, ProductOptions& product, BenchOptions& options) {
  command.add_option("shape", options.shapes, "MxNxK: A is M by K, and B is K by N");
  command.add_option("--shapes", options.shapes_file,
                     "A CSV file with columns m, n, k, trans_a, trans_b, batch, group");
  command.add_option("--suite", options.suites, "standard, or groups of it such as skinny,deep")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_product_options(command, product, "f32");
  command.get_option("--accuracy")
      ->description("full (the default), strict, a tolerance such as 1e-3, or several with commas");
  command
      .add_option("--peers", options.peers, "Separated by commas (default: all that are present)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"clblast", "openblas", "cublas", "none"}));
  command
      .add_option("--samples", options.samples, "For each library (default: 9, or 5 with --suite)")
      ->check(CLI::Range(2, 10000));
  command.add_option("--sample-ms", options.sample_ms, "The length of each (default: 50)")
      ->check(CLI::Range(1, 10000));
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
