// What the command line says of a product, and of multiplying or timing it.
#pragma once

#include "core/types.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gemmsmith::cli {

/// Options of the commands that describe a product.
struct ProductOptions {
  bool trans_a = false, trans_b = false;
  std::optional<Type> type, output_type;
  std::string accuracy = "full";
};

/// Of --accuracy, which only bench lets be a list.
Accuracy accuracy_of(const ProductOptions& product);
std::vector<Accuracy> accuracies_of(const ProductOptions& product);

/// Refuses an --out-dtype that the operands cannot have.
core::Types types_of(const ProductOptions& product, Type default_type = Type::f32);

struct MultiplyOptions {
  std::string a;
  std::optional<std::string> b, c, output, memory_limit;
  double alpha = 1;
  std::optional<double> beta;
  std::optional<char> decimal;
};

struct BenchOptions {
  std::vector<std::string> shapes, peers, kernels;
  std::optional<std::string> shapes_file, plan_file, clblast_file;
  int samples = 9;
  bool packed = false;
};

} // namespace gemmsmith::cli
