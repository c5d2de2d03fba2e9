// What the command line says of a product, and of multiplying or timing it.
#pragma once

#include "gemmsmith/gemmsmith.hpp"
#include "tune/case.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::cli {

/// Options of the commands that describe a product.
struct ProductOptions {
  bool trans_a = false, trans_b = false;
  std::optional<Type> type{}, output_type{};
  std::optional<std::string> accuracy{};
  core::Index batch = 1;
  std::optional<bool> bias_is_column{}; ///< if there is a bias
  Activation activation = Activation::none;
  std::vector<int> weight_bits{}; ///< only bench takes several
  std::optional<int> block{};
  std::vector<Algorithm> algorithms{}; ///< only bench takes several of these,
  std::vector<int> levels{};           ///< or of these

  bool operator==(const ProductOptions&) const = default;
};

/// For a command that has no shape MxNxK for them to apply to.
void refuse_layout_flags(const ProductOptions& product);

/// Of --accuracy, which only bench lets be a list.
Accuracy accuracy_of(const ProductOptions& product);
std::vector<Accuracy> accuracies_of(const ProductOptions& product);

/// Of --algorithm and --levels: none if the choice is left to the library.
std::vector<core::Method> methods_of(const ProductOptions& product);
core::Method method_of(const ProductOptions& product);

/// Refuses an --out-dtype that the operands cannot have.
core::Types types_of(const ProductOptions& product, Type default_type = Type::f32);

/// Of --weights and --block: one for each width, or one without compression.
std::vector<core::Compression> compressions_of(const ProductOptions& product,
                                               const core::Types& types);
core::Compression compression_of(const ProductOptions& product, const core::Types& types);

core::Epilogue epilogue_of(const ProductOptions& product, const core::Types& types);

tune::Case case_of(const ProductOptions& product, const core::Shape& shape);

/// Of --memory-limit, --shares and --reproducible.
ContextOptions context_options(const std::optional<std::string>& memory_limit,
                               const std::optional<std::string>& shares, bool reproducible);

/// On dense operands: the types, transposes, batch, epilogue and weights, but not the accuracy.
core::Problem problem_of(const ProductOptions& product, const core::Shape& shape);

struct MultiplyOptions {
  std::string a;
  std::optional<std::string> b, c, bias, output, memory_limit, shares;
  std::string alpha = "1";
  std::optional<std::string> beta;
  bool conj_a = false, conj_b = false;
  std::optional<char> decimal;
};

struct BenchOptions {
  std::vector<std::string> shapes, suites, peers, kernels;
  std::optional<std::string> shapes_file, plan_file, clblast_file, memory_limit, shares;
  std::optional<std::string> report, old_run;
  std::optional<int> samples;
  std::string sample_time = "50ms";
  tune::Fill fill;
  bool packed = false, host = false;
};

} // namespace gemmsmith::cli
