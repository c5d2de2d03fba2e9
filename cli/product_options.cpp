#include "cli/product_options.hpp"

#include "core/text.hpp"
#include "io/matrix_file.hpp"

namespace gemmsmith::cli {

Accuracy accuracy_of(const ProductOptions& product) {
  return io::about_file("--accuracy", [&] { return core::parse_accuracy(product.accuracy); });
}

std::vector<Accuracy> accuracies_of(const ProductOptions& product) {
  std::vector<Accuracy> accuracies;
  for (const std::string_view text : core::split(product.accuracy, ',')) {
    accuracies.push_back(io::about_file("--accuracy", [&] { return core::parse_accuracy(text); }));
  }
  return accuracies;
}

core::Types types_of(const ProductOptions& product, Type default_type) {
  const Type operand = product.type.value_or(default_type);
  const core::Types types = core::types_for(operand, product.output_type.value_or(operand));
  io::about_file("--out-dtype", [&types] { core::check_types(types); });
  return types;
}

} // namespace gemmsmith::cli
