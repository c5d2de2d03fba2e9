#include "cli/product_options.hpp"

#include "core/text.hpp"
#include "io/matrix_file.hpp"
#include "io/number_text.hpp"
#include "io/option_text.hpp"

#include <algorithm>

namespace gemmsmith::cli {
namespace {

void require_real(std::string_view flag, const core::Types& types) {
  if (core::is_complex(types.operand)) {
    core::refuse("{} needs real matrices, but these are {}", flag, core::name_of(types.operand));
  }
}

} // namespace

void refuse_layout_flags(const ProductOptions& product) {
  if (product.batch > 1 || product.trans_a || product.trans_b) {
    core::refuse(
        "--batch, --trans-a and --trans-b need a shape MxNxK; a list has its own columns for them");
  }
}

Accuracy accuracy_of(const ProductOptions& product) {
  return io::parse_accuracy("--accuracy", product.accuracy.value_or("full"));
}

std::vector<Accuracy> accuracies_of(const ProductOptions& product) {
  std::vector<Accuracy> accuracies;
  const std::string list = product.accuracy.value_or("full");
  for (const std::string_view text : core::split(list, ',')) {
    accuracies.push_back(io::parse_accuracy("--accuracy", text));
  }
  return accuracies;
}

std::vector<core::Method> methods_of(const ProductOptions& product) {
  if (!product.levels.empty() && std::ranges::count(product.algorithms, Algorithm::strassen) == 0) {
    core::refuse("--levels needs --algorithm strassen");
  }
  std::vector<core::Method> methods;
  for (const Algorithm algorithm : product.algorithms) {
    if (algorithm == Algorithm::automatic) continue;
    const bool has_levels = algorithm == Algorithm::strassen && !product.levels.empty();
    for (const int levels : has_levels ? product.levels : std::vector{0})
      methods.push_back({.algorithm = algorithm, .levels = levels});
  }
  return methods;
}

core::Method method_of(const ProductOptions& product) {
  if (product.algorithms.size() > 1 || product.levels.size() > 1) {
    core::refuse("--algorithm and --levels take one value each; only bench takes several");
  }
  const std::vector<core::Method> methods = methods_of(product);
  return methods.empty() ? core::Method{} : methods.front();
}

core::Types types_of(const ProductOptions& product, Type default_type) {
  const Type operand = product.type.value_or(default_type);
  const core::Types types = core::types_for(operand, product.output_type.value_or(operand));
  io::about_file("--out-dtype", [&types] { core::check_types(types); });
  return types;
}

std::vector<core::Compression> compressions_of(const ProductOptions& product,
                                               const core::Types& types) {
  if (product.weight_bits.empty()) {
    if (product.block) core::refuse("--block needs --weights, which it cuts into blocks");
    return {{}};
  }
  require_real("--weights", types);
  std::vector<core::Compression> compressions;
  compressions.reserve(product.weight_bits.size());
  for (const int bits : product.weight_bits) {
    compressions.push_back(
        {.bits = bits,
         .block = product.block.value_or(gemmsmith_default_compress_options().block)});
  }
  return compressions;
}

core::Compression compression_of(const ProductOptions& product, const core::Types& types) {
  if (product.weight_bits.size() > 1)
    core::refuse("--weights must be int8 or int4; only bench takes both");
  return compressions_of(product, types).front();
}

core::Epilogue epilogue_of(const ProductOptions& product, const core::Types& types) {
  if (product.activation != Activation::none) require_real("--activation", types);
  core::Epilogue epilogue{.bias_is_column = product.bias_is_column.value_or(false),
                          .activation = product.activation};
  if (product.bias_is_column.has_value()) epilogue.bias = core::total_type(types);
  return epilogue;
}

tune::Case case_of(const ProductOptions& product, const core::Shape& shape) {
  return {.types = types_of(product),
          .shape = shape,
          .trans_a = product.trans_a,
          .trans_b = product.trans_b,
          .batch = product.batch};
}

ContextOptions context_options(const std::optional<std::string>& memory_limit,
                               const std::optional<std::string>& shares, bool reproducible) {
  ContextOptions options{.reproducible = reproducible};
  if (memory_limit) {
    options.memory_limit =
        static_cast<std::uint64_t>(core::parse_byte_size(*memory_limit, "--memory-limit"));
  }
  if (!shares) return options;
  for (const std::string_view part : core::split(*shares, ',')) {
    const auto share = io::parse_number(core::trimmed(part), '.');
    if (!share) {
      core::refuse("--shares is '{}', but must be a number for each device, as in 3,1",
                   core::excerpt(*shares));
    }
    options.shares.push_back(*share);
  }
  return options;
}

core::Problem problem_of(const ProductOptions& product, const core::Shape& shape) {
  const tune::Case spec = case_of(product, shape);
  const auto [m, n, k] = shape;
  const core::Index most = (core::Index{1} << 56) / spec.batch;
  if (m > most / k || n > most / k || m > most / n) {
    core::refuse("{} has an operand of more than 2^56 elements", tune::to_string(spec));
  }
  return tune::problem_of(spec, {.epilogue = epilogue_of(product, spec.types),
                                 .weights = compression_of(product, spec.types)});
}

} // namespace gemmsmith::cli
